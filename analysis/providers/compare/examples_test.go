package compare

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	"sigs.k8s.io/yaml"

	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
	"github.com/sluice-rollouts/sluice/analysis/providers/prometheus"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/comparespec"
)

// istioSeries is a series of one of Istio's metrics, for a Service in the namespace shop.
func istioSeries(metric, reporter, service, more string, n float64) counter {
	return counter{perScrape: n, labels: fmt.Sprintf("%s instance=%s reporter=%[2]s destination_service=$%s.shop.svc.example.org destination_service_name=$%[3]s %s",
		metric, reporter, service, more)}
}

func istioRequests(reporter, service, namespace, code string, n float64) counter {
	return istioSeries("istio_requests_total", reporter, service, "destination_service_namespace="+namespace+" response_code="+code, n)
}

// testIstioTemplates holds the ready-made threshold gates to the preset's choice of series.
func (b bench) testIstioTemplates(t *testing.T) {
	requests := func(reporter, namespace, code string, n float64) counter {
		return istioRequests(reporter, "canary", namespace, code, n)
	}
	under := func(reporter, edge string) []counter {
		const metric = "istio_request_duration_milliseconds_"
		return []counter{
			istioSeries(metric+"bucket", reporter, "canary", "le="+edge, 500), istioSeries(metric+"bucket", reporter, "canary", "le=+Inf", 500),
			istioSeries(metric+"count", reporter, "canary", "", 500),
		}
	}
	tests := map[string]struct {
		template string
		counters []counter
		want     float64
	}{
		"requests that reached no pod": {"success-rate", []counter{requests("source", "shop", "200", 300), requests("source", "unknown", "503", 100)}, 0.75},
		"a waypoint behind a gateway":  {"success-rate", []counter{requests("source", "shop", "200", 900), requests("waypoint", "shop", "200", 300), requests("waypoint", "shop", "0", 100)}, 0.75},
		"a waypoint with only errors":  {"success-rate", []counter{requests("source", "shop", "200", 900), requests("waypoint", "unknown", "503", 100)}, 0},
		"latency at a sidecar":         {"latency", under("source", "100"), 99},
		"latency at a waypoint":        {"latency", slices.Concat(under("source", "100"), under("waypoint", "1000")), 990},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			b := b.apart()
			b.store(t, -5, 0, tt.counters...)
			var template v1alpha1.ClusterAnalysisTemplate
			text, err := os.ReadFile("../../../examples/analysis/istio-" + tt.template + ".yaml")
			if err != nil || yaml.Unmarshal(text, &template) != nil {
				t.Fatal("cannot read the template: ", err)
			}
			query := strings.NewReplacer("{{args.service}}", b.prefix+"canary", "{{args.namespace}}", "shop", "{{args.window}}", "1m", "{{args.min-requests}}", "100").
				Replace(template.Spec.Metrics[0].Provider.Prometheus.Query)
			server := counters{server: prometheus.New(egress.New(egress.Policy{}), b.URL, nil), spec: comparespec.Spec{Prometheus: &v1alpha1.PrometheusMetric{}}}
			got, err := server.vector(t.Context(), query, b.start)
			if err != nil || len(got) != 1 || math.Abs(float64(got[0].Value-model.SampleValue(tt.want))) > 1e-6 {
				t.Errorf("got %v, %v; want %g", got, err, tt.want)
			}
		})
	}
}
