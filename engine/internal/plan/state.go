package plan

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/evidence"
)

// A state is where an update stands. It starts as the stored status, and each
// decision changes it.
type state struct {
	*model.Snapshot
	now  time.Time
	spec *v1alpha1.RolloutSpec

	// status shares pointers and slices with the snapshot: replace them, and
	// never write through them.
	status     v1alpha1.RolloutStatus
	checkpoint checkpoint
	// stored is the checkpoint as it was before any decision.
	stored checkpoint

	// progress is the Progressing reason for what has just happened, if anything.
	progress   string
	abortCause string
	timedOut   bool
	// outdated means that a decision has changed what the snapshot would show,
	// so that nothing more can be planned from it.
	outdated bool

	// countsFrom and relies are the plan's fields of those names.
	countsFrom time.Time
	relies     bool
	// measureAfter is a new request to the background run, if there is one.
	measureAfter time.Time
	// clockRestarted means that a pause has a new start time, but is no new pause.
	clockRestarted bool

	starts []model.Action
	events []model.Event
	waits  waits
}

func newState(s *model.Snapshot, now time.Time) *state {
	stored := loadCheckpoint(&s.Rollout.Status)
	return &state{
		stored:     stored,
		Snapshot:   s,
		now:        now,
		spec:       &s.Rollout.Spec,
		status:     s.Rollout.Status,
		checkpoint: stored,
	}
}

func (st *state) decide() {
	if st.Invalid == "" {
		st.followSpec()
	} else if st.status.StableRS == "" {
		st.holdAdopted()
	}
	st.followVerbs()
	st.followExposure()
	st.judgeRuns()
	st.judgeExperiment()

	switch {
	case st.Invalid != "":
		st.waits.add(model.Wait{Reason: model.WaitValidSpec, Message: st.Invalid})
	case st.Routing.Unreadable != "":
		st.waits.add(model.Wait{Reason: model.WaitRoutes, Message: st.Routing.Unreadable})
	case st.outdated || !st.updating() || st.aborted():
	case st.spec.Strategy.BlueGreen != nil:
		st.advanceBlueGreen()
	default:
		st.advanceCanary()
	}
	if st.spec.Paused && !st.aborted() {
		st.waits.add(model.Wait{Reason: model.WaitResume, Message: "spec.paused is set; promote the Rollout to resume"})
	}
}

// updating reports whether the current revision has yet to become stable.
func (st *state) updating() bool { return st.status.CurrentPodHash != st.status.StableRS }

// blocked reports whether the update cannot be planned at all.
func (st *state) blocked() bool { return st.Invalid != "" || st.Routing.Unreadable != "" }

// frozen reports whether the update has to stay exactly where it is.
func (st *state) frozen() bool {
	return st.spec.Paused || st.pause(v1alpha1.PauseReasonInconclusiveAnalysisRun) != nil ||
		st.pause(v1alpha1.PauseReasonInconclusiveExperiment) != nil
}

// skipsGates reports whether the update goes ahead without evidence.
func (st *state) skipsGates() bool { return st.status.PromoteFull || st.checkpoint.Fast }

// lenient reports whether the Rollout asks for Argo Rollouts' verdicts.
func (st *state) lenient() bool {
	return evidence.Lenient(st.Rollout.Annotations)
}

func (st *state) current() model.Revision { return st.Revision(st.status.CurrentPodHash) }
func (st *state) stable() model.Revision  { return st.Revision(st.status.StableRS) }

func (st *state) steps() []v1alpha1.CanaryStep { return st.spec.Steps() }

func (st *state) stepCount() int32 { return int32(len(st.steps())) }

// step is the index of the step under way, or stepCount once all are done.
func (st *state) step() int32 {
	return min(max(0, ptr.Deref(st.status.CurrentStepIndex, 0)), st.stepCount())
}

func (st *state) setStep(index int32) {
	st.status.CurrentStepIndex = nil
	if st.stepCount() > 0 {
		st.status.CurrentStepIndex = &index
	}
	st.checkpoint.Step = index
}

// number is the revision number that the current revision has, or is due.
func (st *state) number() int64 {
	var highest int64
	for i := range st.Revisions {
		if rev := &st.Revisions[i]; rev.Hash != st.status.CurrentPodHash {
			highest = max(highest, rev.Number)
		}
	}
	return max(highest+1, st.current().Number)
}

// stamp is the time as the API server will store it.
func (st *state) stamp() metav1.Time { return metav1.NewTime(st.now.Truncate(time.Second)) }

// roundUp makes a stored time no earlier than t, so that a wait which is
// measured by it is never short.
func roundUp(t time.Time) time.Time { return t.Add(time.Second - 1).Truncate(time.Second) }

func (st *state) event(reason, format string, args ...any) {
	st.events = append(st.events, model.Event{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (st *state) warn(reason, message string) {
	st.events = append(st.events, model.Event{Warning: true, Reason: reason, Message: message})
}

// A decision is the part of status that actions follow from.
type decision struct {
	current, stable, stepHash            string
	step, collisions                     int32
	abort, aborted, promoteFull, approve bool
	pauses                               int
	controllerPause                      bool
	stableSide                           v1alpha1.PingPongSide
	scalingRecord                        string
	runs                                 [len(gateTypes)]string
	experiment                           string
}

// mustCommit reports whether the status has to be stored before all else. A step
// that was completed with nothing to follow from it yet is only news: until it
// is stored, each plan completes it again.
func (st *state) mustCommit(actions []model.Action) bool {
	was, is := decisionOf(&st.Rollout.Status), decisionOf(&st.status)
	if len(actions) == 0 && is.step > was.step {
		was.step = is.step
	}
	before, after := &st.stored, &st.checkpoint
	// So is the start of an exposure, which can only be later next time.
	tellsRun := slices.ContainsFunc(actions, func(a model.Action) bool {
		_, is := a.(model.ExposeRun)
		return is
	})
	return was != is || st.interrupts() || tellsRun && before.Exposure != after.Exposure || len(actions) > 0 && before.Held != after.Held
}

// interrupts reports whether the plan is the first to know that a revision has
// lost the traffic that it had, or that a gate has.
func (st *state) interrupts() bool {
	before, after := &st.stored, &st.checkpoint
	ended := before.Exposure.WeightSince != 0 && before.Exposure.WeightSince != after.Exposure.WeightSince && before.Step == after.Step ||
		before.Exposure.Since != 0 && before.Exposure.Since != after.Exposure.Since
	return before.Hash == after.Hash && (ended || after.Interrupted && !before.Interrupted)
}

func decisionOf(status *v1alpha1.RolloutStatus) decision {
	d := decision{
		current:         status.CurrentPodHash,
		stable:          status.StableRS,
		stepHash:        status.CurrentStepHash,
		step:            ptr.Deref(status.CurrentStepIndex, -1),
		collisions:      ptr.Deref(status.CollisionCount, -1),
		abort:           status.Abort,
		aborted:         status.AbortedAt != nil,
		promoteFull:     status.PromoteFull,
		approve:         status.BlueGreen.ScaleUpPreviewCheckPoint,
		pauses:          len(status.PauseConditions),
		controllerPause: status.ControllerPause,
		stableSide:      status.Canary.StablePingPong,
		experiment:      status.Canary.CurrentExperiment,
		scalingRecord:   model.ScalingRecord(status),
	}
	for i, gate := range gateTypes {
		if ref := *runRef(status, gate); ref != nil {
			d.runs[i] = ref.Name
		}
	}
	return d
}
