package sequential

import (
	"cmp"
	"math"
	"slices"
)

// HistoryAges says which windows from before the run Start takes, oldest first:
// each began that many windows before the run did. They reach far back, so that
// some are likely to precede an outage that is under way.
var HistoryAges = []int{240, 210, 180, 150, 120, 100, 80, 60, 45, 30, 20, 15, 10, 6, 3, 1}

const (
	// latestWindows is how many windows show what the baseline is doing now.
	latestWindows = 4

	// maxWobble caps the wobble that excuses a rise, because spikes add to it.
	maxWobble = 0.75

	// oddPod is how many times its peers' rate marks a pod as unwell.
	oddPod = 1.5
)

// usual is what is known of the baseline's rate when nothing is wrong with it.
//
// An outage or a bad pod only ever adds to that rate. So it is at most the rate
// of any stretch of time, and the stretches kept here are those that an outage
// is likely to have missed: before it began, and since it ended.
type usual struct {
	// History is whether All has windows from before the run.
	History bool `json:"history,omitempty"`
	// Bursts is the wobble of those windows, if it was plainly more than chance.
	Bursts float64 `json:"bursts,omitempty"`
	// All totals those and the run's, without pods that were unwell.
	All stretch `json:"all,omitzero"`
	// Steps sums the squared changes of rate between them, less chance's part.
	Steps float64 `json:"steps,omitempty"`
	// First is the start of All, cut where that best shows a low rate.
	First stretch `json:"first,omitzero"`
	// Latest holds the last windows of All.
	Latest []Counts `json:"latest,omitempty"`
}

// Start returns the sums of a run that has seen no window yet. history holds the
// baseline's counts in the windows of HistoryAges. Any or all may be missing.
func Start(history []Counts) Sums {
	var u usual
	for _, c := range history {
		u = u.add(c)
	}
	u.History = u.All.Total > 0
	// Chance moves the wobble by about 2 √windows / bad.
	if wobble := u.wobble(); wobble > max(burstyWobble, 6*math.Sqrt(u.All.Windows)/u.All.Bad) {
		u.Bursts = wobble
	}
	return Sums{Usual: u}
}

func (u usual) add(c Counts) usual {
	if c.Total == 0 {
		return u
	}
	if n := len(u.Latest); n > 0 {
		last := u.Latest[n-1]
		step := c.Rate() - last.Rate()
		u.Steps += step*step - c.Rate()/c.Total - last.Rate()/last.Total
	}
	u.All = u.All.add(c)
	if wobble := u.wobble(); u.All.ceiling(wobble) < u.First.ceiling(wobble) {
		u.First = u.All
	}
	u.Latest = slices.Concat(u.Latest[max(len(u.Latest)+1-latestWindows, 0):], []Counts{c})
	return u
}

// wobble is measured between neighbouring windows. Measured around the mean, a
// lasting rise would count as wobble, and so excuse itself.
func (u usual) wobble() float64 {
	if u.Steps <= 0 || u.All.Bad == 0 {
		return 0
	}
	rate := u.All.Rate()
	return min(u.Steps/(2*(u.All.Windows-1))/(rate*rate), maxWobble)
}

// rate returns a bound on the usual rate, or +Inf if nothing is known of it.
func (u usual) rate() float64 {
	var latest stretch
	for _, c := range u.Latest {
		latest = latest.add(c)
	}
	wobble := u.wobble()
	return min(u.First.ceiling(wobble), latest.ceiling(wobble))
}

// soundPods totals the pods, but for those far worse than the better ones. At
// least half are kept.
func soundPods(pods []Counts) (sound Counts) {
	pods = slices.DeleteFunc(slices.Clone(pods), func(c Counts) bool { return c.Total == 0 })
	slices.SortFunc(pods, func(a, b Counts) int { return cmp.Compare(a.Rate(), b.Rate()) })
	for i, pod := range pods {
		if 2*i < len(pods) || !exceeds(pod, sound, oddPod, 1) {
			sound = sound.plus(pod)
		}
	}
	return sound
}
