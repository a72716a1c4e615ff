package compare

import (
	"testing"
	"time"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

func minute(n float64) time.Time { return start.Add(time.Duration(n * float64(time.Minute))) }

// changing is before until minute n, and after from then on.
func changing(before rates, n float64, after rates) func(time.Time) rates {
	return func(at time.Time) rates {
		if at.Before(minute(n)) {
			return before
		}
		return after
	}
}

// inRollout returns a gate whose canary has had its weight since the start. It
// has a warmup of 2 minutes, a lag of 30 seconds and a deadline of 15 windows.
func inRollout(background bool, at func(time.Time) rates) *run {
	g := newGate(newTraffic(at))
	g.req.Subject = analysis.Subject{Hash: "new", StableHash: "old", Background: background, ServingSince: start, WeightSince: start}
	return g
}

func expectProvisional(t *testing.T, got analysis.Reading, message string) {
	t.Helper()
	expect(t, got, successful, message)
	if got.Final {
		t.Error("the pass is final")
	}
}

func TestAPassInBackgroundIsProvisional(t *testing.T) {
	g := inRollout(true, changing(healthy, 300, rates{500, 1000, 90, 9000}))
	expectProvisional(t, g.until(t, minute(13)), "window 10 of 15: ")
	expectProvisional(t, g.until(t, minute(300)), "window 297: ")
	expect(t, g.until(t, minute(302)), running, "grossly worse")
	expect(t, g.finish(t), failed, "grossly worse in 2 windows")
}

func TestEachWeightIsJudgedAfresh(t *testing.T) {
	tests := map[string]struct {
		then rates
		// by is the minute at which to look. The weight changes at minute 20.
		by      float64
		phase   v1alpha1.AnalysisPhase
		message string
	}{
		"not yet":                   {rates{50, 5000, 50, 5000}, 32, running, "window 9 of 15"},
		"healthy":                   {rates{50, 5000, 50, 5000}, 33, successful, "window 10 of 15"},
		"three times as bad":        {rates{150, 5000, 50, 5000}, 33, failed, "ratio 3 ("},
		"no traffic, for hours":     {rates{0, 0, 100, 10000}, 300, running, "no data"},
		"healthy, with few":         {rates{0.1, 10, 100, 10000}, 60, running, "no verdict yet"},
		"doubtful, with few":        {rates{0.2, 10, 100, 10000}, 60, inconclusive, "no verdict by the deadline"},
		"alone, not yet":            {rates{100, 10000, 0, 0}, 32, running, "window 9 of 15"},
		"alone and healthy":         {rates{100, 10000, 0, 0}, 60, successful, "the baseline's earlier 1%"},
		"alone but for probes":      {rates{100, 10000, 0, 6}, 60, successful, "the baseline's earlier 1%"},
		"alone and twice as bad":    {rates{200, 10000, 0, 0}, 60, inconclusive, "no verdict by the deadline"},
		"alone and 20 times as bad": {rates{2000, 10000, 0, 0}, 26, failed, "against the baseline's earlier 1%"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			g := inRollout(true, changing(healthy, 20, tt.then))
			expectProvisional(t, g.until(t, minute(20)), "")
			g.req.Subject.WeightSince = minute(20)
			expect(t, g.until(t, minute(20)), running, "")
			expect(t, g.until(t, minute(tt.by)), tt.phase, tt.message)
		})
	}
}

func TestAnOutageAtTheLastPassDoesNotRaiseTheBar(t *testing.T) {
	outage := rates{500, 100000, 18000, 900000} // Stable alone is unwell.
	g := inRollout(true, func(at time.Time) rates {
		if at.Before(minute(0)) {
			return healthy
		}
		return changing(outage, 20, rates{200, 10000, 0, 0})(at)
	})
	expectProvisional(t, g.until(t, minute(20)), "")
	g.req.Subject.WeightSince = minute(20)
	expect(t, g.until(t, minute(60)), inconclusive, "under 2%")
}

func TestAPassLapsesWithTheEvidenceForIt(t *testing.T) {
	for name, then := range map[string]rates{"no data": {}, "alone and three times as bad": {300, 10000, 0, 0}} {
		t.Run(name, func(t *testing.T) {
			g := inRollout(true, changing(healthy, 20, then))
			expectProvisional(t, g.until(t, minute(20)), "")
			if got := g.until(t, minute(30)); got.Phase == successful {
				t.Errorf("it still passes: %s", got.Message)
			}
		})
	}
}

func TestTheWarmupAtANewWeightIsLeftOut(t *testing.T) {
	g := inRollout(true, func(at time.Time) rates {
		if !at.Before(minute(20)) && at.Before(minute(22)) {
			return rates{900, 1000, 90, 9000}
		}
		return healthy
	})
	g.until(t, minute(20))
	g.req.Subject.WeightSince = minute(20)
	got := g.until(t, minute(33))
	if expectProvisional(t, got, "window 10 of 15"); got.Metadata["canaryBad"] != "100" {
		t.Errorf("metadata = %v", got.Metadata)
	}
}

func TestQuickStepsDoNotHideADeadCanary(t *testing.T) {
	g := inRollout(true, steady(rates{1000, 1000, 90, 9000}))
	for n := 1.0; n <= 6; n++ {
		g.until(t, minute(n))
		g.req.Subject.WeightSince = minute(n)
	}
	expect(t, g.latest, failed, "grossly worse")
}

func TestWithoutItsWeightACanaryCanOnlyFail(t *testing.T) {
	for name, background := range map[string]bool{"in a step": false, "in background": true} {
		t.Run(name, func(t *testing.T) {
			g := inRollout(background, steady(healthy))
			g.until(t, minute(10))
			g.req.Subject.WeightSince = time.Time{}
			expect(t, g.until(t, minute(60)), running, "only a failure counts")
			g.req.Subject.WeightSince = minute(60)
			expect(t, g.until(t, minute(72)), running, "window 9 of 15")
			expect(t, g.until(t, minute(73)), successful, "window 10 of 15")

			g = inRollout(background, steady(rates{1000, 1000, 90, 9000}))
			g.req.Subject.WeightSince = time.Time{}
			expect(t, g.finish(t), failed, "window 2 of 15")
		})
	}
}

func TestALenientPassInBackgroundIsFinal(t *testing.T) {
	expect(t, inRollout(true, steady(healthy)).lenient().finish(t), successful, "window 10 of 15")
}

// storedBefore is the state after 6 windows, as releases without weights in it wrote it.
const storedBefore = `{"cursor":"2026-03-01T12:08:00Z","windows":6,"sums":{"canary":{"bad":60,"total":6000},"baseline":{"bad":540,"total":54000},"versus":{"hits":60,"strata":[{"logOdds":-2.197224577336219,"events":600}],"scatter":{"windows":6,"x":54,"y":54,"chance":54,"squares":[486,-972,486],"lagged":[405,-810,405],"lastX":9,"lastY":9}},"own":{"hits":60,"strata":[{"logOdds":0,"events":6000}],"scatter":{"windows":6,"x":30,"y":2970,"chance":1500,"squares":[150,-29700,1470150],"lagged":[125,-24750,1225125],"lastX":5,"lastY":495}}}}`

func TestAStateFromAnOlderReleaseCarriesOn(t *testing.T) {
	for name, subject := range map[string]analysis.Subject{
		"standalone":   {},
		"in a rollout": {Hash: "new", ServingSince: start, WeightSince: start},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGate(newTraffic(steady(healthy)))
			g.req.Subject, g.req.Now = subject, minute(9)
			g.req.Result.Measurements = []v1alpha1.Measurement{{Metadata: map[string]string{stateKey: storedBefore}}}
			got := g.finish(t)
			if expect(t, got, successful, ""); got.Metadata["canaryTotal"] != got.Metadata["window"]+"000" || g.req.Now.After(minute(2+15.5)) {
				t.Errorf("at %s, metadata = %v; want the sums of all windows, by the first deadline", g.req.Now, got.Metadata)
			}
		})
	}
}
