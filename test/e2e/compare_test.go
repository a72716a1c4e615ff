package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/verdict"
	"github.com/sluice-rollouts/sluice/test/internal/mesh"
	"github.com/sluice-rollouts/sluice/test/internal/stack"
)

// requestsPerScrape is each revision's traffic between two scrapes of an appCounters.
const requestsPerScrape = 1000

// appCounters stands in for the request counters of an application's pods, at
// more requests a second than the mesh could send.
type appCounters struct {
	mu        sync.Mutex
	revisions map[string]*revisionCounters // by hash
	// outage is how many more requests of each revision fail between scrapes.
	outage  int
	scrapes int
}

type revisionCounters struct{ errorsPerScrape, good, bad int }

func (c *appCounters) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.scrapes++
	for hash, r := range c.revisions {
		bad := r.errorsPerScrape + c.outage
		r.good, r.bad = r.good+requestsPerScrape-bad, r.bad+bad
		fmt.Fprintf(w, "http_requests_total{rollouts_pod_template_hash=%q,code=\"200\"} %d\n", hash, r.good)
		fmt.Fprintf(w, "http_requests_total{rollouts_pod_template_hash=%q,code=\"500\"} %d\n", hash, r.bad)
	}
}

func (c *appCounters) setOutage(errorsPerScrape int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outage = errorsPerScrape
}

func (c *appCounters) setErrors(hash string, errorsPerScrape int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.revisions[hash].errorsPerScrape = errorsPerScrape
}

// startCanary takes an update to v2 up to its gates, with Prometheus scraping
// counters in which v1 has 1% errors and v2 the given percentage.
func startCanary(s *scenario, errorPercent int, gates ...v1alpha1.CanaryStep) *appCounters {
	c := pauseCanary(s, errorPercent, istioCanary(2, append([]v1alpha1.CanaryStep{weight(50), pause()}, gates...)...))
	s.promote()
	return c
}

// pauseCanary is startCanary up to the pause that is the second step of ro.
func pauseCanary(s *scenario, errorPercent int, ro *v1alpha1.Rollout) *appCounters {
	ro.Spec.Template.Labels["scenario"] = s.namespace // for hashes that no other test has
	s.deploy(ro)
	s.setImage("v2")
	frame := s.await(pausedAt(1))

	c := &appCounters{revisions: map[string]*revisionCounters{
		frame.Image(image("v1")).Hash: {errorsPerScrape: requestsPerScrape / 100},
		frame.Image(image("v2")).Hash: {errorsPerScrape: requestsPerScrape / 100 * errorPercent},
	}}
	server := httptest.NewServer(c)
	s.must(s.Prometheus.AddTarget(server.URL))
	s.Cleanup(func() {
		s.must(s.Prometheus.RemoveTarget(server.URL))
		server.Close()
	})
	s.eventually(func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		return expect(c.scrapes >= 3, "Prometheus has scraped %d times, too few for a rate", c.scrapes)
	})
	return c
}

// applyCompareExample applies a template of examples/compare, with pairs of old and new text.
func applyCompareExample(s *scenario, name string, replacements ...string) {
	s.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "examples", "compare", name))
	s.must(err)
	s.apply(strings.NewReplacer(replacements...).Replace(string(text)))
}

// applyBothGates applies the comparison and the 5% threshold, with seconds for minutes.
func applyBothGates(s *scenario, thresholdCount string) (args []v1alpha1.AnalysisRunArgument) {
	applyCompareExample(s, "prometheus.yaml", ": 1m", ": 1s")
	applyCompareExample(s, "threshold.yaml", ": 1m", ": 1s", "[2m]", "[10s]", "count: 10", "count: "+thresholdCount)
	for name, hash := range map[string]v1alpha1.PodTemplateHashValue{
		"hash": v1alpha1.PodTemplateHashLatest, "canary-hash": v1alpha1.PodTemplateHashLatest, "stable-hash": v1alpha1.PodTemplateHashStable,
	} {
		args = append(args, v1alpha1.AnalysisRunArgument{Name: name, ValueFrom: &v1alpha1.ArgumentValueFrom{PodTemplateHashValue: &hash}})
	}
	return args
}

// awaitMetric waits until a metric has a measurement and passes check, and returns that measurement.
func awaitMetric(s *scenario, name string, check func(*v1alpha1.MetricResult) bool) (last *v1alpha1.Measurement) {
	s.Helper()
	s.eventually(func() error {
		runs := s.analysisRuns()
		for _, run := range runs {
			for _, result := range run.Status.MetricResults {
				if last = verdict.Last(&result); result.Name == name && last != nil && check(&result) {
					return nil
				}
			}
		}
		return fmt.Errorf("metric %s is not as expected in:\n%s", name, s.yaml(runs))
	})
	return last
}

func assessed(phase v1alpha1.AnalysisPhase) func(*v1alpha1.MetricResult) bool {
	return func(r *v1alpha1.MetricResult) bool { return r.Phase == phase }
}

func TestComparisonCatchesARegressionUnderTheThreshold(t *testing.T) {
	s := newScenario(t)
	args := applyBothGates(s, "3")
	startCanary(s, 3, analysis("success-rate", args...), analysis("compare-errors", args...))

	s.await(aborted(), only("v1"), message("canary 3%, baseline 1%, ratio 3 ("))
	awaitMetric(s, "success-rate", assessed(v1alpha1.AnalysisPhaseSuccessful))
	last := awaitMetric(s, "errors", assessed(v1alpha1.AnalysisPhaseFailed))
	if low, err := strconv.ParseFloat(last.Metadata["ratioLow"], 64); err != nil || low <= 1.25 || low >= 3 {
		t.Errorf("the interval must start between tolerate and the true ratio: %v", last.Metadata)
	}
}

func TestComparisonRidesOutASharedOutageAndARestart(t *testing.T) {
	s := newScenario(t)
	controller := s.useOwnController(stack.ControllerOptions{})
	gate := analysis("compare-errors", applyBothGates(s, "300")...)
	gate.Analysis.Templates = append(gate.Analysis.Templates, v1alpha1.AnalysisTemplateRef{TemplateName: "success-rate"})
	gate.Analysis.DryRun = []v1alpha1.DryRun{{MetricName: "success-rate"}}
	gate.Analysis.MeasurementRetention = []v1alpha1.MeasurementRetention{{MetricName: "errors", Limit: 1}}
	counters := startCanary(s, 1, gate)

	awaitMetric(s, "errors", func(r *v1alpha1.MetricResult) bool { return verdict.Last(r).Metadata["canaryRate"] == "0.01" })
	counters.setOutage(400)
	awaitMetric(s, "success-rate", assessed(v1alpha1.AnalysisPhaseFailed))
	s.must(controller.Restart())
	counters.setOutage(0)

	s.await(completed("v2"))
	// A gate that had lost its sums would not know that it saw an outage.
	last := awaitMetric(s, "errors", assessed(v1alpha1.AnalysisPhaseSuccessful))
	s.must(contains("the last measurement", last.Message, "canary 1%, baseline 1%", "set aside"))
}

func TestAComparisonInBackgroundJudgesEachWeight(t *testing.T) {
	for name, breaks := range map[string]bool{"healthy throughout": false, "broken at the last weight": true} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t)
			ro := istioCanary(2, weight(10), pause(), weight(50))
			ro.Spec.Strategy.Canary.Analysis = &v1alpha1.BackgroundAnalysis{RolloutAnalysis: *analysis("compare-errors", applyBothGates(s, "3")...).Analysis}
			counters := pauseCanary(s, 1, ro)
			awaitMetric(s, "errors", func(r *v1alpha1.MetricResult) bool {
				return r.Successful >= 2 && r.Phase == v1alpha1.AnalysisPhaseRunning
			})

			if !breaks {
				s.promote()
				s.await(completed("v2"))
				awaitMetric(s, "errors", assessed(v1alpha1.AnalysisPhaseSuccessful))
				return
			}
			hash := s.await(pausedAt(1)).Image(image("v2")).Hash
			s.promote()
			counters.setErrors(hash, 4*requestsPerScrape/100)
			s.await(aborted(), only("v1"), message(`Metric "errors" assessed Failed`))
		})
	}
}

func TestTheIstioPresetJudgesTheMeshsRequests(t *testing.T) {
	s := newScenario(t)
	const indent = "\n            "
	applyCompareExample(s, "istio.yaml", indent+"floor: 0.01", "", "250ms", "5s",
		"sluice/compare:", "sluice/compare:"+strings.Join([]string{"", "warmup: 1s", "window: 1s", "lag: 1s", "floor: 0.05"}, indent))
	s.deploy(istioCanary(2, weight(50), analysis("compare-istio",
		v1alpha1.AnalysisRunArgument{Name: "canary-service", Value: canaryService},
		v1alpha1.AnalysisRunArgument{Name: "stable-service", Value: stableService})))

	s.setImage("v2-" + mesh.Faulty)
	s.await(aborted(), only("v1"), message(`Metric "errors" assessed Failed`))
	s.setImage("v3")
	s.await(completed("v3"))
	awaitMetric(s, "latency", assessed(v1alpha1.AnalysisPhaseSuccessful))
}

func TestABadComparisonIsRefusedBeforeAnyPodStarts(t *testing.T) {
	s := newScenario(t)
	applyCompareExample(s, "prometheus.yaml", "warmup: 1m", "tolerate: 3")
	s.create(basicCanary(2, weight(50), analysis("compare-errors",
		v1alpha1.AnalysisRunArgument{Name: "canary-hash", Value: "a"}, v1alpha1.AnalysisRunArgument{Name: "stable-hash", Value: "b"})))

	s.stays(settle, invalid("plugin[sluice/compare].reject", "must be greater than tolerate"), revisions(0))
}

func TestAComparisonInAnExperimentPasses(t *testing.T) {
	s := newScenario(t)
	applyCompareExample(s, "prometheus.yaml", ": 1m", ": 1s")
	c := &appCounters{revisions: map[string]*revisionCounters{"trial": {errorsPerScrape: 10}, "control": {errorsPerScrape: 10}}}
	server := httptest.NewServer(c)
	s.must(s.Prometheus.AddTarget(server.URL))
	s.Cleanup(func() { s.must(s.Prometheus.RemoveTarget(server.URL)); server.Close() })
	s.deploy(withPort(istioCanary(2, weightedExperiment("", v1alpha1.ExperimentStepAnalysis{Name: "c", TemplateName: "compare-errors", RequiredForCompletion: true,
		Args: []v1alpha1.AnalysisRunArgument{{Name: "canary-hash", Value: "trial"}, {Name: "stable-hash", Value: "control"}}}))))
	s.setImage("v2")
	s.await(completed("v2"))
}
