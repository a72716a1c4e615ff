package model

import (
	"cmp"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// Traffic is where a weighted Experiment stands with its Rollout's routes. The
// Rollout keeps it in an annotation on the Experiment.
type Traffic string

// The states, in order.
const (
	// TrafficAwaited keeps the Experiment's clock and analyses from starting.
	TrafficAwaited Traffic = "awaited"
	// TrafficRouted keeps its pods from going, even once it has ended.
	TrafficRouted Traffic = "routed"
	// NoTraffic is for an Experiment without weights, or whose weights have left.
	NoTraffic Traffic = ""
)

// AnnotationCanaryTemplates lists, on the Experiment of a step, its templates
// that copy the new revision, separated by commas.
const AnnotationCanaryTemplates = "sluice/canary-templates"

// An Experiment is one that a Rollout's step has started.
type Experiment struct {
	// Run has what it shares with an AnalysisRun.
	Run
	// AvailableAt is when it began to run, if it has.
	AvailableAt time.Time
	// Broken means that it is invalid, and so will never end by itself.
	Broken    bool
	Traffic   Traffic
	Templates []ExperimentTemplate
	// Selected counts the pods that it has or is to have, of those that the
	// Rollout's selector matches, and SelectedReady the ready ones among them.
	Selected, SelectedReady int32
}

// An ExperimentTemplate is one set of an Experiment's pods.
type ExperimentTemplate struct {
	Name, Hash string
	// Service is empty if it has none.
	Service         string
	Pods, Available int32
	// ReplicaSet names the one behind its Service, while the Experiment lasts.
	ReplicaSet string
	// RunningSince is when it last had all its pods and its Service.
	RunningSince time.Time
}

// Experiment returns the Experiment with a name.
func (s *Snapshot) Experiment(name string) (Experiment, bool) {
	for _, e := range s.Experiments {
		if e.Name == name {
			return e, true
		}
	}
	return Experiment{}, false
}

// ExperimentService names a template's Service. It is empty if there is none.
func ExperimentService(experiment string, template *v1alpha1.ExperimentTemplate) string {
	if template.Service == nil {
		return ""
	}
	return cmp.Or(template.Service.Name, experiment+"-"+template.Name)
}

// StartExperiment creates the Experiment of a step.
type StartExperiment struct {
	Name string
	Step int32
	// Number is that of the revision under test.
	Number int64
}

// SetExperiment tells an Experiment of its traffic, and may end it.
type SetExperiment struct {
	Name      string
	Traffic   Traffic
	Terminate bool
}

// DeleteExperiment removes a finished Experiment from history.
type DeleteExperiment struct{ Name string }

func (StartExperiment) action()  {}
func (SetExperiment) action()    {}
func (DeleteExperiment) action() {}
