package world

import (
	"fmt"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
)

// An Act is something that a user does, or that goes wrong. Its verb says which
// other fields count.
type Act struct {
	Do       Verb                      `json:"do"`
	Name     string                    `json:"name,omitempty"`
	Skip     int32                     `json:"skip,omitempty"`
	Count    int32                     `json:"count,omitempty"`
	For      Span                      `json:"for,omitempty"`
	Strategy *v1alpha1.RolloutStrategy `json:"strategy,omitempty"`
}

// A Verb is a sort of act.
type Verb string

// What users do.
const (
	// Release sets the pod template to the version Name, new or old.
	Release Verb = "release"
	// Edit replaces the Strategy.
	Edit Verb = "edit"
	// Scale sets spec.replicas to Count.
	Scale Verb = "scale"
	// Load gives the autoscaler Count tenths of a pod's worth to go by.
	Load Verb = "load"
	// These patch what the kubectl plugin's commands patch.
	Pause       Verb = "pause"
	Promote     Verb = "promote"
	PromoteFull Verb = "promote-full"
	Abort       Verb = "abort"
	Retry       Verb = "retry"
	Restart     Verb = "restart"
	// Resume and SkipStep patch what Argo CD's actions patch.
	Resume   Verb = "resume"
	SkipStep Verb = "skip-step"
	// Terminate stops the AnalysisRuns that are under way.
	Terminate Verb = "terminate"
	// Revert puts the objects of the kind Name back as they are in Git.
	Revert Verb = "revert"
	// Break makes the object of the kind Name unusable For a time.
	Break Verb = "break"
	// DeleteRevision deletes the ReplicaSet in the role Name: "stable" or "current".
	DeleteRevision Verb = "delete-revision"
)

// What goes wrong.
const (
	// FailPods takes Count pods in the role Name out of service For a time. The
	// role may also be "experiment".
	FailPods Verb = "fail-pods"
	// Quota allows only Count pods more than there are, For a time.
	Quota Verb = "quota"
	// Stall holds back the watch of the kind Name For a time.
	Stall Verb = "stall"
	// Deny refuses writes to the kind Name For a time.
	Deny Verb = "deny"
	// These let Skip writes through, and spoil the next Count: someone else
	// writes first, or the write lands but times out, or it is lost.
	Conflict Verb = "conflict"
	TimeOut  Verb = "time-out"
	Drop     Verb = "drop"
	// Crash kills the controller after Skip writes, and Reboot at once. It is down For a time.
	Crash  Verb = "crash"
	Reboot Verb = "reboot"
	// Usurp starts a new leader while the old one carries on For a time.
	Usurp Verb = "usurp"
	// Nudge has the engine look again, though nothing has changed.
	Nudge Verb = "nudge"
	// Calm calls off the faults that have yet to strike.
	Calm Verb = "calm"
)

func (a Act) String() string {
	text := string(a.Do)
	if a.Name != "" {
		text += " " + a.Name
	}
	if a.Count != 0 || a.Do == Scale {
		text += fmt.Sprintf(" %d", a.Count)
	}
	if a.Skip != 0 {
		text += fmt.Sprintf(" after %d writes", a.Skip)
	}
	if a.For != 0 {
		text += " for " + a.For.String()
	}
	return text
}

var verbs = map[Verb]func(*World, Act){
	Release:        func(w *World, a Act) { w.release(a.Name) },
	Edit:           func(w *World, a Act) { w.editStrategy(a.Strategy) },
	Scale:          func(w *World, a Act) { w.scale(User, a.Count) },
	Load:           func(w *World, a Act) { w.setLoad(a.Count) },
	Pause:          func(w *World, _ Act) { w.setPaused(true) },
	Promote:        func(w *World, _ Act) { w.promote() },
	PromoteFull:    func(w *World, _ Act) { w.promoteFull() },
	Abort:          func(w *World, _ Act) { w.patchStatus(func(s *v1alpha1.RolloutStatus) { s.Abort = true }) },
	Retry:          func(w *World, _ Act) { w.patchStatus(func(s *v1alpha1.RolloutStatus) { s.Abort = false }) },
	Restart:        func(w *World, _ Act) { w.restart() },
	Resume:         func(w *World, _ Act) { w.resume() },
	SkipStep:       func(w *World, _ Act) { w.patchStatus(w.skipStep) },
	Terminate:      func(w *World, _ Act) { w.terminateRuns() },
	Revert:         func(w *World, a Act) { w.revert(a.Name) },
	Break:          (*World).breakKind,
	DeleteRevision: (*World).deleteRevision,

	FailPods: (*World).failPods,
	Quota:    (*World).limitPods,
	Stall:    func(w *World, a Act) { w.stall(a.Name, a.For) },
	Deny:     (*World).deny,
	Conflict: (*World).spoilWrites,
	TimeOut:  (*World).spoilWrites,
	Drop:     (*World).spoilWrites,
	Crash:    func(w *World, a Act) { a.Count = 1; w.spoilWrites(a) },
	Reboot:   func(w *World, a Act) { w.crash(w.leader, a.For) },
	Usurp:    func(w *World, a Act) { w.usurp(a.For) },
	Nudge:    func(w *World, _ Act) { w.leader.lookAtEverything() },
	Calm:     func(w *World, _ Act) { w.calm, w.faults.next = true, Act{} },
}

// Do carries out an act now.
func (w *World) Do(a Act) {
	do, known := verbs[a.Do]
	if !known {
		panic("the model has no act called " + a.Do)
	}
	do(w, a)
}

func (w *World) spoilWrites(a Act) { w.faults.next = a }

func (w *World) deny(a Act) {
	if w.faults.deniedUntil == nil {
		w.faults.deniedUntil = map[string]time.Duration{}
	}
	w.faults.deniedUntil[a.Name] = w.now + time.Duration(a.For)
}

// Denied reports whether writes to a kind are being refused.
func (w *World) Denied(kind string) bool { return w.now < w.faults.deniedUntil[kind] }

func (w *World) inRole(role string) *ReplicaSet {
	switch sets := w.ExperimentSets(); {
	case role == "stable":
		return w.ReplicaSet(w.Rollout().Status.StableRS)
	case role == "experiment" && len(sets) > 0:
		return sets[len(sets)-1]
	default:
		return w.ReplicaSet(w.Rollout().Status.CurrentPodHash)
	}
}

func (w *World) failPods(a Act) {
	if rs := w.inRole(a.Name); rs != nil {
		for _, p := range rs.pods[:min(len(rs.pods), int(a.Count))] {
			rs.fail(p, time.Duration(a.For))
		}
	}
}

func (w *World) deleteRevision(a Act) {
	if rs := w.inRole(a.Name); rs != nil {
		w.remove(User, cluster.KeyOf(cluster.ReplicaSet, rs.Object))
	}
}

func (w *World) limitPods(a Act) {
	w.quota = w.PodCount() + a.Count
	w.After(time.Duration(a.For), func() {
		w.quota = -1
		w.syncAll()
	})
}
