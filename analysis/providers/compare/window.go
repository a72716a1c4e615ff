package compare

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/internal/comparespec"
	"github.com/sluice-rollouts/sluice/internal/sequential"
)

// maxCount is where a float64 stops counting exactly.
const maxCount = 1 << 53

// Two counters are not read in the same instant, so a part may run ahead of its
// total by this much: to 1,060 against 1,000.
const (
	skewFraction = 0.05
	skewRequests = 10
)

// A source is where the counts come from.
type source interface {
	// count runs one side's queries. Its error begins with the query's field.
	count(ctx context.Context, of side, s span) (tally, error)
	// late reports whether data of w is known to be still on its way.
	late(ctx context.Context, w window, now time.Time) (bool, error)
	// misspelt says what the queries name that does not exist, if anything. With
	// an error, the text means nothing.
	misspelt(ctx context.Context, w window) (string, error)
}

// unanswered is the error of a query that the source did not answer.
type unanswered struct{ error }

func (u unanswered) Unwrap() error { return u.error }

func throttled(err error) bool {
	_, ok := errors.AsType[*analysis.Throttled](err)
	return ok
}

// A side is the canary or the baseline.
type side struct {
	name string
	comparespec.Queries
	other comparespec.Queries
}

func sides(spec comparespec.Spec) [2]side {
	return [2]side{{"canary", spec.Canary, spec.Baseline}, {"baseline", spec.Baseline, spec.Canary}}
}

// A span is the time of one window.
type span struct {
	from, to time.Time
	// notBefore is how far back a step between two samples may reach.
	notBefore time.Time
}

// A window is what both sides did in a span.
type window struct {
	span
	sequential.Window
	canary, baseline tally
	// pods are the baseline's counts, pod by pod, if they are known.
	pods []sequential.Counts
}

// A share is the count of a bad query or of a good one, and that of its total.
type share struct{ part, total float64 }

// A tally is what one side's two queries gave.
type tally struct {
	share
	pods []share
	// unmatched is whether the part found no series, although total grew. That is
	// how a counter with no errors yet looks, and so does a typo.
	unmatched bool
	// flaw says why these counts could hide a regression.
	flaw string

	labels   labelsSeen
	silences []silence
}

func read(ctx context.Context, from source, spec comparespec.Spec, s span) (w window, err error) {
	both := sides(spec)
	if w.canary, err = count(ctx, from, both[0], s); err != nil {
		return w, err
	}
	if w.baseline, err = count(ctx, from, both[1], s); err != nil {
		return w, err
	}
	w.span, w.Canary, w.Baseline = s, w.canary.counts(spec.Canary), w.baseline.counts(spec.Baseline)
	for _, pod := range w.baseline.pods {
		w.pods = append(w.pods, pod.counts(spec.Baseline))
	}
	return w, nil
}

func count(ctx context.Context, from source, of side, s span) (tally, error) {
	t, err := from.count(ctx, of, s)
	if err != nil {
		return tally{}, fmt.Errorf("%s.%w", of.name, err)
	}
	return t, nil
}

// check refuses counts that only a mistake in the queries explains.
func (w window) check(spec comparespec.Spec) error {
	both := sides(spec)
	if err := w.canary.check(both[0]); err != nil {
		return err
	}
	// A dead canary has no good series either, but a baseline has had time to make one.
	if w.baseline.unmatched && spec.Baseline.Good != "" {
		return fmt.Errorf("no data: baseline.good `%s` matches no series; check its labels, and that a latency is the edge of a bucket", spec.Baseline.Good)
	}
	return w.baseline.check(both[1])
}

// check refuses a part that skew cannot explain: cut down to its total, a good
// one would leave no bad requests.
func (s share) check(of side) error {
	if s.part <= s.total+s.skew() {
		return nil
	}
	name, query := of.Part()
	return fmt.Errorf("%s.%s `%s` counts %.0f requests, but %s.total `%s` only %.0f; it must select a part of the total, and of a histogram one bucket",
		of.name, name, query, s.part, of.name, of.Total, s.total)
}

func (s share) skew() float64 { return s.total*skewFraction + skewRequests }

func (s share) counts(q comparespec.Queries) sequential.Counts {
	part := min(s.part, s.total)
	if q.Good != "" {
		return sequential.Counts{Bad: s.total - part, Total: s.total}
	}
	return sequential.Counts{Bad: part, Total: s.total}
}

func checkCount(n float64) error {
	if math.IsNaN(n) || n < 0 || n > maxCount {
		return fmt.Errorf("%g is not a count of requests", n)
	}
	return nil
}
