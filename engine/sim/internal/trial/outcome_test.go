package trial

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/sim/internal/world"
	"github.com/sluice-rollouts/sluice/internal/outcome"
)

// recorded checks what a version's ReplicaSet alone says of it.
func (s *story) recorded(version, want string) {
	s.Helper()
	r := outcome.Stored(s.set(version).Object)
	if got := strings.Join(strings.Fields(fmt.Sprint(r.Result, " ", r.EverStable, " ", r.Reason, " ", strings.Join(r.Skipped, ","))), " "); !strings.HasPrefix(got+".", want) {
		s.Errorf("the record of %s is %q, want %q", version, got, want)
	}
	s.expect("status holds no record", s.status().Condition(v1alpha1.ConditionOutcomeCheckpoint) == nil)
}

func TestAnOutcomeSurvivesACrashAndANewTemplate(t *testing.T) {
	tests := map[string]struct {
		// end is over once status has acknowledged it.
		end  func(*story)
		want string
	}{
		"superseded": {func(*story) {}, "Superseded No."},
		"aborted by hand": {func(s *story) {
			s.do(world.Abort)
			s.await("it is aborted", func() bool { return s.status().AbortedAt != nil })
		}, "Aborted No by hand."},
		"aborted by a gate": {func(s *story) {
			s.FailRuns(v1alpha1.RolloutTypeStep)
			s.await("it is aborted", func() bool { return s.status().AbortedAt != nil })
		}, "Aborted No Step-based analysis"},
		"promoted past a gate": {func(s *story) {
			s.do(world.PromoteFull)
			s.await("it is stable", func() bool { return s.isStable("v2") })
		}, "WasStable Yes analysis at step 1."},
	}
	for name, tt := range tests {
		for writes := range int32(4) {
			t.Run(fmt.Sprintf("%s, with crashes after %d writes", name, writes), func(t *testing.T) {
				// With no pods, v2 gets no write that its record could share.
				s := deployed(t, "replicas: 2"+canary("steps: [{analysis: "+gated+"}]"), lasting)
				s.release("v2")
				s.awaitRun()
				crash := world.Act{Do: world.Crash, Skip: writes, For: 10 * second}
				s.Do(crash)
				tt.end(s)
				s.release("v3")
				s.Do(crash)
				s.rests(healthy, pods{"v3": 2})
				s.recorded("v2", tt.want)
			})
		}
	}
}

func TestARecordIsOfTheLastAttempt(t *testing.T) {
	s := updated(t, "replicas: 2"+canary("steps: [{pause: {}}, {analysis: "+gated+"}]"))
	s.do(world.Abort)
	s.Rest()
	s.recorded("v2", "Aborted No by hand.")
	s.do(world.Retry)
	s.Rest()
	s.recorded("v2", "Updating No.")
	s.do(world.PromoteFull)
	s.Rest()
	s.recorded("v1", "WasStable Yes.")

	// Leaving a revision and coming back does not wipe what it skipped.
	s.release("v1")
	s.Rest()
	s.release("v2")
	s.rests(healthy, pods{"v2": 2})
	s.recorded("v1", "Superseded Yes.")
	s.recorded("v2", "Stable Yes analysis at step 2.")
}

func TestAnOrdinaryUpdateWritesNoRecordOfItsOwn(t *testing.T) {
	for name, strategy := range map[string]string{
		"canary":     canary("steps: [{setWeight: 50}, {analysis: " + gated + "}]"),
		"routed":     canary(byHost + ", steps: [{setWeight: 50}]"),
		"blue-green": blueGreen("prePromotionAnalysis: " + gated),
	} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, "replicas: 2"+strategy)
			for _, version := range []string{"v2", "v3", "v1"} {
				s.release(version)
				s.rests(healthy, pods{version: 2})
			}
			last := map[cluster.Key]string{}
			for _, c := range s.changes {
				if rs, ok := c.After.(*appsv1.ReplicaSet); ok {
					rest := rs.DeepCopy().Annotations
					delete(rest, v1alpha1.AnnotationOutcome)
					state := fmt.Sprint(*rs.Spec.Replicas, rest)
					s.expect("each write of "+rs.Name+" changes more than its record", last[c.Key] != state)
					last[c.Key] = state
				}
			}
			s.expect("three revisions were written", len(last) == 3)
			s.recorded("v2", "WasStable Yes.")
		})
	}
}
