package sequential

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

// The file is a compareState as it was stored before the sums had history or
// burst models, six healthy windows into a run.
func TestSumsWithoutHistoryCarryOn(t *testing.T) {
	text, err := os.ReadFile("testdata/state-without-history.json")
	if err != nil {
		t.Fatal(err)
	}
	var state struct{ Sums Sums }
	if err := json.Unmarshal(text, &state); err != nil {
		t.Fatal(err)
	}
	sums := state.Sums
	if e := Default.Estimate(sums); sums.Compared() != 6 || sums.Canary != (Counts{60, 6000}) || math.Abs(e.High-1.5093) > 0.001 {
		t.Errorf("it opened with %d windows, %+v and %+v", sums.Compared(), sums.Canary, e)
	}

	if got, at, _ := resume(Default, sums, times(54, 10, 1000, 90, 9000)); got != NotWorse || at > 6 {
		t.Errorf("a healthy canary: verdict %d after %d more windows", got, at)
	}
	if got, at, _ := resume(Default, sums, times(54, 200, 10000, 0, 0)); got != Undecided {
		t.Errorf("a doubled canary alone: verdict %d after %d more windows", got, at)
	}
	if got, at, _ := resume(Default, sums, times(54, 2000, 10000, 0, 0)); got != Outage || at != 2 {
		t.Errorf("a broken canary alone: verdict %d after %d more windows", got, at)
	}
}

func TestSumsStaySmall(t *testing.T) {
	const limit = 2500
	r := rand.New(rand.NewPCG(1, 1))
	side := func(total float64) Counts {
		total += float64(r.IntN(1000))
		return Counts{math.Round(total * (0.009 + 0.002*r.Float64())), total}
	}
	sums := Start(history(len(HistoryAges), 90))
	for i := range 2010 {
		w := Window{side(1e5), side(9e5)}
		if i >= 2008 {
			w.Canary.Bad *= 3
		}
		sums = Default.Add(sums, w)
		if text, err := json.Marshal(sums); err != nil || len(text) > limit {
			t.Fatalf("window %d takes %d bytes (error %v), want at most %d", i+1, len(text), err, limit)
		}
	}
	if sums.Relapse == nil {
		t.Error("the sums never reached their largest form, which has a relapse")
	}
}

func TestEachCaseForAVerdictWeighsOne(t *testing.T) {
	// Before any window all models fit alike, so the odds are the sum of the weights.
	for _, wronged := range []subject{lucky, unlucky} {
		if odds := (bursts{}).oddsAgainst(wronged); math.Abs(odds-1) > 1e-9 {
			t.Errorf("the odds against subject %d start at %v, want 1", wronged, odds)
		}
	}
}

func TestBurstsInTheHistoryDelayAFailure(t *testing.T) {
	bursty := slices.Concat(history(5, 90), history(1, 450), history(6, 90), history(1, 450), history(3, 90))
	tests := map[string]struct {
		history []Counts
		bad     float64
		want    Verdict
		at      int
	}{
		"a steady history":     {history(16, 90), 50, Worse, MinFailWindows},
		"a bursty one":         {bursty, 50, Worse, burstyFailWindows},
		"but not of an outage": {bursty, 1000, Outage, MinOutageWindows},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			if got, at, _ := resume(Default, Start(tt.history), times(60, tt.bad, 1000, 90, 9000)); got != tt.want || at != tt.at {
				t.Errorf("verdict %d in window %d, want %d in window %d", got, at, tt.want, tt.at)
			}
		})
	}
}
