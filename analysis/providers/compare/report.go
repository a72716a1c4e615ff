package compare

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/comparespec"
	"github.com/sluice-rollouts/sluice/internal/sequential"
)

// waiting says what the gate waits for until a window is due.
func waiting(spec comparespec.Spec, st *state) string {
	next := windowOf(spec, st.Windows+1)
	if _, fresh := st.next(spec); fresh {
		next = windowOf(spec, 1) + " at the canary's present weight"
	}
	return fmt.Sprintf("waiting for %s, which is due at %s", next, st.due(spec).Format(time.RFC3339))
}

// windowOf names window n. A run in background can outlast its deadline.
func windowOf(spec comparespec.Spec, n int) string {
	if n > spec.Windows {
		return fmt.Sprintf("window %d", n)
	}
	return fmt.Sprintf("window %d of %d", n, spec.Windows)
}

// report is the measurement of last, the window that st has just taken in.
func report(spec comparespec.Spec, st state, last window, f finding) analysis.Reading {
	sums := st.Sums
	estimate := spec.Test.Estimate(sums)
	reading := analysis.Reading{
		Phase: f.phase,
		Final: f.phase.Completed() && !st.Passing,
		Value: fmt.Sprintf("canary %s, baseline %s, ratio %s (%s to %s)",
			percent(sums.Canary.Rate()), percent(sums.Baseline.Rate()), ratio(estimate.Ratio), ratio(estimate.Low), ratio(estimate.High)),
		Metadata: figures(spec, st, last, estimate),
		NoData:   f.phase == v1alpha1.AnalysisPhaseInconclusive && sums.Compared() == 0 && sums.SetAside == 0,
	}
	if !reading.Final {
		reading.Interim, reading.ResumeAt = !st.Passing, st.due(spec)
	}
	reading.Message = fmt.Sprintf("%s: %s; %s%s", windowOf(spec, st.Windows), reading.Value, f.text, caveats(spec, sums, last))
	return reading
}

// grounds puts a verdict of test into words.
func grounds(spec comparespec.Spec, test sequential.Test, verdict sequential.Verdict, st *state, last window) string {
	switch {
	case verdict == sequential.NotWorse:
		return fmt.Sprintf("the canary is less than %g times as bad as the baseline", test.Reject)
	case verdict == sequential.UnderFloor && test.Floor > spec.Test.Floor:
		return fmt.Sprintf("the canary is less than %g times as bad as the baseline's earlier %s", test.Reject, percent(st.Passed.Rate()))
	case verdict == sequential.UnderFloor:
		return fmt.Sprintf("the canary's rate is under the floor of %s", percent(test.Floor))
	case verdict == sequential.Outage:
		return fmt.Sprintf("the canary is grossly worse in %d windows running, lately at %s %s",
			st.Sums.Gross, percent(last.Canary.Rate()), against(st.Sums, last))
	}
	return fmt.Sprintf("the canary is more than %g times as bad as the baseline", test.Tolerate)
}

// against says what a gross window was held against.
func against(sums sequential.Sums, last window) string {
	switch {
	case last.Baseline.Total > 0:
		return "against " + percent(last.Baseline.Rate())
	case sums.Past().Total > 0:
		return "against the baseline's earlier " + percent(sums.Past().Rate())
	}
	return "with no baseline requests"
}

// doubts puts into words why a verdict is withheld.
var doubts = map[sequential.Doubt]string{
	sequential.LongBursts:     "a long burst or lull could still look the same",
	sequential.HighBaseline:   "the baseline's rate is so high that it may be in an outage, which would hide a regression; if that rate is normal, set usualRate to it",
	sequential.RaisedBaseline: "the baseline has been worse than at its best, which could hide a regression; retry once it is steady, or if its rate is normal, set usualRate to it",
	sequential.UnwellPod:      "some of the baseline's pods are far worse than the rest, which could hide a regression; replace them and retry",
	sequential.Relapsed:       "it had passed, but its latest windows are worse than the baseline's",
}

// shortfall says what an undecided test lacks.
func shortfall(spec comparespec.Spec, st state) string {
	sums := st.Sums
	requests, ok := spec.Test.Shortfall(sums)
	switch doubt := spec.Test.Doubt(sums); {
	case doubt == sequential.Relapsed || doubt != sequential.NoDoubt && !ok:
		return doubts[doubt]
	case sums.Gross > 0:
		return "the last window was grossly worse, which may be a burst or an outage"
	case ok:
		windows := math.Ceil(requests / sums.Canary.Total * float64(max(st.Windows-sums.SetAside, 1)))
		return strings.TrimSuffix(fmt.Sprintf("at these rates it needs about %s more canary requests, or %s more windows; %s", rough(requests), rough(windows), doubts[doubt]), "; ")
	case sums.Canary.Total == 0 && sums.SetAside > 0:
		return "the baseline is too bad to compare with; check the queries"
	case sums.Canary.Total == 0:
		return "no data: the canary has had no requests; check its weight and canary.total"
	case sums.Compared() == 0:
		return "no data: the baseline has had no requests beside the canary; check baseline.total"
	}
	return "there are no bad requests to compare; set a floor"
}

func caveats(spec comparespec.Spec, sums sequential.Sums, last window) (text string) {
	if sums.SetAside > 0 {
		text += fmt.Sprintf("; windows set aside as an outage of both sides: %d", sums.SetAside)
	}
	if last.canary.unmatched && spec.Canary.Bad != "" && sums.Canary.Bad == 0 {
		text += "; canary.bad matches no series, which counts as no bad requests"
	}
	return text
}

// figures is the measurement's metadata. docs/compare.md promises these keys.
func figures(spec comparespec.Spec, st state, last window, e sequential.Estimate) map[string]string {
	metadata := map[string]string{"window": strconv.Itoa(st.Windows), "windowEnd": st.Cursor.Format(time.RFC3339)}
	for key, rate := range map[string]float64{
		"canaryRate": st.Sums.Canary.Rate(), "baselineRate": st.Sums.Baseline.Rate(),
		"windowCanaryRate": last.Canary.Rate(), "windowBaselineRate": last.Baseline.Rate(),
		"ratio": e.Ratio, "ratioLow": e.Low, "ratioHigh": e.High, "inflation": e.Inflation,
		"tolerate": spec.Test.Tolerate, "reject": spec.Test.Reject,
	} {
		metadata[key] = strconv.FormatFloat(rate, 'g', 5, 64)
	}
	for key, count := range map[string]float64{
		"canaryBad": st.Sums.Canary.Bad, "canaryTotal": st.Sums.Canary.Total,
		"baselineBad": st.Sums.Baseline.Bad, "baselineTotal": st.Sums.Baseline.Total,
	} {
		metadata[key] = strconv.FormatFloat(count, 'f', -1, 64)
	}
	return metadata
}

func percent(rate float64) string {
	if math.IsNaN(rate) {
		return "unknown"
	}
	return significant(100*rate, 3) + "%"
}

func ratio(r float64) string {
	switch {
	case math.IsNaN(r):
		return "unknown"
	case math.IsInf(r, 1):
		return "infinity"
	}
	return significant(r, 3)
}

func rough(n float64) string { return significant(n, 2) }

// significant writes n to so many digits, with no exponent: 12345 to 2 is 12000.
func significant(n float64, digits int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', digits, 64), 64) // What was formatted parses.
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
