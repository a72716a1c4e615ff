package sequential

// HistoryAges says which windows from before the run Start takes, oldest first:
// each began that many windows before the run did. They reach far back, so that
// some are likely to precede an outage that is under way.
var HistoryAges = []int{240, 210, 180, 150, 120, 100, 80, 60, 45, 30, 20, 15, 10, 6, 3, 1}

// usual is what is known of the baseline apart from the canary.
type usual struct {
	// Before totals the windows from before the run.
	Before Counts `json:"before,omitzero"`
}

// Start returns the sums of a run that has seen no window yet. history holds the
// baseline's counts in the windows of HistoryAges. Any or all may be missing.
func Start(history []Counts) Sums {
	var s Sums
	for _, c := range history {
		s.Usual.Before = s.Usual.Before.plus(c)
	}
	return s
}

// Restart returns sums that know nothing of the canary, as for a new weight,
// and all that s knows of the baseline.
func (s Sums) Restart() Sums { return Sums{Usual: s.Usual} }
