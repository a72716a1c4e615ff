package compare

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/sequential"
)

// A finding is a measurement's phase, and the reason for it.
type finding struct {
	phase v1alpha1.AnalysisPhase
	text  string
}

func undecided(why string) finding {
	return finding{v1alpha1.AnalysisPhaseRunning, "no verdict yet; " + why}
}

func untrusted(why string) finding {
	return finding{v1alpha1.AnalysisPhaseInconclusive, "these counts cannot be trusted: " + why}
}

// judge returns the measurement of last, the window that st has just taken in.
func (g gate) judge(ctx context.Context, st *state, test sequential.Test, last window) (analysis.Reading, error) {
	f, err := g.find(ctx, st, test, last)
	if err != nil {
		return analysis.Reading{}, err
	}
	if st.Passing = g.subject.Background && f.phase == v1alpha1.AnalysisPhaseSuccessful; st.Passing {
		st.Excused = st.Windows
		if !st.alone(sequential.Window{}) {
			st.Passed = new(st.Sums.Baseline)
		}
	}
	return report(g.spec, *st, last, f), nil
}

func (g gate) find(ctx context.Context, st *state, test sequential.Test, last window) (finding, error) {
	verdict := test.Judge(st.Sums)
	switch {
	case verdict.Failed():
		return finding{v1alpha1.AnalysisPhaseFailed, grounds(g.spec, test, verdict, st, last) + g.hint(ctx, st, last)}, nil
	case st.Outdated:
		return undecided("only a failure counts until the canary has its weight and has warmed up"), nil
	case !verdict.Passed() && test.Floor > g.spec.Test.Floor && st.Sums.Gross == 0:
		return g.carryOn(ctx, st, last, "with no baseline, it has yet to show that its rate is under "+percent(test.Floor))
	case !verdict.Passed():
		return g.carryOn(ctx, st, last, shortfall(g.spec, *st))
	case g.spec.Test.Lenient:
	case last.Canary.Total == 0:
		return g.carryOn(ctx, st, last, "no data: the canary had no requests in this window")
	case g.behind(st, last):
		return g.catchUp(st), nil
	default:
		if problem, err := g.doubt(ctx, st, last); problem != "" || err != nil {
			return untrusted(problem), err
		}
	}
	return finding{v1alpha1.AnalysisPhaseSuccessful, grounds(g.spec, test, verdict, st, last)}, nil
}

// behind reports whether the gate is catching up, so that a pass would be old news.
func (g gate) behind(st *state, last window) bool {
	slack := time.Minute
	if len(last.canary.silences)+len(last.baseline.silences) > 0 {
		slack += patience(g.spec) // It has waited for them on purpose.
	}
	return g.now.After(st.due(g.spec).Add(slack))
}

// catchUp is the finding on a pass that is old news. A gate that reads more slowly
// than windows come would never get to a newer one.
func (g gate) catchUp(st *state) finding {
	before := st.Behind
	st.Behind = g.now.Sub(st.due(g.spec)).Round(time.Second)
	if st.Windows-st.Excused >= 2*g.spec.Windows && before > 0 && st.Behind >= before {
		return finding{v1alpha1.AnalysisPhaseInconclusive, fmt.Sprintf("no verdict by the deadline; the gate is %s behind and not catching up; raise window, or select fewer series", st.Behind)}
	}
	return undecided(fmt.Sprintf("it had passed by then, but the gate has %s more to read", st.Behind))
}

// carryOn is the finding on a window that brought no verdict, for want of what lack says.
func (g gate) carryOn(ctx context.Context, st *state, last window, lack string) (finding, error) {
	// In background, a step may give the canary no traffic, and for any length of time.
	idle := g.subject.Background && last.Canary.Total == 0
	if idle {
		st.Excused++
	}
	switch {
	case st.Sums.Gross > 0 && last.Canary.Total > 0: // The next window tells a burst from an outage.
	case st.Windows-st.Excused >= g.spec.Windows && !g.looksAsBefore(st):
		return finding{v1alpha1.AnalysisPhaseInconclusive, "no verdict by the deadline; " + lack + g.hint(ctx, st, last)}, nil
	case idle && st.Windows%g.spec.Windows == 0 && !st.Checked:
		// A misspelt total looks like that too.
		problem, err := g.source.misspelt(ctx, last)
		if problem != "" && err == nil {
			return untrusted(problem), nil
		}
	}
	return undecided(lack), nil
}

// looksAsBefore reports whether a canary that has passed still has a tolerable
// rate, and lacks only the requests to prove it again.
func (g gate) looksAsBefore(st *state) bool {
	if st.Passed == nil {
		return false
	}
	rate, test := st.Sums.Canary.Rate(), g.spec.Test
	return rate < test.Floor || rate <= test.Tolerate*st.Sums.Baseline.Rate() || rate <= test.Tolerate*st.earlierRate(test)
}

// doubt says why the counts behind a pass may not be what the user meant, if so.
func (g gate) doubt(ctx context.Context, st *state, last window) (string, error) {
	if !st.Checked {
		if problem, err := g.source.misspelt(ctx, last); problem != "" || err != nil {
			return problem, err
		}
		if problem, err := g.recount(ctx, st); problem != "" || err != nil {
			return problem, err
		}
		st.Checked = true
	}
	_, part := g.spec.Canary.Part()
	switch {
	case g.namesStable(g.spec.Canary.Total) || g.namesStable(part):
		return "the canary's queries name the stable revision's hash, and not its own; check their args", nil
	case last.canary.flaw != "":
		return last.canary.flaw, nil
	case last.baseline.flaw != "":
		return last.baseline.flaw, nil
	case st.Surplus > last.canary.skew():
		return fmt.Sprintf("canary.good has counted %.0f requests more than canary.total, which hides bad ones; it must select a part of the total", st.Surplus), nil
	}
	return "", nil
}

// recount reads the first window again. If errors come in later than requests
// do, and with no sign that they are on their way, every window has missed them.
func (g gate) recount(ctx context.Context, st *state) (string, error) {
	const stragglers = 2
	if st.First == nil {
		return "", nil
	}
	first := span{from: st.First.From, to: st.First.From.Add(g.spec.Window), notBefore: st.WeightSince}
	t, err := count(ctx, g.source, sides(g.spec)[0], first)
	if err != nil {
		return "", err
	}
	then, now := st.First.Counts, t.counts(g.spec.Canary)
	if now.Bad > then.Bad+stragglers && now.Rate() > max(g.spec.Test.Tolerate*then.Rate(), g.spec.Test.Floor) {
		return fmt.Sprintf("errors arrive late: the window from %s had %.0f when it was read, and now has %.0f; raise lag",
			first.from.Format(time.RFC3339), then.Bad, now.Bad), nil
	}
	return "", nil
}

// namesStable reports whether query selects by the stable revision's hash alone.
// One that leaves it out, as in hash!="…", selects the canary.
func (g gate) namesStable(query string) bool {
	before, _, found := strings.Cut(query, g.subject.StableHash)
	operator := strings.TrimRight(before, `"'`+"` ")
	selects := strings.HasSuffix(operator, "=") && !strings.HasSuffix(operator, "!=") || strings.HasSuffix(operator, "=~")
	return found && selects && g.subject.StableHash != "" && !strings.Contains(query, g.subject.Hash)
}

// hint adds to a verdict that is no pass what is misspelt, which may be its
// cause. It is asked for only if a side has no bad requests, or only those, and
// the verdict stands without it.
func (g gate) hint(ctx context.Context, st *state, last window) string {
	sums := st.Sums
	if st.Checked || sums.Canary.Bad > 0 && sums.Baseline.Bad > 0 && sums.Canary.Bad < sums.Canary.Total {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if problem, err := g.source.misspelt(ctx, last); problem != "" && err == nil {
		return "; " + problem
	}
	return ""
}
