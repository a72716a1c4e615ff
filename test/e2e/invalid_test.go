package e2e

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/test/internal/stack"
)

func TestAnInvalidRolloutKeepsItsPodsFollowsReplicasAndRecovers(t *testing.T) {
	t.Parallel()
	setStep := func(step v1alpha1.CanaryStep) func(*v1alpha1.Rollout) {
		return func(ro *v1alpha1.Rollout) { ro.Spec.Strategy.Canary.Steps[0] = step }
	}
	tests := map[string]struct {
		spoil func(*v1alpha1.Rollout)
		names []string
		fix   func(*scenario)
	}{
		"a weight out of range": {
			spoil: setStep(weight(150)),
			names: []string{"spec.strategy.canary.steps[0].setWeight", "150"},
			fix:   func(s *scenario) { s.edit(setStep(weight(50))) },
		},
		"a missing AnalysisTemplate": {
			spoil: setStep(analysis("later")),
			names: []string{"spec.strategy.canary.steps[0].analysis", "later"},
			fix:   func(s *scenario) { s.apply(prometheusTemplate("later", "vector(1)")) },
		},
		"a missing route": {
			spoil: func(ro *v1alpha1.Rollout) {
				ro.Spec.Strategy.Canary.TrafficRouting.Istio.VirtualService.Routes = []string{"later"}
			},
			names: []string{"VirtualService", "later", primaryRoute},
			fix:   func(s *scenario) { s.apply(virtualService("later")) },
		},
		"a router that is not built in": {
			spoil: func(ro *v1alpha1.Rollout) { ro.Spec.Strategy.Canary.TrafficRouting.SMI = &v1alpha1.SMITrafficRouting{} },
			names: []string{"spec.strategy.canary.trafficRouting.smi"},
			fix: func(s *scenario) {
				s.edit(func(ro *v1alpha1.Rollout) { ro.Spec.Strategy.Canary.TrafficRouting.SMI = nil })
			},
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t)
			s.deploy(istioCanary(2, weight(50), pause()))
			s.edit(func(ro *v1alpha1.Rollout) {
				tt.spoil(ro)
				ro.Spec.Template.Spec.Containers[0].Image = image("v2")
			})
			s.await(invalid(tt.names...), pods("v1", 2))
			s.scale(4)
			s.await(invalid(tt.names...), pods("v1", 4), sized("v2", 0))
			s.scale(3)
			s.await(invalid(tt.names...), pods("v1", 3), sized("v2", 0))

			tt.fix(s)
			s.await(pausedAt(1), current("v2"), noCondition(v1alpha1.ConditionInvalidSpec))
		})
	}
}

func TestANewRolloutWaitsForItsService(t *testing.T) {
	s := newScenario(t)
	ro := blueGreen(1)
	ro.Namespace, ro.Spec.Strategy.BlueGreen.PreviewService = s.namespace, ""
	s.must(s.Client.Create(s.Context(), ro))
	s.await(invalid("spec.strategy.blueGreen.activeService", activeService))
	s.createService(activeService)
	s.await(completed("v1"), noCondition(v1alpha1.ConditionInvalidSpec))
}

// The CRD accepts any string as a quantity, but the Go type does not.
const undecodableRollout = `
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: undecodable}
spec:
  selector: {matchLabels: {app: undecodable}}
  strategy: {canary: {}}
  template:
    metadata: {labels: {app: undecodable}}
    spec:
      containers: [{name: app, image: "app:v1", resources: {requests: {memory: plenty}}}]`

func TestAnUndecodableRolloutStopsNoOther(t *testing.T) {
	s := newScenario(t)
	s.instance = s.namespace
	objects := s.parse(undecodableRollout)
	s.applyObjects(objects) // before the controller's first list
	s.useOwnController(stack.ControllerOptions{})
	s.deploy(basicCanary(1))

	bad := objects[0]
	status := func(want ...string) func() error {
		return func() error {
			s.get(bad.GetName(), bad)
			return contains("the status", s.yaml(bad.Object["status"]), want...)
		}
	}
	s.eventually(status("InvalidSpec", "memory"))
	s.must(s.Client.Patch(s.Context(), bad, client.RawPatch(types.JSONPatchType,
		[]byte(`[{"op":"replace","path":"/spec/template/spec/containers/0/resources/requests/memory","value":"1Gi"}]`))))
	s.eventually(status("phase: Healthy"))
}

func TestARolloutThatBecomesUndecodableKeepsItsPods(t *testing.T) {
	s := newScenario(t)
	s.deploy(basicCanary(2))
	generation := s.replicaSet("v1").Generation
	s.stopRequests() // the mesh finds the pods through the Rollout

	ro := s.parse(undecodableRollout)[0]
	setMemory := func(value string) {
		s.get(app, ro)
		s.must(s.Client.Patch(s.Context(), ro, client.RawPatch(types.JSONPatchType,
			[]byte(`[{"op":"replace","path":"/spec/template/spec/containers/0/resources/requests/memory","value":"`+value+`"}]`))))
		s.wrote(ro)
	}
	setMemory("plenty")
	s.eventually(func() error {
		s.get(app, ro)
		return contains("the status", s.yaml(ro.Object["status"]), "InvalidSpec", "memory")
	})
	setMemory("100Mi")
	s.await(completed("v1"), revisions(1))
	s.equal("the generation of the ReplicaSet", s.replicaSet("v1").Generation, generation)
}

func TestAServiceThatTheCacheLacksIsNotReportedMissing(t *testing.T) {
	s := newScenario(t, lateWatch("services"))
	s.deploy(istioCanary(1, weight(50)))
	s.past().never(degraded())
}
