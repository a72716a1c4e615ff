package mesh

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-rollouts/sluice/test/internal/feed"
	"github.com/sluice-rollouts/sluice/test/internal/routes"
)

// telemetry keeps Istio's standard request metrics.
type telemetry struct {
	registry  *prometheus.Registry
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

func newTelemetry() *telemetry {
	names := slices.Collect(maps.Keys(labelsOf(feed.Key{}, routes.Backend{})))
	t := &telemetry{
		registry: prometheus.NewRegistry(),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "istio_requests_total",
			Help: "Requests handled by the stand-in mesh.",
		}, names),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "istio_request_duration_milliseconds",
			Help:    "Duration of the requests handled by the stand-in mesh.",
			Buckets: []float64{1, 5, 25, 100, 250, 1000, 5000},
		}, names),
	}
	t.registry.MustRegister(t.requests, t.durations)
	return t
}

// labelsOf returns the labels of a request that reached no pod. Older proxies
// take the Service's namespace from the pod (istio/proxy, istio_stats.cc).
func labelsOf(rollout feed.Key, b routes.Backend) prometheus.Labels {
	return prometheus.Labels{
		"reporter":                       "source",
		"request_protocol":               "http",
		"source_workload":                rollout.Name + "-client",
		"source_workload_namespace":      rollout.Namespace,
		"destination_service":            b.Service + "." + b.Namespace + ".svc.cluster.local",
		"destination_service_name":       b.Service,
		"destination_service_namespace":  "unknown",
		"destination_workload":           "unknown",
		"destination_workload_namespace": "unknown",
		"destination_canonical_revision": "latest",
		"response_code":                  strconv.Itoa(http.StatusServiceUnavailable),
		"response_flags":                 "UH", // no healthy upstream
	}
}

// unreachable counts a request that found no pod. Only the client's proxy sees those.
func (t *telemetry) unreachable(rollout feed.Key, b routes.Backend) {
	t.requests.With(labelsOf(rollout, b)).Inc()
}

// served counts a request twice, as the proxies at both ends do.
func (t *telemetry) served(rollout feed.Key, b routes.Backend, pod *corev1.Pod, r response) {
	labels := labelsOf(rollout, b)
	labels["destination_service_namespace"] = b.Namespace
	labels["destination_workload"] = rollout.Name
	labels["destination_workload_namespace"] = pod.Namespace
	labels["destination_canonical_revision"] = cmp.Or(
		pod.Labels["service.istio.io/canonical-revision"], pod.Labels["app.kubernetes.io/version"], pod.Labels["version"], "latest")
	labels["response_code"] = strconv.Itoa(r.code)
	labels["response_flags"] = "-"
	for _, reporter := range []string{"source", "destination"} {
		labels["reporter"] = reporter
		t.requests.With(labels).Inc()
		t.durations.With(labels).Observe(r.took.Seconds() * 1000)
	}
}

// forget drops a Rollout's series, so that scrapes stay small over a long run of tests.
func (t *telemetry) forget(rollout feed.Key) {
	source := prometheus.Labels{"source_workload": rollout.Name + "-client", "source_workload_namespace": rollout.Namespace}
	t.requests.DeletePartialMatch(source)
	t.durations.DeletePartialMatch(source)
}
