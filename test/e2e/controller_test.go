package e2e

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/test/cluster"
	"github.com/sluice-rollouts/sluice/test/internal/apiproxy"
	"github.com/sluice-rollouts/sluice/test/internal/history"
	"github.com/sluice-rollouts/sluice/test/internal/process"
	"github.com/sluice-rollouts/sluice/test/internal/routes"
	"github.com/sluice-rollouts/sluice/test/internal/stack"
)

// fetch returns the body of a page that answers 200.
func fetch(url string) (string, error) {
	body, err := process.Fetch(context.Background(), http.DefaultClient, url)
	return string(body), err
}

// awaitPage waits until a page contains every part.
func (s *scenario) awaitPage(url string, parts ...string) {
	s.Helper()
	s.eventually(func() error {
		body, err := fetch(url)
		for _, part := range parts {
			if err == nil {
				err = expect(strings.Contains(body, part), "%s lacks %q", url, part)
			}
		}
		return err
	})
}

func TestTheControllerServesHealthAndMetricsAndStopsCleanly(t *testing.T) {
	s := newScenario(t)
	c := s.useOwnController(stack.ControllerOptions{})
	s.deploy(basicCanary(1))
	s.awaitPage(c.HealthURL + "/healthz")
	s.awaitPage(c.HealthURL + "/readyz")
	s.awaitPage(c.MetricsURL+"/metrics", "controller_runtime_reconcile_total{")

	s.setImage("v2")
	s.must(c.Process().Terminate(10 * time.Second))
	s.must(c.Restart())
	s.await(completed("v2"))
}

// This shows that the replay which ends every test can fail on a real history.
func TestTheReplayCatchesAShrinkBeforeRoutesHaveSettled(t *testing.T) {
	s := newScenario(t)
	s.deploy(dynamic(istioCanary(2, weight(50), pause())))
	s.setImage("v2")
	s.await(pausedAt(1), pods("v1", 1))

	violations := history.Check(s.past().frames, time.Hour)
	if !slices.ContainsFunc(violations, func(v history.Violation) bool { return v.Rule == "S1" }) {
		t.Errorf("judged by a settle time of an hour, the violations are %v; want one of S1", violations)
	}
}

func TestABadFlagIsRefusedByName(t *testing.T) {
	s := newScenario(t)
	out, err := s.sluice("controller", "--route-settle", "soon")
	if err == nil {
		t.Error("the controller exited 0")
	}
	s.must(contains("the output", out, "--route-settle", "soon"))
}

func TestARolloutAtRestCausesNoWrites(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		rollout *v1alpha1.Rollout
		rest    condition
	}{
		"a completed canary":    {istioCanary(2, weight(50)), completed("v2")},
		"a paused canary":       {istioCanary(2, weight(50), pause()), pausedAt(1)},
		"a blue-green preview":  {blueGreen(2), previewing("v2")},
		"a failed basic canary": {basicCanary(2, weight(50), analysis("fail")), all(aborted(), only("v1"))},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t)
			c := s.useOwnController(stack.ControllerOptions{})
			s.apply(prometheusTemplate("fail", "vector(0)"))
			s.deploy(tt.rollout)
			s.setImage("v2")
			s.await(tt.rest)
			s.awaitQuiet()

			// A restart reconciles everything, with nothing remembered.
			writes := apiproxy.Match{Namespace: s.namespace, Verbs: apiproxy.Writes}
			before := s.proxy.Requests(writes)
			s.must(c.Restart())
			s.awaitPage(c.HealthURL + "/readyz")
			s.stays(5*settle, tt.rest)
			s.equal("writes", s.proxy.Requests(writes), before)
		})
	}
}

// This needs a cluster of its own, which has neither Istio's CRDs nor KEDA's.
// This Istio is from before v1, so the controller has to discover the version too.
func TestAnOldIstiosCRDsMayArriveAfterTheController(t *testing.T) {
	t.Parallel()
	bare, err := startEnvironment(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := bare.stop(); err != nil {
			t.Error(err)
		}
	})
	s := bare.newScenario(t)
	s.controller, err = bare.startController(t.Context(), stack.ControllerOptions{})
	s.must(err)
	t.Cleanup(s.controller.Kill)

	ro := istioCanary(2, weight(50), pause())
	ro.Namespace = s.namespace
	s.createService(stableService)
	s.createService(canaryService)
	s.must(s.Client.Create(t.Context(), ro))
	s.await(invalid("VirtualService"))

	old := routes.VirtualService.GroupKind().WithVersion("v1alpha3")
	oldManifest := strings.Replace(virtualService(primaryRoute), routes.VirtualService.GroupVersion().String(), old.GroupVersion().String(), 1)
	s.must(s.InstallCRDs(t.Context(), cluster.Istio.Without("v1"), cluster.KEDA))
	if _, err := s.Client.RESTMapper().RESTMapping(old.GroupKind(), "v1"); err == nil {
		t.Fatal("the cluster serves v1")
	}
	s.must(s.Record(old))
	s.apply(oldManifest)
	s.await(completed("v1"))
	s.setImage("v2")
	s.await(pausedAt(1), traffic("v2", 50))

	// Only a watch would notice this.
	s.apply(oldManifest)
	s.eventually(func() error {
		var vs unstructured.Unstructured
		vs.SetGroupVersionKind(old)
		s.get(app, &vs)
		return contains("the VirtualService", s.yaml(vs.Object["spec"]), "weight: 50")
	})
}
