package compare

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/internal/comparespec"
	"github.com/sluice-rollouts/sluice/internal/sequential"
)

// stateKey holds the state in a measurement's metadata.
const stateKey = "compareState"

// state is what one measurement hands to the next. Runs that are under way have
// it stored, so every field must make sense when it is absent.
type state struct {
	// Cursor is where the last window ended.
	Cursor time.Time `json:"cursor"`
	// History is the baseline's past, until it has all been read.
	History *history `json:"history,omitempty"`
	// Before totals the older half of that past.
	Before sequential.Counts `json:"before,omitzero"`

	// WeightSince is the Subject's, as last seen.
	WeightSince time.Time `json:"weightSince,omitzero"`
	// Outdated means that the sums are not of the time since then. They can still fail a canary.
	Outdated bool `json:"outdated,omitempty"`
	atWeight

	// Passed holds the baseline's counts at the last pass, in background.
	Passed *sequential.Counts `json:"passed,omitempty"`
	// Passing is whether the last finished measurement was a pass.
	Passing bool `json:"passing,omitempty"`
}

// atWeight is the part of the state that starts afresh at each weight.
type atWeight struct {
	Windows int             `json:"windows"`
	Sums    sequential.Sums `json:"sums"`
	// Excused is how many of the windows do not count toward the deadline.
	Excused int `json:"excused,omitempty"`
	// Surplus is how far canary.good has run ahead of its total. Skew comes back.
	Surplus float64 `json:"surplus,omitempty"`
	// First is the first window in which the canary had requests.
	First *counted `json:"first,omitempty"`
	// Behind is how overdue the next window was when a pass was last withheld for that.
	Behind time.Duration `json:"behind,omitempty"`
	// Checked means that what the queries name exists, and that First has held up.
	Checked bool `json:"checked,omitempty"`
}

// A counted is a window, and what the canary's counts were when it was read.
type counted struct {
	From time.Time `json:"from"`
	sequential.Counts
}

// restore returns the newest state in the metric's measurements, or the first.
func restore(req analysis.Request, spec comparespec.Spec) (state, error) {
	for _, m := range slices.Backward(req.Result.Measurements) {
		text, ok := m.Metadata[stateKey]
		if !ok {
			continue
		}
		var st state
		if err := json.Unmarshal([]byte(text), &st); err != nil {
			return st, fmt.Errorf("the last measurement's metadata.%s is damaged; retry the analysis: %w", stateKey, err)
		}
		return st, nil
	}
	st := state{Cursor: wholeSecond(req.Now.Add(spec.Warmup))}
	if !spec.Test.Lenient {
		st.History = &history{Until: req.Now.Truncate(time.Second).UTC()}
	}
	return st, nil
}

// wholeSecond rounds up, since nothing from before t may count.
func wholeSecond(t time.Time) time.Time { return t.Add(time.Second - 1).Truncate(time.Second).UTC() }

// follow notes a change of the subject's weight.
func (st *state) follow(subject analysis.Subject, spec comparespec.Spec) {
	since := subject.WeightSince
	switch began := st.Cursor.Add(-time.Duration(st.Windows)*spec.Window - spec.Warmup); {
	case since.IsZero():
		st.Outdated = subject.Hash != ""
	case since.Equal(st.WeightSince):
	case !st.WeightSince.IsZero() || since.After(began):
		st.Outdated = true
	}
	st.WeightSince = since.UTC()
}

// next returns the span of the next window, and whether it is the first at a new weight.
//
// Windows from before the change are still read, or steps that came faster than
// windows are due would take a dead canary to the end unseen.
func (st *state) next(spec comparespec.Spec) (s span, fresh bool) {
	s.from = st.Cursor
	if fresh = st.Outdated && !st.WeightSince.IsZero() && !st.Cursor.Before(st.WeightSince); fresh {
		if warm := wholeSecond(st.WeightSince.Add(spec.Warmup)); warm.After(s.from) {
			s.from = warm
		}
	}
	if fresh || !st.Outdated {
		s.notBefore = st.WeightSince
	}
	s.to = s.from.Add(spec.Window)
	return s, fresh
}

// due returns when all of the next window should have been ingested.
func (st *state) due(spec comparespec.Spec) time.Time {
	s, _ := st.next(spec)
	return s.to.Add(spec.Lag)
}

// add takes in a window, and returns the test that the sums are now judged by.
func (st *state) add(spec comparespec.Spec, w window, fresh bool) sequential.Test {
	if fresh {
		sums := st.Sums.Restart()
		sums.Gross, sums.Excused = st.Sums.Gross, st.Sums.Excused // An outage is one at any weight.
		st.atWeight, st.Outdated = atWeight{Sums: sums}, false
	}
	test := spec.Test
	if st.alone(w.Window) {
		// The canary's own rate stands in for the ratio.
		test.Floor = max(test.Floor, min(test.Reject*st.earlierRate(test), comparespec.MaxFloor))
	}
	st.Cursor, st.Windows, st.Sums = w.to, st.Windows+1, test.Add(st.Sums, w.Window, w.pods...)
	if st.First == nil && w.Canary.Total > 0 {
		st.First = &counted{w.from, w.Canary}
	}
	if spec.Canary.Good != "" {
		st.Surplus = max(0, st.Surplus+w.canary.part-w.canary.total)
	}
	return test
}

// earlierRate is the baseline's rate at the last pass, less two standard errors.
// An outage may have raised it then, so what is known to be usual caps it.
func (st *state) earlierRate(test sequential.Test) float64 {
	rate := (st.Passed.Bad - 2*math.Sqrt(st.Passed.Bad)) / max(st.Passed.Total, 1)
	switch {
	case test.UsualRate > 0:
		return min(rate, test.UsualRate)
	case st.Before.Total > 0:
		return min(rate, max(st.Before.Bad, 1)/st.Before.Total)
	}
	return rate
}

// alone reports whether a canary that has passed before has, with w, next to no
// baseline beside it at this weight. Probes may still reach stable at 100.
func (st *state) alone(w sequential.Window) bool {
	const leastShare = 0.02
	return st.Passed != nil && st.Sums.Baseline.Total+w.Baseline.Total < leastShare*(st.Sums.Canary.Total+w.Canary.Total)
}

// attach adds st and the gate's queries to reading.
func (st *state) attach(reading analysis.Reading, spec comparespec.Spec) (analysis.Reading, error) {
	text, err := json.Marshal(st)
	if err != nil {
		return analysis.Reading{}, fmt.Errorf("storing the sums: %w", err)
	}
	reading.State = map[string]string{stateKey: string(text)}
	reading.Query = analysis.Query{
		Key:  "ResolvedCompareQueries",
		Text: describe("canary", spec.Canary) + "\n" + describe("baseline", spec.Baseline),
	}
	return reading, nil
}

func describe(side string, q comparespec.Queries) string {
	name, part := q.Part()
	return fmt.Sprintf("%s.%s: %s\n%s.total: %s", side, name, part, side, q.Total)
}
