// Package cloudwatch measures Amazon CloudWatch metrics, with GetMetricData.
package cloudwatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/awsconfig"
	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
	"github.com/sluice-rollouts/sluice/analysis/internal/subject"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/awshttp"
	"github.com/sluice-rollouts/sluice/internal/condition"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

const (
	defaultInterval = 5 * time.Minute
	timeout         = 30 * time.Second
	// maxPages bounds a reply that comes in pages, each of up to 100,800 points.
	maxPages = 10
)

// Provider measures the metrics that set provider.cloudWatch.
type Provider struct {
	network analysis.Network
	aws     awsconfig.Cache
}

// New returns a Provider that uses the SDK's default region and credentials.
func New(network analysis.Network) *Provider { return &Provider{network, awsconfig.NewCache()} }

// Measure runs the queries. The result is a list with an entry for each series
// returned, whose Values are its points, newest first.
func (p *Provider) Measure(ctx context.Context, req analysis.Request) (analysis.Reading, error) {
	spec := req.Metric.Provider.CloudWatch
	reading := analysis.Reading{Query: analysis.Query{Key: "ResolvedCloudWatchQuery", Text: describe(spec)}}
	interval, err := spec.Interval.Duration()
	if err != nil {
		return reading, fmt.Errorf("cloudWatch.interval: %w", err)
	}
	ctx, cancel := egress.WithTimeout(ctx, timeout, "CloudWatch")
	defer cancel()
	client, err := p.client(ctx, req.Secrets)
	if err != nil {
		return reading, err
	}
	interval = cmp.Or(interval, defaultInterval)
	input, start := queries(spec), req.Now.Add(-interval)
	all, err := fetch(ctx, client, &cloudwatch.GetMetricDataInput{StartTime: &start, EndTime: &req.Now, MetricDataQueries: input})
	if err != nil {
		return egress.Oversized(reading, err)
	}
	read(all, &reading)
	reading.NoData = lacksData(all, req.Metric)
	reading.OverTime = true
	reading.Lookback = window(input, interval+overreach(all, start), subject.Hashes(req))
	reading.Doubt = cmp.Or(subject.Stale(req, reading.Lookback, dataEnd(input, all)), misspelt(spec, all))
	return reading, nil
}

func read(all []types.MetricDataResult, reading *analysis.Reading) {
	result, values := make([]any, len(all)), make([][]float64, len(all))
	for i, series := range all {
		id, label := aws.ToString(series.Id), aws.ToString(series.Label)
		values[i] = series.Values
		result[i] = map[string]any{
			"Id": id, "Label": label, "StatusCode": string(series.StatusCode), "Values": series.Values, "Timestamps": series.Timestamps,
		}
		reading.Series = append(reading.Series, analysis.Series{
			Name: verdict.Name(strings.TrimSpace(id + " " + label)), Result: result[i : i+1], Query: id, NoData: len(series.Values) == 0,
		})
	}
	reading.Result, reading.Value = result, fmt.Sprint(values)
}

// lacksData reports whether a query that the conditions read has no points. One
// that only feeds an expression may have none, as a count of errors does. So may
// some series of a SEARCH, which lists pods that went away days ago.
func lacksData(all []types.MetricDataResult, metric v1alpha1.Metric) bool {
	hasPoints := map[string]bool{}
	for _, series := range all {
		id := aws.ToString(series.Id)
		hasPoints[id] = hasPoints[id] || len(series.Values) > 0
	}
	success, failure := condition.UseOf(metric.SuccessCondition), condition.UseOf(metric.FailureCondition)
	indexes := slices.Concat(success.Indexes, failure.Indexes)
	for i, series := range all {
		isRead := success.Whole || failure.Whole || len(indexes) == 0 || slices.Contains(indexes, i) || slices.Contains(indexes, i-len(all))
		if isRead && !hasPoints[aws.ToString(series.Id)] {
			return true
		}
	}
	return len(all) == 0
}

func (p *Provider) client(ctx context.Context, secrets analysis.Secrets) (*cloudwatch.Client, error) {
	cfg, err := p.aws.Load(ctx, v1alpha1.SigV4Config{})
	if err != nil {
		return nil, err
	}
	if cfg.Region == "" {
		return nil, errors.New("CloudWatch needs a region: set AWS_REGION on the controller")
	}
	next := p.network.Transport(false)
	return cloudwatch.NewFromConfig(cfg, func(o *cloudwatch.Options) {
		o.Retryer = aws.NopRetryer{} // The run retries on its own schedule.
		o.HTTPClient = awshttp.Client(&http.Client{Transport: egress.Func(func(req *http.Request) (*http.Response, error) {
			// AWS quotes the whole signed request when it refuses a signature.
			secrets.Hide(req.Header.Get("X-Amz-Security-Token"))
			return next.RoundTrip(req)
		})})
	}), nil
}

// fetch joins the pages of each series, and refuses any that is incomplete.
func fetch(ctx context.Context, client *cloudwatch.Client, input *cloudwatch.GetMetricDataInput) ([]types.MetricDataResult, error) {
	var all []types.MetricDataResult
	pages := cloudwatch.NewGetMetricDataPaginator(client, input)
	for n := 0; pages.HasMorePages(); n++ {
		if n == maxPages {
			return nil, fmt.Errorf("%w: it has more than %d pages; use a longer period or a shorter interval", egress.ErrTooLarge, maxPages)
		}
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("querying CloudWatch: %w", awsconfig.MarkThrottled(egress.Explain(ctx, err)))
		}
		if len(page.Messages) > 0 {
			return nil, incomplete("CloudWatch cut its reply short:", page.Messages)
		}
		all = join(all, page.MetricDataResults)
	}
	for _, series := range all {
		if series.StatusCode != types.StatusCodeComplete && series.StatusCode != "" {
			return nil, incomplete(fmt.Sprintf("the result of query %s is not complete: %s", aws.ToString(series.Id), series.StatusCode), series.Messages)
		}
	}
	return all, nil
}

// join adds a page to the earlier ones. One query may give many series, which
// differ by label.
func join(earlier, page []types.MetricDataResult) []types.MetricDataResult {
	key := func(r types.MetricDataResult) [2]string { return [2]string{aws.ToString(r.Id), aws.ToString(r.Label)} }
	index := make(map[[2]string]int, len(earlier))
	for i, series := range earlier {
		index[key(series)] = i
	}
	for _, part := range page {
		i, ok := index[key(part)]
		if !ok {
			earlier = append(earlier, part)
			continue
		}
		series := &earlier[i]
		series.Values, series.Timestamps = append(series.Values, part.Values...), append(series.Timestamps, part.Timestamps...)
		series.Messages = append(series.Messages, part.Messages...)
		if series.StatusCode == types.StatusCodePartialData || series.StatusCode == types.StatusCodeComplete {
			series.StatusCode = part.StatusCode
		}
	}
	return earlier
}

// incomplete returns the error for a reply that is cut short. Codes such as
// MaxMetricsExceeded mean that the fleet is too large for the query.
func incomplete(what string, messages []types.MessageData) error {
	var notes strings.Builder
	tooLarge := false
	for _, m := range messages {
		fmt.Fprintf(&notes, " (%s: %s)", aws.ToString(m.Code), aws.ToString(m.Value))
		tooLarge = tooLarge || strings.HasPrefix(aws.ToString(m.Code), "Max")
	}
	if tooLarge {
		return fmt.Errorf("%w: %s%s", egress.ErrTooLarge, what, &notes)
	}
	return errors.New(what + notes.String())
}

func queries(spec *v1alpha1.CloudWatchMetric) []types.MetricDataQuery {
	out := make([]types.MetricDataQuery, len(spec.MetricDataQueries))
	for i, q := range spec.MetricDataQueries {
		out[i] = types.MetricDataQuery{Id: &q.ID, Expression: q.Expression, Label: q.Label, ReturnData: q.ReturnData, Period: seconds(q.Period)}
		if s := q.MetricStat; s != nil {
			metric := &types.Metric{Namespace: s.Metric.Namespace, MetricName: &s.Metric.MetricName}
			for _, d := range s.Metric.Dimensions {
				metric.Dimensions = append(metric.Dimensions, types.Dimension{Name: &d.Name, Value: &d.Value})
			}
			out[i].MetricStat = &types.MetricStat{Metric: metric, Period: seconds(&s.Period), Stat: &s.Stat, Unit: types.StandardUnit(s.Unit)}
		}
	}
	return out
}

func seconds(period *intstr.IntOrString) *int32 {
	if period == nil {
		return nil
	}
	return new(intstr.Parse(strings.TrimSpace(period.String())).IntVal)
}

func describe(spec *v1alpha1.CloudWatchMetric) string {
	parts := make([]string, len(spec.MetricDataQueries))
	for i, q := range spec.MetricDataQueries {
		parts[i] = q.ID + " = " + aws.ToString(q.Expression)
		if s := q.MetricStat; s != nil {
			parts[i] += fmt.Sprintf("%s(%s %s %v)", s.Stat, aws.ToString(s.Metric.Namespace), s.Metric.MetricName, s.Metric.Dimensions)
		}
	}
	return strings.Join(parts, "; ")
}
