package sequential

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// times returns n windows with the same counts.
func times(n int, canaryBad, canaryTotal, baselineBad, baselineTotal float64) []Window {
	return slices.Repeat([]Window{{Counts{canaryBad, canaryTotal}, Counts{baselineBad, baselineTotal}}}, n)
}

// run returns the first verdict, the window it came in, and the sums then.
func run(test Test, windows []Window) (Verdict, int, Sums) {
	return resume(test, Sums{}, windows)
}

func resume(test Test, sums Sums, windows []Window, pods ...Counts) (Verdict, int, Sums) {
	for i, w := range windows {
		sums = test.Add(sums, w, pods...)
		if v := test.Judge(sums); v != Undecided {
			return v, i + 1, sums
		}
	}
	return Undecided, len(windows), sums
}

func TestVerdicts(t *testing.T) {
	tests := map[string]struct {
		windows []Window
		want    Verdict
		at      int
	}{
		"equal rates pass":              {times(60, 10, 1000, 90, 9000), NotWorse, MinPassWindows},
		"three times the rate fails":    {times(60, 30, 1000, 90, 9000), Worse, MinFailWindows},
		"a dead canary fails at once":   {times(60, 1000, 1000, 90, 9000), Outage, 2},
		"so does one with 20 requests":  {times(60, 20, 20, 2, 180), Outage, 2},
		"and one beside a poor stable":  {times(60, 1000, 1000, 1800, 9000), Outage, 2},
		"and one beside a perfect one":  {times(60, 50, 1000, 0, 9000), Outage, 2},
		"no errors pass on the floor":   {times(60, 0, 1000, 0, 9000), UnderFloor, MinPassWindows},
		"the floor needs no baseline":   {times(60, 0, 1000, 0, 0), UnderFloor, MinPassWindows},
		"errors where there were none":  {times(60, 5, 1000, 0, 9000), Worse, MinFailWindows},
		"six times the rate fails":      {times(60, 60, 1000, 90, 9000), Worse, MinFailWindows},
		"negligible errors never fail":  {times(60, 500, 1e6, 9, 9e6), UnderFloor, MinPassWindows},
		"no traffic decides nothing":    {times(60, 0, 0, 0, 0), Undecided, 60},
		"an idle canary is not healthy": {times(60, 0, 0, 90, 9000), Undecided, 60},
		"a few clean requests are not":  {times(60, 0, 5, 0, 45), Undecided, 60},
		"nor is failing with the rest":  {times(60, 1000, 1000, 9000, 9000), Undecided, 60},
		"an outage that starts late fails in two windows": {
			slices.Concat(times(8, 10, 1000, 90, 9000), times(9, 500, 1000, 90, 9000)), Outage, 10,
		},
		"a dead canary fails with no baseline": {times(60, 1000, 1000, 0, 0), Outage, 2},
		"and with only 20 requests":            {times(60, 20, 20, 0, 0), Outage, 2},
		"half bad by chance does not":          {times(60, 2, 3, 0, 0), Undecided, 60},
		"nor does a rate that may be usual":    {times(60, 300, 1000, 0, 0), Undecided, 60},
		"an outage after the baseline has gone is held against its past": {
			slices.Concat(times(3, 10, 1000, 90, 9000), times(9, 2000, 10000, 0, 0)), Outage, 5,
		},
		"a past of one request does not excuse a dead canary": {
			slices.Concat(times(1, 0, 1000, 0, 1), times(9, 1000, 1000, 0, 0)), Outage, 3,
		},
		"a past that was nearly as bad does": {
			slices.Concat(times(3, 400, 1000, 3600, 9000), times(9, 600, 1000, 0, 0)), Undecided, 12,
		},
		"bursts with no baseline are not running": {
			slices.Repeat(slices.Concat(times(1, 1000, 1000, 0, 0), times(1, 10, 1000, 0, 0)), 5), Undecided, 10,
		},
		"an idle window does not end an outage": {
			slices.Concat(times(1, 1000, 1000, 0, 0), times(1, 0, 0, 0, 0), times(1, 1000, 1000, 0, 0)), Outage, 3,
		},
		"a pass waits on a gross last window": {
			slices.Concat(times(9, 1e4, 1e6, 9e4, 9e6), times(9, 20, 20, 2, 180)), Outage, 11,
		},
		"a lull is no pass, although its interval is below reject": {
			slices.Concat(times(5, 3, 300, 27, 2700), times(7, 2, 300, 27, 2700), times(48, 7, 300, 27, 2700)), Undecided, 60,
		},
		"a burst is no failure beside a baseline that has them too": {
			slices.Concat(slices.Repeat(slices.Concat(times(1, 10, 1000, 20, 9000), times(1, 10, 1000, 160, 9000)), 2),
				times(2, 150, 1000, 90, 9000), times(1, 10, 1000, 90, 9000)), Undecided, 7,
		},
		"but one that does not end is": {
			slices.Concat(slices.Repeat(slices.Concat(times(1, 10, 1000, 20, 9000), times(1, 10, 1000, 160, 9000)), 2),
				times(56, 150, 1000, 90, 9000)), Outage, 4 + maxBurstWindows,
		},
		"and a dead canary has no such excuse": {
			slices.Concat(slices.Repeat(slices.Concat(times(1, 10, 1000, 20, 9000), times(1, 10, 1000, 160, 9000)), 2),
				times(56, 1000, 1000, 90, 9000)), Outage, 6,
		},
		"a shared outage delays a pass": {
			slices.Concat(times(2, 10, 1000, 90, 9000), times(20, 300, 1000, 2700, 9000), times(30, 10, 1000, 90, 9000)),
			NotWorse, 20 + MinPassWindows,
		},
		"a shared outage does not hide a regression": {
			slices.Concat(times(2, 30, 1000, 90, 9000), times(20, 230, 1000, 1890, 9000), times(30, 30, 1000, 90, 9000)),
			Worse, 20 + MinFailWindows,
		},
		"nor does one that was under way at the start": {
			slices.Concat(times(6, 230, 1000, 1890, 9000), times(30, 30, 1000, 90, 9000)), Worse, 6 + MinFailWindows,
		},
		"a shared outage does not spoil the floor": {
			slices.Concat(times(2, 0, 1000, 0, 9000), times(3, 300, 1000, 2700, 9000), times(30, 0, 1000, 0, 9000)),
			UnderFloor, 3 + MinPassWindows,
		},
		// Pooled, the canary would look twice as bad: it had most of its traffic
		// while both sides were doing worse. The swing may be an outage, so the
		// pass takes longer.
		"a change of weight during a shared swing cancels": {
			slices.Concat(times(7, 1, 100, 99, 9900), times(60, 175, 5000, 175, 5000)), NotWorse, 18,
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			if got, at, _ := run(Default, tt.windows); got != tt.want || at != tt.at {
				t.Errorf("verdict %d in window %d, want %d in window %d", got, at, tt.want, tt.at)
			}
		})
	}
}

func TestZeroFloorNeverPassesOnTheCanaryAlone(t *testing.T) {
	got, _, sums := run(Test{Tolerate: 1.25, Reject: 2}, times(60, 0, 1e6, 0, 9e6))
	if got != Undecided {
		t.Errorf("verdict %d, want none", got)
	}
	if requests, ok := (Test{Tolerate: 1.25, Reject: 2}).Shortfall(sums); ok {
		t.Errorf("Shortfall() = %v, but no amount of traffic would decide", requests)
	}
}

func TestBurstsWidenTheInterval(t *testing.T) {
	width := func(windows []Window) float64 {
		var sums Sums
		for _, w := range windows {
			sums = sums.count(w, nil)
		}
		e := Default.Estimate(sums)
		if math.Abs(e.Ratio-1) > 1e-9 {
			t.Fatalf("ratio = %v, want 1", e.Ratio)
		}
		return e.High / e.Low
	}
	steady := width(times(40, 10, 1000, 90, 9000))
	short := width(slices.Repeat(slices.Concat(times(1, 2, 1000, 90, 9000), times(1, 18, 1000, 90, 9000)), 20))
	long := width(slices.Concat(times(20, 2, 1000, 90, 9000), times(20, 18, 1000, 90, 9000)))
	if steady >= short || short >= long {
		t.Errorf("widths: steady %.2f, short bursts %.2f, long bursts %.2f; want them rising", steady, short, long)
	}
}

func TestShortfallPredictsTheVerdict(t *testing.T) {
	windows := times(500, 1, 100, 9, 900)
	_, _, early := run(Default, windows[:12])
	more, ok := Default.Shortfall(early)
	verdict, _, final := run(Default, windows)
	if took := final.Canary.Total - early.Canary.Total; !ok || verdict != NotWorse || math.Abs(more-took) > 100 {
		t.Errorf("Shortfall() = %v, %v; verdict %d took %v more requests", more, ok, verdict, took)
	}
}

// The shortcuts (strata, Laplace's method) must agree with the test as it is
// defined: a binomial per window, integrated over the prior.
func TestMixtureMatchesItsDefinition(t *testing.T) {
	var sums ratioSums
	var windows []Window
	for i := range 30 {
		w := Window{Counts{float64(3 + i), float64(300 + 90*i)}, Counts{float64(80 - i), float64(9000 - 100*i)}}
		windows = append(windows, w)
		sums = sums.add(w.Canary.Bad, w.Baseline.Bad, shareOf(w.Canary, w.Baseline))
	}
	likelihood := func(theta float64) (sum float64) {
		for _, w := range windows {
			p := theta * w.Canary.Total / (theta*w.Canary.Total + w.Baseline.Total)
			sum += w.Canary.Bad*math.Log(p) + w.Baseline.Bad*math.Log(1-p)
		}
		return sum
	}
	low, high := sums.weigh(1, 1).interval()
	for _, bound := range []float64{low, high} {
		var ratio float64
		for x := -5.0; x < 5; x += 0.005 {
			ratio += 0.005 * math.Exp(likelihood(math.Exp(x))-likelihood(bound)-x*x/2) / math.Sqrt(2*math.Pi)
		}
		if ratio < 0.8/alpha || ratio > 1.25/alpha {
			t.Errorf("the likelihood ratio at the bound %.3f is %.1f, want about %v", bound, ratio, 1/alpha)
		}
	}
}

func TestAnyCounts(t *testing.T) {
	counts := rapid.Custom(func(t *rapid.T) Counts {
		total := rapid.Int64Range(0, 1e10).Draw(t, "total")
		return Counts{Bad: float64(rapid.Int64Range(0, total).Draw(t, "bad")), Total: float64(total)}
	})
	rapid.Check(t, func(t *rapid.T) {
		sums := Start(rapid.SliceOfN(counts, 0, len(HistoryAges)).Draw(t, "history"))
		stored := sums
		for range rapid.IntRange(1, 30).Draw(t, "windows") {
			w := Window{counts.Draw(t, "canary"), counts.Draw(t, "baseline")}
			pods := rapid.SliceOfN(counts, 0, 3).Draw(t, "pods")
			sums = Default.Add(sums, w, pods...)
			text, err := json.Marshal(Default.Add(stored, w, pods...))
			if err != nil {
				t.Fatal(err)
			}
			stored = Sums{}
			if err := json.Unmarshal(text, &stored); err != nil {
				t.Fatal(err)
			}
		}
		verdict, e := Default.Judge(sums), Default.Estimate(sums)
		if again := Default.Estimate(stored); Default.Judge(stored) != verdict || again.Low != e.Low || again.High != e.High {
			t.Errorf("storing the sums changed %+v to %+v", e, again)
		}
		if requests, ok := Default.Shortfall(sums); ok && !(requests >= 0) {
			t.Errorf("Shortfall() = %v", requests)
		}
		if !(e.Low >= 0 && e.Low <= e.High) {
			t.Errorf("the interval is %v to %v", e.Low, e.High)
		}
		// A pass that was earned in an earlier window stands until there is a relapse.
		if verdict == Worse && e.Low < Default.Tolerate*0.999 || verdict == NotWorse && sums.Passed == Undecided && e.High > Default.Reject*1.001 {
			t.Errorf("verdict %d disagrees with %+v", verdict, e)
		}
	})
}
