// Package trial makes scenarios from seeds, runs them in the model under the
// oracle's eye, and cuts a failing one down to what matters.
package trial

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/sim/internal/world"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// A Scenario is all that decides a run. It can be saved as YAML.
type Scenario struct {
	// Spec lacks a selector and a template.
	Spec v1alpha1.RolloutSpec `json:"spec"`
	// First is the version of the first deployment, "v1" by default.
	First      string           `json:"first,omitempty"`
	Conditions world.Conditions `json:"conditions"`
	// Autoscaling, if set, adds an HPA.
	Autoscaling *world.Autoscaling `json:"autoscaling,omitempty"`
	// Verdicts are how the AnalysisRuns go, in order. Any further ones pass.
	Verdicts []world.Verdict `json:"verdicts,omitempty"`
	// Window is how far back their queries read.
	Window world.Span `json:"window,omitempty"`
	// Finite means that a background run ends once it has passed, as one with a count does.
	Finite bool  `json:"finite,omitempty"`
	Cues   []Cue `json:"cues"`
	// Promotes is how many pauses a person ends once faults have stopped.
	Promotes int `json:"promotes,omitempty"`
}

// A Cue is an act, and how long after the one before it comes.
type Cue struct {
	// Writes is how many writes of the engine to wait for, unless it rests first.
	Writes int `json:"writes,omitempty"`
	// Wait follows those.
	Wait world.Span `json:"wait,omitempty"`
	world.Act
}

// AtRest is a Cue's Writes that waits until nothing more happens.
const AtRest = 1000

const app = "web"

var (
	podLabels = map[string]string{"app": app}
	selector  = &metav1.LabelSelector{MatchLabels: podLabels}
	podSpec   = corev1.PodSpec{Containers: []corev1.Container{{Name: app, Image: app}}}
)

func (s *Scenario) rollout() *lenient.Rollout {
	version := s.First
	if version == "" {
		version = "v1"
	}
	spec := s.Spec
	spec.Selector = selector
	spec.Template = corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: podLabels, Annotations: map[string]string{world.VersionAnnotation: version}},
		Spec:       podSpec,
	}
	return &lenient.Rollout{Rollout: v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: app}, Spec: spec}}
}
