package analysis

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// leastWindowWait spaces out the queries for a window whose end is not known, as
// when a series has yet to be scraped again.
const leastWindowWait = 3 * time.Second

const (
	// keyNoTraffic marks a measurement that was taken while its revision had none.
	keyNoTraffic = "noTraffic"
	// keyUncounted is how many of a metric's Jobs so far did not count. Each
	// measurement hands it on, since no counter has them and their names are taken.
	keyUncounted = "uncountedJobs"
)

func uncounted(result *v1alpha1.MetricResult) int {
	last := verdict.Last(result)
	if last == nil {
		return 0
	}
	n, _ := strconv.Atoi(last.Metadata[keyUncounted]) // With no such key there are none.
	return n
}

func subjectOf(e evidence.Exposure) Subject {
	return Subject{Hash: e.Hash, StableHash: e.StableHash, Background: e.Background, ServingSince: e.Since, WeightSince: e.WeightSince}
}

// An exposed metric is one of a run that judges a revision. Its measurements
// count only as far as they are about that revision.
type exposed struct {
	evidence.Exposure
	rules   verdict.Rules
	lenient bool
}

func (r *runner) exposed(run *v1alpha1.AnalysisRun, index int) exposed {
	return exposed{evidence.ExposureOf(run), r.rules[index], isLenient(run)}
}

// record adds a report to the metric's result.
func (e exposed) record(result *v1alpha1.MetricResult, r report) {
	m, n := e.weigh(r), uncounted(result)
	if e.rules.Job && m.Phase != r.measurement.Phase {
		n++
	}
	if n > 0 {
		note(&m, keyUncounted, strconv.Itoa(n))
	}
	verdict.Record(result, m)
}

// weigh takes the verdict off a finished measurement that says nothing of the
// revision. A failure on real data always stands.
func (e exposed) weigh(r report) v1alpha1.Measurement {
	m := *r.measurement.DeepCopy()
	if !e.Known() || m.FinishedAt == nil {
		return m
	}
	began := r.askedAt
	if e.rules.Job {
		began = m.StartedAt.Add(time.Second) // It may have been stored in whole seconds.
	}
	// A provider that was told of another weight has measured under that one.
	if stamp := e.Stamp(began); e.Background && stamp != "" && r.weightSince.Equal(e.WeightSince) {
		note(&m, evidence.KeyWeightSince, stamp)
	}

	passed, from := m.Phase == v1alpha1.AnalysisPhaseSuccessful, e.CountsFrom(r.lookback)
	hadPods := !e.PodsSince.IsZero() && !began.Before(e.PodsSince)
	switch {
	case !m.Phase.Completed() || r.final || passed && e.lenient:
	case e.rules.Job && hadPods: // It makes its own requests.
	case passed && !e.rules.Job && !e.Since.IsZero() && began.Before(from):
		why := "this revision is sure to have its traffic only from then"
		if r.lookback > 0 {
			why = fmt.Sprintf("its query reads back %s, to before this revision had traffic", r.lookback)
			from = later(from, m.FinishedAt.Add(leastWindowWait))
		}
		e.discount(&m, fmt.Sprintf("waits until %s for a pass that counts: %s", roundUp(from).UTC().Format(time.RFC3339), why), from)
		note(&m, evidence.KeyAwaits, "window")
	case !e.Background || e.Serves(began):
	case passed || !r.hasData || m.Phase != v1alpha1.AnalysisPhaseFailed && !hadPods:
		// A background run starts before the pods do, so errors and no data are to be expected.
		e.discount(&m, withDetail(fmt.Sprintf("was %s while this revision had no traffic, which does not count", m.Phase), m.Message), time.Time{})
		note(&m, keyNoTraffic, "true")
	}
	return m
}

// hasData reports whether a reading would say anything of a revision with no
// traffic. Every rate and count of its requests is 0.
func hasData(reading Reading) bool {
	sample := sampleOf(reading)
	return sample.HasData() && (!reading.OverTime || !sample.AllZero())
}

func note(m *v1alpha1.Measurement, key, value string) {
	if m.Metadata == nil {
		m.Metadata = map[string]string{}
	}
	m.Metadata[key] = value
}

// discount leaves m in the status, where it counts toward no limit. The metric
// keeps to its interval, so that a failure still aborts early, and is measured
// again at retry, if that is set, at the latest.
func (e exposed) discount(m *v1alpha1.Measurement, message string, retry time.Time) {
	next := m.FinishedAt.Add(cmp.Or(e.rules.Interval, verdict.ErrorRetry))
	if !retry.IsZero() && (e.rules.Interval == 0 || retry.Before(next)) {
		next = retry
	}
	m.Phase, m.Message, m.ResumeAt = v1alpha1.AnalysisPhaseRunning, message, new(metav1.NewTime(next))
}

// due returns when the metric should next be measured, in a run that started at
// start. It reports false while it has to wait for the revision.
func (e exposed) due(result *v1alpha1.MetricResult, start time.Time) (time.Time, bool) {
	due, last := e.rules.Due(result, start), verdict.Last(result)
	since := e.Since
	if e.rules.Job {
		since = e.PodsSince
	}
	unserved := last != nil && last.Metadata[keyNoTraffic] != ""
	switch {
	case !e.Known() || verdict.Open(result) != nil:
		return due, true
	case since.IsZero():
		return due, !e.rules.Job // A Job's pass would not count, and it would run twice.
	case e.Background && result.Count == 0 && (last == nil || unserved):
		due = later(start, since).Add(e.rules.InitialDelay) // The delay is for warming up, which takes traffic.
	case last == nil:
	case unserved:
		due = since
	case !e.MeasureAfter.IsZero() && !e.Recent(last) && e.MeasureAfter.Before(due):
		due = e.MeasureAfter
	}
	if e.rules.Job {
		return later(due, since), true
	}
	return due, true
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func roundUp(t time.Time) time.Time { return t.Add(time.Second - 1).Truncate(time.Second) }

func withDetail(text, detail string) string {
	if detail == "" {
		return text
	}
	return text + ": " + detail
}
