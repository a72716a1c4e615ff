package job

import (
	"fmt"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

const (
	// startGrace is how long a Job may take to start before that is worth saying.
	startGrace = 10 * time.Second
	// pullLimit gives the kubelet, whose back-off starts at 10 s and doubles, four tries.
	pullLimit  = 2 * time.Minute
	stallLimit = 10 * time.Minute
)

// The keys of a watch's times in a measurement's metadata.
const (
	keyStalledSince     = "job-stalled-since"
	keyPullFailingSince = "job-pull-failing-since"
)

// A watch times the stalls of one Job. The cluster does not say when a pull first
// failed, or when a deleted pod last worked, so the times go in the measurement.
type watch struct {
	// lenient lifts stallLimit.
	lenient                        bool
	stalledSince, pullFailingSince time.Time
}

func watchFrom(metadata map[string]string, lenient bool) watch {
	w := watch{lenient: lenient}
	// A time that is missing stays zero.
	w.stalledSince, _ = time.Parse(time.RFC3339, metadata[keyStalledSince])
	w.pullFailingSince, _ = time.Parse(time.RFC3339, metadata[keyPullFailingSince])
	return w
}

func (w *watch) store(metadata map[string]string) {
	for key, t := range map[string]time.Time{keyStalledSince: w.stalledSince, keyPullFailingSince: w.pullFailingSince} {
		if !t.IsZero() {
			metadata[key] = stamp(t)
		}
	}
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (w *watch) reset() { *w = watch{lenient: w.lenient} }

// overdue reports whether the stall in hand has lasted longer than a start should.
func (w *watch) overdue(now time.Time) bool {
	return now.Sub(w.stalledSince) >= startGrace
}

// advance brings the times up to date with a stall that is seen now.
func (w *watch) advance(s *stall, now time.Time) {
	began := now
	if w.stalledSince.IsZero() {
		if s.gapless {
			began = s.lastWork
		}
		w.stalledSince = began
	}
	if s.kind == pullFailing && w.pullFailingSince.IsZero() {
		w.pullFailingSince = began
	}
	// There may have been work between two looks.
	w.stalledSince = later(w.stalledSince, s.lastWork)
	if !w.pullFailingSince.IsZero() {
		w.pullFailingSince = later(w.pullFailingSince, later(s.lastWork, s.onNode))
	}
}

// judge returns the outcome of a Job that is stalled now.
func (w *watch) judge(s *stall, now time.Time) outcome {
	w.advance(s, now)
	since, limit := w.stalledSince, stallLimit+s.backOff
	if s.kind == pullFailing {
		since, limit = w.pullFailingSince, pullLimit
	}
	reason := s.reason
	if s.kind == unexplained {
		reason += "; its events say why"
	}
	limited := s.kind == pullFailing || !w.lenient && !s.hasDeadline
	switch {
	case s.kind == unpullable:
		return outcome{v1alpha1.AnalysisPhaseInconclusive, reason}
	case limited && now.Sub(since) >= limit:
		return outcome{v1alpha1.AnalysisPhaseInconclusive, fmt.Sprintf("%s; gave up after %.0f minutes", reason, limit.Minutes())}
	case s.kind == unexplained && !w.overdue(now):
		reason = ""
	case limited && s.kind != unexplained:
		reason += "; waiting until " + stamp(since.Add(limit))
	}
	return outcome{v1alpha1.AnalysisPhaseRunning, reason}
}
