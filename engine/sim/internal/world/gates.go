package world

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// A Verdict is how an AnalysisRun goes, unless it sees a [Faulty] revision fail.
type Verdict struct {
	// Phase is how it ends. A run that stays Running measures until it is stopped.
	Phase v1alpha1.AnalysisPhase `json:"phase"`
	// Measures is when it first measures with success, and Takes when it ends.
	Measures Span `json:"measures,omitempty"`
	Takes    Span `json:"takes,omitempty"`
	// Window is how far back its query reads. It sees a Faulty revision fail only
	// if that has had traffic for all of the window, and passes it otherwise.
	Window Span `json:"window,omitempty"`
}

// A measurer stands for the AnalysisRun reconciler, for one run. Like that, it
// takes the run's word for when the revision has had traffic.
type measurer struct {
	Verdict
	world *World
	key   cluster.Key
	uid   types.UID
	began time.Duration
	next  *Event
}

// runChanged is the AnalysisRun reconciler.
func (w *World) runChanged(change Change) {
	run, exists := change.After.(*lenient.AnalysisRun)
	switch {
	case !exists || !change.By.Engine():
	case change.Before == nil:
		m := &measurer{Verdict: Verdict{Phase: v1alpha1.AnalysisPhaseSuccessful}, world: w, key: change.Key, uid: run.UID, began: w.now}
		if w.Judge != nil {
			m.Verdict = w.Judge(&run.AnalysisRun)
		}
		if w.measurers = append(w.measurers, m); m.Phase.Completed() && m.Phase != v1alpha1.AnalysisPhaseSuccessful {
			w.report(run, m.Takes, m.Phase)
		}
		m.plan(run)
	case run.Spec.Terminate:
		w.stopRun(run)
	default:
		if i := slices.IndexFunc(w.measurers, func(m *measurer) bool { return m.uid == run.UID }); i >= 0 {
			w.measurers[i].plan(run)
		}
	}
}

// plan sets the time of the next measurement that would tell anything new.
func (m *measurer) plan(run *lenient.AnalysisRun) {
	m.next.cancel()
	e, start := evidence.ExposureOf(&run.AnalysisRun), epoch.Add(m.began)
	if e.Background {
		if e.Since.IsZero() {
			return
		}
		start = slices.MaxFunc([]time.Time{start, e.Since}, time.Time.Compare)
	}
	// Measurements count from the end of the window, so the rest of them come later too.
	start = slices.MaxFunc([]time.Time{start, e.CountsFrom(time.Duration(m.Window)).Add(-time.Duration(m.Measures))}, time.Time.Compare)
	var last *v1alpha1.Measurement
	if results := run.Status.MetricResults; len(results) > 0 {
		last = evidence.Latest(&results[0])
	}
	due := start.Add(time.Duration(m.Takes))
	switch {
	case last == nil && (!m.Phase.Completed() || m.Measures < m.Takes):
		due = start.Add(time.Duration(m.Measures))
	case last != nil && !e.MeasureAfter.IsZero() && !e.Recent(last):
		due = slices.MaxFunc([]time.Time{e.MeasureAfter, e.CountsFrom(time.Duration(m.Window))}, time.Time.Compare)
	case m.Phase != v1alpha1.AnalysisPhaseSuccessful:
		return
	}
	m.next = m.world.After(due.Sub(m.world.Now()), func() { m.measure(start) })
}

func (m *measurer) measure(start time.Time) {
	w := m.world
	stored, exists := w.Get(m.key).(*lenient.AnalysisRun)
	if !exists || stored.UID != m.uid || stored.Status.Phase.Completed() || stored.Spec.Terminate {
		return
	}
	e, now := evidence.ExposureOf(&stored.AnalysisRun), metav1.NewTime(w.Now().Truncate(time.Second))
	measurement := v1alpha1.Measurement{
		Phase: v1alpha1.AnalysisPhaseSuccessful, FinishedAt: &now, Metadata: map[string]string{evidence.KeyWeightSince: e.Stamp(w.Now())},
	}
	next := *stored
	switch next.Status.Phase = v1alpha1.AnalysisPhaseRunning; {
	case m.seesFailures(stored):
		next.Status.Phase, measurement.Phase = v1alpha1.AnalysisPhaseFailed, v1alpha1.AnalysisPhaseFailed
	case m.Phase == v1alpha1.AnalysisPhaseSuccessful && !w.Now().Before(start.Add(time.Duration(m.Takes))):
		next.Status.Phase, next.Status.CompletedAt = m.Phase, &now
	}
	next.Status.MetricResults = make([]v1alpha1.MetricResult, len(next.Spec.Metrics))
	for i, metric := range next.Spec.Metrics {
		next.Status.MetricResults[i] = v1alpha1.MetricResult{
			Name: metric.Name, Phase: next.Status.Phase, Count: 1, Successful: 1, Measurements: []v1alpha1.Measurement{measurement},
		}
	}
	if w.update(Platform, m.key, &next); !next.Status.Phase.Completed() {
		m.plan(&next)
	}
}

// seesFailures goes by the traffic that the revision has really had.
func (m *measurer) seesFailures(run *lenient.AnalysisRun) bool {
	w := m.world
	rs := w.ReplicaSet(run.Labels[v1alpha1.LabelPodTemplateHash])
	if !rs.Faulty() || w.RoutedSince == nil {
		return false
	}
	routedSince, routed := w.RoutedSince(rs.Hash, run.Labels[v1alpha1.LabelRolloutType] == string(v1alpha1.RolloutTypePrePromotion))
	readySince, ready := rs.ReadySince()
	return routed && ready && max(routedSince, readySince)+time.Duration(m.Window) <= w.now
}

// stopRun ends a terminated run as Successful, which is what Argo's API promises.
func (w *World) stopRun(run *lenient.AnalysisRun) {
	w.report(run, 0, v1alpha1.AnalysisPhaseSuccessful)
}

// report ends a run after a delay, unless it has ended by then.
func (w *World) report(run *lenient.AnalysisRun, delay Span, phase v1alpha1.AnalysisPhase) {
	key := cluster.KeyOf(cluster.AnalysisRun, run)
	w.After(time.Duration(delay), func() {
		if stored, exists := w.Get(key).(*lenient.AnalysisRun); exists && stored.UID == run.UID && !stored.Status.Phase.Completed() {
			next := *stored
			next.Status.Phase = phase
			w.update(Platform, key, &next)
		}
	})
}

// Runs returns the AnalysisRuns as stored.
func (w *World) Runs() []*lenient.AnalysisRun {
	var runs []*lenient.AnalysisRun
	for _, r := range w.stored {
		if run, ok := r.obj.(*lenient.AnalysisRun); ok {
			runs = append(runs, run)
		}
	}
	return runs
}

func (w *World) terminateRuns() {
	for _, run := range w.Runs() {
		if !run.Status.Phase.Completed() {
			next := *run
			next.Spec.Terminate = true
			w.update(User, cluster.KeyOf(cluster.AnalysisRun, run), &next)
			w.stopRun(run)
		}
	}
}

// FailRuns fails the runs of a gate that are under way, and reports whether there were any.
func (w *World) FailRuns(gate v1alpha1.RolloutType) (found bool) {
	for _, run := range w.Runs() {
		if run.Labels[v1alpha1.LabelRolloutType] == string(gate) && !run.Status.Phase.Completed() {
			found = true
			w.report(run, 0, v1alpha1.AnalysisPhaseFailed)
		}
	}
	return found
}
