// Package prometheus measures PromQL queries, on Prometheus or on a server with
// its API, such as Thanos, Mimir or Amazon Managed Service for Prometheus.
package prometheus

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/auth"
	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/condition"
)

const defaultTimeout = 30 * time.Second

// Provider measures the metrics that set provider.prometheus.
type Provider struct {
	auth           *auth.Authenticator
	defaultAddress string
}

// New returns a Provider. Metrics that give no address go to defaultAddress.
func New(network analysis.Network, defaultAddress string) *Provider {
	return &Provider{auth: auth.New(network), defaultAddress: defaultAddress}
}

// Measure runs the query. The result is a float for a scalar, and otherwise a
// list of every sample's value.
func (p *Provider) Measure(ctx context.Context, req analysis.Request) (analysis.Reading, error) {
	spec := req.Metric.Provider.Prometheus
	reading := analysis.Reading{Query: analysis.Query{Key: "ResolvedPrometheusQuery", Text: spec.Query}}
	span, err := spanAt(spec.RangeQuery, req.Now)
	if err != nil {
		return reading, err
	}
	value, warnings, err := p.Query(ctx, spec, span, req.Secrets)
	if len(warnings) > 0 {
		reading.Metadata = map[string]string{"warnings": strings.Join(warnings, "; ")}
	}
	if err != nil {
		return reading, err
	}
	if reading.Lookback, err = p.lookback(ctx, req, span, 0); err != nil {
		return reading, err
	}
	if scalar, ok := value.(*model.Scalar); ok {
		reading.Result, reading.Value = float64(scalar.Value), scalar.Value.String()
		return reading, nil
	}
	samples := flatten(value)
	reading.Result, reading.Value, reading.NoData = samples, format(samples), len(samples) == 0
	return reading, nil
}

// Query sends spec.Query with the address, credentials and timeout of spec. It
// is a range query if span has a Step, and otherwise an instant one at
// span.End, where the zero time means the server's own clock.
//
// The value is a *model.Scalar, a model.Vector or a model.Matrix of floats.
// A reply that may be incomplete, or that holds a histogram, is an error.
func (p *Provider) Query(ctx context.Context, spec *v1alpha1.PrometheusMetric, span promv1.Range, secrets analysis.Secrets) (model.Value, promv1.Warnings, error) {
	client, err := p.client(spec, secrets)
	if err != nil {
		return nil, nil, err
	}
	timeout := egress.Seconds(spec.Timeout, defaultTimeout)
	ctx, cancel := egress.WithTimeout(ctx, timeout, "prometheus.timeout")
	defer cancel()

	var (
		value    model.Value
		warnings promv1.Warnings
	)
	if span.Step > 0 {
		value, warnings, _, err = client.QueryRange(ctx, spec.Query, span, promv1.WithTimeout(timeout))
	} else {
		value, warnings, _, err = client.Query(ctx, spec.Query, span.End, promv1.WithTimeout(timeout))
	}
	if err != nil {
		return nil, warnings, explain(ctx, err)
	}
	if err := cmp.Or(checkComplete(warnings), checkFloats(value)); err != nil {
		return nil, warnings, err
	}
	return value, warnings, nil
}

func (p *Provider) client(spec *v1alpha1.PrometheusMetric, secrets analysis.Secrets) (promv1.API, error) {
	address := cmp.Or(spec.Address, p.defaultAddress)
	if address == "" {
		return nil, errors.New("no Prometheus address: set prometheus.address, or ARGO_ROLLOUTS_PROMETHEUS_ADDRESS on the controller")
	}
	settings := auth.Settings{
		Headers:   spec.Headers,
		Insecure:  spec.Insecure,
		BasicAuth: spec.Authentication.BasicAuth,
		OAuth2:    spec.Authentication.OAuth2,
	}
	// An empty sigv4 is what Argo Rollouts stores for none, except on AWS's own hosts.
	if sigv4 := spec.Authentication.SigV4; sigv4 != nil && (*sigv4 != v1alpha1.SigV4Config{} || strings.Contains(address, "aps-workspaces")) {
		settings.SigV4 = sigv4
	}
	client, err := api.NewClient(api.Config{Address: strings.TrimSpace(address), RoundTripper: refuseFlagged(p.auth.Transport(settings, secrets))})
	if err != nil {
		return nil, fmt.Errorf("prometheus.address: %w", egress.WithoutURL(err))
	}
	return promv1.NewAPI(client), nil
}

func spanAt(spec *v1alpha1.PrometheusRangeQuery, now time.Time) (span promv1.Range, err error) {
	if spec == nil {
		return promv1.Range{End: now}, nil
	}
	if span.Start, err = condition.Time(spec.Start, now); err != nil {
		return span, fmt.Errorf("rangeQuery.start: %w", err)
	}
	if span.End, err = condition.Time(spec.End, now); err != nil {
		return span, fmt.Errorf("rangeQuery.end: %w", err)
	}
	if span.Step, err = spec.Step.Duration(); err != nil || span.Step <= 0 {
		return span, fmt.Errorf("rangeQuery.step %q is not a positive duration", spec.Step)
	}
	return span, nil
}

// explain adds the body of a refusal, which the client's own message leaves out.
func explain(ctx context.Context, err error) error {
	var refused *promv1.Error
	if errors.As(err, &refused) && refused.Detail != "" {
		return fmt.Errorf("%w: %s", refused, strings.TrimSpace(refused.Detail))
	}
	return egress.Explain(ctx, err)
}

// harmless begins each of PromQL's remarks that comes with a whole result. Its
// other warnings mean that samples were dropped or that the value is void, and
// so may one that is not known here.
var harmless = []string{
	"PromQL info:",
	"PromQL warning: sort is ineffective",
	"PromQL warning: conflicting counter resets",
	"PromQL warning: this native histogram metric is not a ",
	"PromQL warning: sample has start time that overlaps",
}

// checkComplete refuses a reply with warnings, which is how Thanos, Mimir and
// remote read say that a store did not answer.
func checkComplete(warnings promv1.Warnings) error {
	for _, warning := range warnings {
		if !slices.ContainsFunc(harmless, func(start string) bool { return strings.HasPrefix(warning, start) }) {
			return fmt.Errorf("the server warned that this may be a partial response: %s", warning)
		}
	}
	return nil
}

// refuseFlagged refuses a reply that VictoriaMetrics has marked as partial. It
// sends no warning, and the client drops the field that it sets instead.
func refuseFlagged(next http.RoundTripper) egress.Func {
	return func(req *http.Request) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		if err != nil {
			return nil, fmt.Errorf("reading the reply: %w", err)
		}
		var reply struct{ IsPartial bool }
		if bytes.Contains(body, []byte(`"isPartial"`)) && json.Unmarshal(body, &reply) == nil && reply.IsPartial {
			return nil, errors.New("the server marked this as a partial response (isPartial); check its storage nodes")
		}
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return resp, nil
	}
}

// checkFloats refuses native histograms, whose Value would read as 0.
func checkFloats(value model.Value) error {
	errHistogram := errors.New("the query returned a native histogram; reduce it to a number with histogram_quantile, histogram_avg or histogram_count")
	switch v := value.(type) {
	case *model.Scalar:
	case model.Vector:
		for _, sample := range v {
			if sample == nil {
				return errors.New("the reply has a null sample")
			}
			if sample.Histogram != nil {
				return errHistogram
			}
		}
	case model.Matrix:
		for _, series := range v {
			if series == nil {
				return errors.New("the reply has a null series")
			}
			if len(series.Histograms) > 0 {
				return errHistogram
			}
		}
	default:
		return errors.New("the reply holds no scalar, vector or matrix")
	}
	return nil
}

func flatten(value model.Value) []float64 {
	samples := []float64{}
	switch v := value.(type) {
	case model.Vector:
		for _, sample := range v {
			samples = append(samples, float64(sample.Value))
		}
	case model.Matrix:
		for _, series := range v {
			for _, point := range series.Values {
				samples = append(samples, float64(point.Value))
			}
		}
	}
	return samples
}

// format writes samples as [0.9,1]. JSON would do, but for NaN and Inf.
func format(samples []float64) string {
	texts := make([]string, len(samples))
	for i, sample := range samples {
		texts[i] = strconv.FormatFloat(sample, 'f', -1, 64)
	}
	return "[" + strings.Join(texts, ",") + "]"
}
