package sequential

// A relapse holds the windows since a canary that has passed last looked fine.
//
// They are judged apart, or an hour of good windows would outweigh ten minutes
// of bad ones. As in a CUSUM chart, they are dropped whenever their θ is nearer
// to Tolerate than to Reject, so they begin about when the trouble did.
type relapse struct {
	Canary   Counts    `json:"canary"`
	Baseline Counts    `json:"baseline"`
	Versus   ratioSums `json:"versus"`
	// Suspect is whether they have been worse than Tolerate beyond chance.
	Suspect bool `json:"suspect,omitempty"`
}

// watch adds a window to the relapse of a canary that has passed. From the pass
// on, s.Bursts covers only the relapse.
func (t Test) watch(s Sums, w Window) Sums {
	if w.Canary.Total == 0 {
		return s
	}
	var r relapse
	if s.Relapse != nil {
		r = *s.Relapse
	}
	r.Canary, r.Baseline = r.Canary.plus(w.Canary), r.Baseline.plus(w.Baseline)
	if w.Baseline.Total > 0 {
		r.Versus = r.Versus.add(w.Canary.Bad, w.Baseline.Bad, shareOf(w.Canary, w.Baseline))
		s.Bursts = s.Bursts.add(t, w, 1)
	}

	against := r.Baseline
	if against.Total == 0 {
		against = s.Past()
	}
	if against.Total == 0 {
		// It passed on the floor alone, so that is all there is to hold it against.
		against = Counts{Bad: t.Floor * s.Canary.Total, Total: s.Canary.Total}
	}
	if r.Canary.Rate() < t.Floor || r.Canary.Rate() <= t.midpoint()*against.Rate() {
		s.Relapse, s.Bursts = nil, bursts{}
		return s
	}
	r.Suspect = r.Suspect || exceeds(r.Canary, against, t.Tolerate, 1)
	s.Relapse = &r

	// A failure is final, and its figures are those of the windows that failed.
	alone := Sums{Canary: r.Canary, Baseline: r.Baseline, Versus: r.Versus, Bursts: s.Bursts, Beside: s.Beside, Usual: s.Usual}
	if t.Judge(alone) == Worse {
		return alone
	}
	return s
}
