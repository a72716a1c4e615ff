package sequential

// outageFactor is how far the baseline's rate rises in a shared outage.
const outageFactor = 4

// Sums are what a Test remembers. The zero value has seen nothing, and a round
// trip through JSON loses nothing.
type Sums struct {
	// Canary and Baseline total the windows that were not set aside.
	Canary   Counts `json:"canary"`
	Baseline Counts `json:"baseline"`
	// SetAside counts the windows that fell in an outage of both sides.
	SetAside int `json:"setAside,omitempty"`
	// Gross counts the latest consecutive windows that were grossly worse, and
	// Excused those of them that a burst might explain.
	Gross   int `json:"gross,omitempty"`
	Excused int `json:"excused,omitempty"`

	// Versus compares the canary's bad requests with the baseline's.
	Versus ratioSums `json:"versus"`
	// Own compares the canary's bad requests with its good ones, so that its θ
	// is the odds of a bad request.
	Own      ratioSums `json:"own"`
	Bursts   bursts    `json:"bursts,omitzero"`
	Backdrop backdrop  `json:"backdrop,omitzero"`

	// Beside holds the baseline's windows that were not set aside, at any weight.
	Beside series `json:"beside,omitzero"`
	Usual  usual  `json:"usual,omitzero"`

	// Passed is the pass that the canary had earned before the last window, if any.
	Passed  Verdict  `json:"passed,omitempty"`
	Relapse *relapse `json:"relapse,omitempty"`
}

// Compared returns the number of windows that have told something about θ.
func (s Sums) Compared() int { return s.Versus.Scatter.Windows }

// Restart returns sums that know nothing of the canary, as for a new weight,
// and all that s knows of the baseline.
func (s Sums) Restart() Sums { return Sums{Beside: s.Beside, Usual: s.Usual} }

// Past totals what the baseline has done in this run, at any weight.
func (s Sums) Past() Counts {
	if s.Beside.Total > s.Baseline.Total {
		return s.Beside.Counts
	}
	return s.Baseline
}

// Add returns s with one more window. pods, if they are known, split the
// baseline's counts by the pod that served them.
//
// An outage that both sides share is set aside, because it hides a regression:
// 3% against 1% becomes 23% against 21%, a ratio near 1 with so many bad
// requests behind it that it would outweigh every other window.
func (t Test) Add(s Sums, w Window, pods ...Counts) Sums {
	if s.Passed == Undecided {
		if s.Compared() > 0 && s.Bursts == (bursts{}) {
			s.Bursts = t.burstsOf(s)
		}
		if verdict := t.Judge(s); verdict.Passed() {
			s.Passed, s.Bursts = verdict, bursts{}
		}
	}
	if w.Canary.Total > 0 {
		s = t.streak(s, w)
	}
	paired := w.Canary.Total > 0 && w.Baseline.Total > 0
	switch {
	case !paired || s.Gross > 0:
	case t.sharedOutage(s, w):
		s.SetAside++
		return s
	case recovered(s, w):
		s = Sums{SetAside: s.SetAside + s.Compared(), Usual: s.Usual}
	}

	s = s.count(w, pods)
	switch {
	case s.Passed != Undecided:
		s = t.watch(s, w)
	case paired:
		s.Bursts = s.Bursts.add(t, w, t.visible(s))
	}
	return s
}

// streak extends or ends the run of gross windows.
func (t Test) streak(s Sums, w Window) Sums {
	gross, excused := t.grade(s, w)
	if !gross {
		s.Gross, s.Excused = 0, 0
		return s
	}
	s.Gross++
	if excused {
		s.Excused++
	}
	return s
}

// count adds a window that is not set aside.
func (s Sums) count(w Window, pods []Counts) Sums {
	sound := soundPods(pods)
	byPod := len(pods) > 1 && sound.Total > 0
	if !byPod {
		sound = w.Baseline
	}
	s.Canary, s.Baseline = s.Canary.plus(w.Canary), s.Baseline.plus(w.Baseline)
	s.Beside, s.Usual = s.Beside.add(w.Baseline), s.Usual.add(sound)
	if w.Canary.Total == 0 {
		return s
	}
	s.Own = s.Own.add(w.Canary.Bad, w.Canary.Total-w.Canary.Bad, 0.5)
	if w.Baseline.Total > 0 {
		s.Versus = s.Versus.add(w.Canary.Bad, w.Baseline.Bad, shareOf(w.Canary, w.Baseline))
		s.Backdrop = s.Backdrop.add(w, sound, byPod)
	}
	return s
}

// sharedOutage reports whether both sides of w are far above the baseline's
// rate so far, or the baseline is too bad for anything to be Reject times worse.
func (t Test) sharedOutage(s Sums, w Window) bool {
	past := s.Past()
	return w.Baseline.Rate()*t.Reject > 1 ||
		w.Canary.Rate() > outageFactor*past.Rate() && exceeds(w.Baseline, past, outageFactor, 1)
}

// recovered reports whether w shows that the windows so far were an outage.
func recovered(s Sums, w Window) bool {
	return s.Passed == Undecided && w.Canary.Rate() < s.Canary.Rate()/2 && exceeds(s.Baseline, w.Baseline, outageFactor, 1)
}

// exceeds reports whether a's rate is more than ratio times b's, beyond chance,
// if bad requests come clump at a time.
func exceeds(a, b Counts, ratio, clump float64) bool {
	return a.Rate() > ratio*b.Rate() &&
		ratioSums{}.add(a.Bad, b.Bad, shareOf(a, b)).weigh(ratio, 1/clump).above(ratio)
}

func shareOf(a, b Counts) float64 { return a.Total / (a.Total + b.Total) }
