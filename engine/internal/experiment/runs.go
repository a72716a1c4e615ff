package experiment

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/apply"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

func runRef(status *v1alpha1.ExperimentStatus, analysis string) *v1alpha1.ExperimentAnalysisRunStatus {
	for i := range status.AnalysisRuns {
		if status.AnalysisRuns[i].Name == analysis {
			return &status.AnalysisRuns[i]
		}
	}
	return nil
}

// readRuns records the verdicts of the runs that status names.
func (p *planner) readRuns() {
	for i := range p.status.AnalysisRuns {
		ref := &p.status.AnalysisRuns[i]
		run := p.run(ref.AnalysisRun)
		was := ref.Phase
		switch {
		case was.Completed():
		case run == nil:
			if p.givesUpOn(ref.AnalysisRun) {
				ref.Phase, ref.Message = v1alpha1.AnalysisPhaseError, fmt.Sprintf("the run of analysis %s could not be created in time: %v", ref.Name, p.unstarted.err)
			}
		case run.Spec.Terminate && run.Status.Phase == v1alpha1.AnalysisPhaseSuccessful && p.requires(ref.Name):
			ref.Phase, ref.Message = v1alpha1.AnalysisPhaseInconclusive, "AnalysisRun "+run.Name+" was terminated before it had a result"
		case run.Spec.Terminate && run.Status.Phase == v1alpha1.AnalysisPhaseInconclusive && !p.requires(ref.Name) && p.onlyMadeLoad(run):
			ref.Phase, ref.Message = v1alpha1.AnalysisPhaseSuccessful, "its Job was still running at the end"
		default:
			ref.Phase, ref.Message = cmp.Or(run.Status.Phase, v1alpha1.AnalysisPhasePending), run.Status.Message
		}
		if ref.Phase != was {
			p.event(ref.Phase, "AnalysisRun"+string(ref.Phase), "AnalysisRun '%s' transitioned from %s -> %s", ref.Name, was, ref.Phase)
		}
	}
}

// givesUpOn keeps a run that cannot be created from holding pods and traffic for
// ever. A failure that may pass has the whole progress deadline.
func (p *planner) givesUpOn(run string) bool {
	if p.unstarted.err == nil || p.unstarted.run != run {
		return false
	}
	patience := p.Spec.ProgressDeadline()
	if duration, _ := p.Spec.Duration.Duration(); p.Spec.Duration != "" && apply.Refused(p.unstarted.err) {
		patience = min(patience, duration)
	}
	return !p.now.Before(p.unstarted.since.Add(patience))
}

func (p *planner) requires(analysis string) bool {
	for _, a := range p.Spec.Analyses {
		if a.Name == analysis {
			return a.RequiredForCompletion
		}
	}
	return false
}

// startRuns starts the analyses that have no run, and reports whether there were any.
func (p *planner) startRuns() (started bool) {
	for _, a := range p.Spec.Analyses {
		spec, due := p.specs[a.Name]
		if !due {
			continue
		}
		if runRef(&p.status, a.Name) == nil {
			p.status.AnalysisRuns = append(p.status.AnalysisRuns,
				v1alpha1.ExperimentAnalysisRunStatus{Name: a.Name, AnalysisRun: p.freeName(p.Name + "-" + a.Name), Phase: v1alpha1.AnalysisPhasePending})
		}
		spec.Args, _ = p.withFacts(spec.Args, *p.status.AvailableAt) // Observation has checked them.

		meta := p.childMeta(runRef(&p.status, a.Name).AnalysisRun)
		meta.Labels = inheriting(p.Spec.AnalysisRunMetadata.Labels, p.Labels, v1alpha1.LabelInstanceID)
		meta.Annotations = inheriting(p.Spec.AnalysisRunMetadata.Annotations, p.Annotations, v1alpha1.AnnotationLenientVerdicts)
		if e := p.exposureFor(spec.Args); e.Known() {
			meta.Annotations[evidence.Annotation] = e.String()
		}
		p.writes = append(p.writes, write{kind: cluster.AnalysisRun, want: &lenient.AnalysisRun{AnalysisRun: v1alpha1.AnalysisRun{ObjectMeta: meta, Spec: spec}}})
		started = true
	}
	return started
}

// freeName never takes over the run of an earlier try, which a retry leaves behind.
func (p *planner) freeName(base string) string {
	name := base
	for n := 1; p.run(name) != nil; n++ {
		name = base + "." + strconv.Itoa(n)
	}
	return name
}

// inheriting returns a copy of own that agrees with parent on one key.
func inheriting(own, parent map[string]string, key string) map[string]string {
	out := map[string]string{}
	maps.Copy(out, own)
	delete(out, key)
	if value, ok := parent[key]; ok {
		out[key] = value
	}
	return out
}

// stopRuns terminates the unfinished runs, and reports whether there are any.
func (p *planner) stopRuns() (unfinished bool) {
	for _, run := range p.runs {
		if !metav1.IsControlledBy(run, p.Experiment) || run.Status.Phase.Completed() {
			continue
		}
		unfinished = true
		if !run.Spec.Terminate {
			p.stops = append(p.stops, run)
		}
	}
	return unfinished
}
