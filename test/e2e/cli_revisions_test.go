package e2e

import (
	"strings"
	"testing"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

func TestStatusFailsIfItsRevisionIsReplaced(t *testing.T) {
	s := newScenario(t)
	s.create(basicCanary(1, pause()))
	s.await(healthy())
	s.setImage("v2")
	s.await(pausedAt(0))
	second := s.rollout().Status.CurrentPodHash

	status := s.inBackground("status shop")
	status.prints("Paused")
	s.setImage("v3")
	status.fails("revision 2", "replaced")

	status = s.inBackground("status shop")
	status.prints("Paused")
	s.undo("v1")
	status.fails("revision 3", "reverted")

	s.succeeds("status shop --if-hash "+s.rollout().Status.StableRS, "Healthy")
	s.fails("status shop --if-hash "+second, second)
	s.fails("status shop --watch=false --if-hash "+second, second)
	s.fails("status shop --if-hash=", "--if-hash is empty")
}

// outcomes waits until the history gives the revisions, oldest first, these outcomes.
func (s *scenario) outcomes(want ...string) {
	s.Helper()
	s.eventually(func() error {
		var revisions []struct{ Outcome struct{ Result string } }
		s.decodes("history shop", &revisions)
		var got []string
		for _, rev := range revisions {
			got = append([]string{rev.Outcome.Result}, got...)
		}
		return expect(strings.Join(got, " ") == strings.Join(want, " "), "the outcomes are %q, want %q", got, want)
	})
}

func TestUndoPassesOverRevisionsThatWereNeverStable(t *testing.T) {
	s := newScenario(t)
	o, _ := s.undecidedGate()
	ro := basicCanary(1, analysis("gate"))
	ro.Spec.Analysis = &v1alpha1.AnalysisRunHistory{SuccessfulRunHistoryLimit: new(int32(0)), UnsuccessfulRunHistoryLimit: new(int32(0))}
	s.deploy(ro)

	s.setImage("v2")
	s.awaitRunning()
	s.operates("abort shop")
	o.say("bad")
	s.setImage("v3")
	s.await(current("v3"), aborted())
	o.say("unsure")
	s.setImage("v4")
	s.await(current("v4"), sized("v4", 0))
	s.setImage("v5")
	s.await(current("v5"))
	s.operates("promote shop -c")
	s.await(completed("v5"))
	s.awaitRuns()

	s.outcomes("WasStable", "Aborted", "Aborted", "Superseded", "Stable")
	s.succeeds("history shop", "Revision 2 was aborted by hand", "Revision 3 was aborted: Step-based analysis", "Revision 5 skipped the analysis at step 1")
	s.awaitQuiet()

	s.operates("undo shop", "undone to revision 1", "passing over revisions 4, 3 and 2, which never became stable")
	s.await(current("v1"))
	s.succeeds("undo shop --to-revision 1", "unchanged")
	s.operates("undo shop --to-revision 2", "undone to revision 2", "never became stable")
	s.await(current("v2"))
	s.outcomes("Aborted", "Superseded", "Stable", "Superseded", "Updating")
	s.operates("undo shop", "undone to revision 6")
}
