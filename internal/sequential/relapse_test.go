package sequential

import (
	"slices"
	"testing"
)

// verdicts returns a letter for each window after past, up to a failure: P for
// a pass, F for a failure and a dot for neither.
func verdicts(past, windows []Window) (letters string, sums Sums) {
	for _, w := range past {
		sums = Default.Add(sums, w)
	}
	for _, w := range windows {
		sums = Default.Add(sums, w)
		switch v := Default.Judge(sums); {
		case v.Failed():
			return letters + "F", sums
		case v.Passed():
			letters += "P"
		default:
			letters += "."
		}
	}
	return letters, sums
}

func TestAfterAPass(t *testing.T) {
	healthy := times(1000, 10, 1000, 90, 9000)
	tests := map[string]struct {
		past, windows []Window
		want          string
	}{
		"a healthy canary keeps it":       {healthy, healthy[:4], "PPPP"},
		"a regression loses it and fails": {healthy, times(9, 30, 1000, 90, 9000), "....F"},
		"a dead canary fails at once":     {healthy, times(9, 1000, 1000, 90, 9000), ".F"},
		"a burst loses it for a while":    {healthy, slices.Concat(times(1, 30, 1000, 90, 9000), healthy[:4]), "...PP"},
		"a shared outage does not":        {healthy, times(4, 208, 1000, 1872, 9000), "PPPP"},
		"a pass on the floor is lost too": {times(100, 0, 1000, 0, 9000), times(9, 5, 1000, 0, 9000), "....F"},
		"also with no baseline at all":    {times(100, 0, 1000, 0, 0), times(3, 20, 1000, 0, 0), "..."},
		"and once the baseline has gone":  {healthy, times(3, 300, 10000, 0, 0), "..."},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			if got, _ := verdicts(tt.past, tt.windows); got != tt.want {
				t.Errorf("verdicts %s, want %s", got, tt.want)
			}
		})
	}
}

func TestARelapseIsReportedByItsOwnWindows(t *testing.T) {
	healthy, worse := times(100, 10, 1000, 90, 9000), times(9, 30, 1000, 90, 9000)
	if _, sums := verdicts(healthy, worse[:1]); Default.Doubt(sums) != Relapsed {
		t.Errorf("Doubt() = %d, want %d", Default.Doubt(sums), Relapsed)
	}
	_, sums := verdicts(healthy, worse)
	if e := Default.Estimate(sums); sums.Canary.Rate() != 0.03 || e.Low <= Default.Tolerate {
		t.Errorf("it failed with a rate of %v and %+v", sums.Canary.Rate(), e)
	}
}
