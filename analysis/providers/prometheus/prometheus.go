// Package prometheus measures PromQL queries, on Prometheus or on a server with
// its API, such as Thanos, Mimir or Amazon Managed Service for Prometheus.
package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	"github.com/sluice-rollouts/sluice/analysis/internal/typos"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/condition"
	"github.com/sluice-rollouts/sluice/internal/promql"
)

const defaultTimeout = 30 * time.Second

// Provider measures the metrics that set provider.prometheus.
type Provider struct {
	auth           *auth.Authenticator
	defaultAddress string
	typos          *typos.Checker
}

// New returns a Provider. Metrics that give no address go to defaultAddress.
// It signs requests for AWS's hosts and for sigV4Hosts.
func New(network analysis.Network, defaultAddress string, sigV4Hosts []string) *Provider {
	return &Provider{auth: auth.New(network, sigV4Hosts), defaultAddress: defaultAddress, typos: typos.NewChecker()}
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
	got, err := p.ask(egress.AllowLarge(ctx), spec, span, req.Secrets)
	if len(got.warnings) > 0 {
		reading.Metadata = map[string]string{"warnings": strings.Join(got.warnings, "; ")}
	}
	if err != nil {
		return egress.Oversized(reading, err)
	}
	reading.OverTime = overTime(req)
	if reading.Lookback, err = p.lookback(ctx, req, span, got.victoria); err != nil {
		return reading, err
	}
	if scalar, ok := got.value.(*model.Scalar); ok {
		reading.Result, reading.Value = float64(scalar.Value), scalar.Value.String()
		reading.Doubt, err = p.misspelt(ctx, req, []float64{float64(scalar.Value)})
		return reading, err
	}
	samples, series := promql.Flatten(matrixOf(got.value), promql.HasFallback(spec.Query))
	reading.Result, reading.Series, reading.Value, reading.NoData = samples, series, format(samples), len(samples) == 0
	reading.Doubt, err = p.misspelt(ctx, req, samples)
	return reading, err
}

// Query sends spec.Query with the address, credentials and timeout of spec. It
// is a range query if span has a Step, and otherwise an instant one at
// span.End, where the zero time means the server's own clock.
//
// The value is a *model.Scalar, a model.Vector or a model.Matrix of floats.
// A reply that may be incomplete, or that holds a histogram, is an error.
func (p *Provider) Query(ctx context.Context, spec *v1alpha1.PrometheusMetric, span promv1.Range, secrets analysis.Secrets) (model.Value, promv1.Warnings, error) {
	got, err := p.ask(ctx, spec, span, secrets)
	if err != nil {
		return nil, got.warnings, err
	}
	return got.value, got.warnings, nil
}

func (p *Provider) ask(ctx context.Context, spec *v1alpha1.PrometheusMetric, span promv1.Range, secrets analysis.Secrets) (*reply, error) {
	got := &reply{}
	client, err := p.client(spec, secrets, got)
	if err != nil {
		return got, err
	}
	timeout := egress.Seconds(spec.Timeout, defaultTimeout)
	ctx, cancel := egress.WithTimeout(ctx, timeout, "prometheus.timeout")
	defer cancel()

	if span.Step > 0 {
		got.value, got.warnings, _, err = client.QueryRange(ctx, spec.Query, span, promv1.WithTimeout(timeout))
	} else {
		got.value, got.warnings, _, err = client.Query(ctx, spec.Query, span.End, promv1.WithTimeout(timeout))
	}
	if err != nil {
		return got, got.explain(ctx, err)
	}
	if err := cmp.Or(checkComplete(got.warnings), checkFloats(got.value)); err != nil {
		return got, err
	}
	got.dropStaleMarkers()
	return got, nil
}

func (p *Provider) client(spec *v1alpha1.PrometheusMetric, secrets analysis.Secrets, got *reply) (promv1.API, error) {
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
	// Proxies route by the Host header, so it could send the operator's password anywhere.
	if spec.Address == "" && strings.Contains(address, "@") {
		settings.Headers = slices.DeleteFunc(slices.Clone(spec.Headers), func(h v1alpha1.Header) bool { return strings.EqualFold(h.Key, "Host") })
	}
	// An empty sigv4 is what Argo Rollouts stores for none, except on AWS's own hosts.
	if sigv4 := spec.Authentication.SigV4; sigv4 != nil && (*sigv4 != v1alpha1.SigV4Config{} || strings.Contains(address, "aps-workspaces")) {
		settings.SigV4 = sigv4
	}
	next := p.auth.Transport(settings, secrets)
	client, err := api.NewClient(api.Config{Address: strings.TrimSpace(address), RoundTripper: egress.Func(func(req *http.Request) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		denied := resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden
		got.lackedSignature = denied && p.auth.Withholds(settings, req)
		if err := got.inspect(resp); err != nil {
			return nil, err
		}
		return resp, nil
	})})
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

// matrixOf returns a vector as series of one sample each.
func matrixOf(value model.Value) model.Matrix {
	matrix, _ := value.(model.Matrix)
	vector, _ := value.(model.Vector)
	for _, sample := range vector {
		matrix = append(matrix, &model.SampleStream{Metric: sample.Metric, Values: []model.SamplePair{{Value: sample.Value}}})
	}
	return matrix
}

// format writes samples as [0.9,1]. JSON would do, but for NaN and Inf.
func format(samples []float64) string {
	texts := make([]string, len(samples))
	for i, sample := range samples {
		texts[i] = strconv.FormatFloat(sample, 'f', -1, 64)
	}
	return "[" + strings.Join(texts, ",") + "]"
}
