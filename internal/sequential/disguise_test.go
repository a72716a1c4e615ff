package sequential

import (
	"slices"
	"testing"
)

// history returns n windows of the baseline with so many bad requests in 9,000.
func history(n int, bad float64) []Counts { return slices.Repeat([]Counts{{bad, 9000}}, n) }

func TestAnUnwellBaselineDoesNotDisguiseARegression(t *testing.T) {
	usually := func(rate float64) Test {
		test := Default
		test.UsualRate = rate
		return test
	}
	lenient := Default
	lenient.Lenient = true
	oneBadPod := append(slices.Repeat([]Counts{{10, 1000}}, 8), Counts{100, 1000})
	evenPods := slices.Repeat([]Counts{{20, 1000}}, 9)

	tests := map[string]struct {
		test    Test
		history []Counts
		windows []Window
		pods    []Counts
		want    Verdict
		doubt   Doubt
	}{
		"doubled under an outage throughout":     {Default, history(16, 90), times(60, 216, 1000, 1872, 9000), nil, Undecided, RaisedBaseline},
		"the same with no history":               {Default, nil, times(60, 216, 1000, 1872, 9000), nil, Undecided, HighBaseline},
		"the same with an outage in the history": {Default, history(16, 1872), times(60, 216, 1000, 1872, 9000), nil, Undecided, HighBaseline},
		"the same when lenient":                  {lenient, history(16, 90), times(60, 216, 1000, 1872, 9000), nil, NotWorse, NoDoubt},
		"the oldest windows show a low usual rate": {
			Default, slices.Concat(history(4, 18), history(12, 90)), times(60, 12, 1000, 90, 9000), nil, Undecided, RaisedBaseline,
		},
		"a tolerated canary, if they do not":     {Default, history(16, 90), times(60, 12, 1000, 90, 9000), nil, NotWorse, NoDoubt},
		"missing history is no history":          {Default, make([]Counts, 16), times(60, 10, 1000, 90, 9000), nil, NotWorse, NoDoubt},
		"healthy at a high rate":                 {Default, history(16, 450), times(60, 50, 1000, 450, 9000), nil, NotWorse, NoDoubt},
		"tolerated at a high rate":               {Default, history(16, 900), times(60, 120, 1000, 900, 9000), nil, Undecided, HighBaseline},
		"and that rate is said to be usual":      {usually(0.1), history(16, 900), times(60, 120, 1000, 900, 9000), nil, NotWorse, NoDoubt},
		"an outage above the stated rate":        {usually(0.02), nil, times(60, 232, 1000, 1944, 9000), nil, Undecided, HighBaseline},
		"doubled, and stable has just gone bad":  {Default, history(16, 90), times(60, 20, 1000, 180, 9000), nil, Undecided, RaisedBaseline},
		"healthy, and stable has just gone bad":  {Default, history(16, 90), times(60, 10, 1000, 180, 9000), nil, NotWorse, NoDoubt},
		"doubled, and a pod was always bad":      {Default, history(16, 180), times(60, 20, 1000, 180, 9000), oneBadPod, Undecided, UnwellPod},
		"healthy, and a pod was always bad":      {Default, history(16, 180), times(60, 10, 1000, 180, 9000), oneBadPod, NotWorse, NoDoubt},
		"healthy, and every pod has risen alike": {Default, history(16, 90), times(60, 20, 1000, 180, 9000), evenPods, NotWorse, NoDoubt},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			got, at, sums := resume(tt.test, Start(tt.history), tt.windows, tt.pods...)
			if doubt := tt.test.Doubt(sums); got != tt.want || doubt != tt.doubt {
				t.Errorf("verdict %d with doubt %d in window %d, want %d with doubt %d", got, doubt, at, tt.want, tt.doubt)
			}
		})
	}
}

func TestRestartKeepsOnlyTheBaseline(t *testing.T) {
	_, _, passed := run(Default, times(60, 10, 1000, 90, 9000))
	tests := map[string]struct {
		windows []Window
		want    Verdict
		at      int
	}{
		"a pass has to be earned again":             {times(60, 50, 5000, 50, 5000), NotWorse, MinPassWindows},
		"the good past does not dilute a failure":   {times(60, 150, 5000, 50, 5000), Worse, MinFailWindows},
		"the usual rate is remembered":              {times(60, 100, 5000, 100, 5000), Undecided, 60},
		"a canary alone is held against the stable": {times(60, 2000, 10000, 0, 0), Outage, 2},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			if got, at, _ := resume(Default, passed.Restart(), tt.windows); got != tt.want || at != tt.at {
				t.Errorf("verdict %d in window %d, want %d in window %d", got, at, tt.want, tt.at)
			}
		})
	}
}
