package world

import (
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
)

// VersionAnnotation names the version of a pod template. A name that ends in
// one of the words below says how its pods behave, as in "v2-slow".
const VersionAnnotation = "simulator/version"

// How pods can misbehave.
const (
	Slow      = "-slow"
	CrashLoop = "-crashloop"
	Flapping  = "-flapping"
	// Faulty pods are ready, and fail every request.
	Faulty = "-faulty"
)

const (
	slowStartup = 20 * time.Second
	flapTime    = 2 * time.Second
	// A time with no ready pod that is shorter than blip leaves no gap in any metric.
	blip = time.Second
)

// A ReplicaSet is a revision and its true pods, of which its status is only a report.
type ReplicaSet struct {
	Hash, Version string
	// Experiment names the one that it belongs to, if it is no revision.
	Experiment string
	// Object is the ReplicaSet as stored.
	Object *appsv1.ReplicaSet

	world *World
	key   cluster.Key
	pods  []*pod
	// unreported counts the available pods that have failed since the last status.
	unreported int32
	syncing    bool
	// readySince is when it last went from no ready pod to one, and failedAt is
	// when a ready pod last failed.
	readySince, failedAt time.Duration
}

type pod struct {
	ready   bool
	readyAt time.Duration
	// next is the pod's next change of state, if one is due.
	next  *Event
	flaps int

	serial              int
	createdAt           time.Duration
	labels, annotations map[string]string
	// object is the pod as last listed, or nil if it has changed since.
	object *corev1.Pod
}

// ReplicaSets returns the revisions, oldest first.
func (w *World) ReplicaSets() []*ReplicaSet { return w.revisions }

// ExperimentSets returns the ReplicaSets of Experiments.
func (w *World) ExperimentSets() []*ReplicaSet {
	return slices.DeleteFunc(slices.Clone(w.sets), func(rs *ReplicaSet) bool { return rs.Experiment == "" })
}

// ReplicaSet returns the revision with a hash, or nil.
func (w *World) ReplicaSet(hash string) *ReplicaSet {
	for _, rs := range w.sets {
		if rs.Hash == hash {
			return rs
		}
	}
	return nil
}

// Size is the number of pods asked for. A nil ReplicaSet has none.
func (rs *ReplicaSet) Size() int32 {
	if rs == nil {
		return 0
	}
	return *rs.Object.Spec.Replicas
}

// Available counts the pods that have been ready for long enough.
func (rs *ReplicaSet) Available() (n int32) {
	if rs == nil {
		return 0
	}
	for _, p := range rs.pods {
		if rs.available(p) {
			n++
		}
	}
	return n
}

// Unreported counts the pods that have failed so lately that no status shows it.
func (rs *ReplicaSet) Unreported() int32 {
	if rs == nil {
		return 0
	}
	return rs.unreported
}

// Works reports whether the revision exists, and its pods can become ready.
func (rs *ReplicaSet) Works() bool { return rs != nil && !strings.HasSuffix(rs.Version, CrashLoop) }

// Faulty reports whether the revision exists, and fails its requests.
func (rs *ReplicaSet) Faulty() bool { return rs != nil && strings.HasSuffix(rs.Version, Faulty) }

// ReadySince returns since when the revision has had a ready pod, if it has one.
func (rs *ReplicaSet) ReadySince() (time.Duration, bool) {
	return rs.readySince, slices.ContainsFunc(rs.pods, func(p *pod) bool { return p.ready })
}

// availableAt goes by the pod's condition, whose time is in whole seconds.
func (rs *ReplicaSet) availableAt(p *pod) time.Duration {
	return p.readyAt.Truncate(time.Second) + time.Duration(rs.Object.Spec.MinReadySeconds)*time.Second
}

func (rs *ReplicaSet) available(p *pod) bool { return p.ready && rs.world.now >= rs.availableAt(p) }

func (w *World) replicaSetChanged(change Change) {
	i := slices.IndexFunc(w.sets, func(rs *ReplicaSet) bool { return rs.key == change.Key })
	stored, exists := change.After.(*appsv1.ReplicaSet)
	switch {
	case !exists:
		w.sets[i].shrink(0)
		w.revisions = slices.DeleteFunc(w.revisions, func(rs *ReplicaSet) bool { return rs == w.sets[i] })
		w.sets = slices.Delete(w.sets, i, i+1)
		return
	case i < 0:
		i = len(w.sets)
		w.sets = append(w.sets, &ReplicaSet{
			Hash: stored.Labels[v1alpha1.LabelPodTemplateHash], Version: stored.Spec.Template.Annotations[VersionAnnotation],
			Experiment: stored.Annotations[v1alpha1.AnnotationExperimentName], world: w, key: change.Key,
		})
		if w.sets[i].Experiment == "" {
			w.revisions = append(w.revisions, w.sets[i])
		}
	}
	if w.sets[i].Object = stored; stored.Generation != stored.Status.ObservedGeneration {
		w.sets[i].enqueue()
	}
}

func (rs *ReplicaSet) enqueue() {
	if !rs.syncing {
		rs.syncing = true
		rs.world.After(rs.world.jitter(rs.world.SyncLag), rs.sync)
	}
}

// sync is the ReplicaSet controller. Like the real one, it reports the pods that
// it found, and not those that it leaves.
func (rs *ReplicaSet) sync() {
	w := rs.world
	if rs.syncing = false; !slices.Contains(w.sets, rs) {
		return
	}
	status := rs.count()
	rs.shrink(rs.Size())
	refused := !rs.grow()
	switch {
	case int(status.Replicas) == len(rs.pods):
	case w.SyncLag == 0:
		status = rs.count()
	default:
		rs.enqueue()
	}
	if rs.unreported = 0; refused {
		status.Conditions = []appsv1.ReplicaSetCondition{{
			Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Reason: "FailedCreate", Message: "exceeded quota",
		}}
	}
	if was := &rs.Object.Status; was.ObservedGeneration != status.ObservedGeneration || was.Replicas != status.Replicas ||
		was.ReadyReplicas != status.ReadyReplicas || was.AvailableReplicas != status.AvailableReplicas || len(was.Conditions) != len(status.Conditions) {
		next := *rs.Object
		next.Status = status
		w.update(Platform, rs.key, &next)
	}
}

func (rs *ReplicaSet) count() appsv1.ReplicaSetStatus {
	status := appsv1.ReplicaSetStatus{ObservedGeneration: rs.Object.Generation, AvailableReplicas: rs.Available()}
	for _, p := range rs.pods {
		if status.Replicas++; p.ready {
			status.ReadyReplicas++
		}
	}
	return status
}

// shrink deletes pods that are not ready first, and then the latest to become so.
func (rs *ReplicaSet) shrink(size int32) {
	if len(rs.pods) <= int(size) {
		return
	}
	age := func(p *pod) time.Duration {
		if !p.ready {
			return -1
		}
		return rs.world.now - p.readyAt
	}
	slices.SortStableFunc(rs.pods, func(a, b *pod) int { return cmp.Compare(age(b), age(a)) })
	for _, p := range rs.pods[size:] {
		p.next.cancel()
	}
	if rs.pods = rs.pods[:size]; rs.world.quota >= 0 {
		rs.world.syncAll() // There may be room for others now.
	}
}

// grow reports false if the quota refused a pod.
func (rs *ReplicaSet) grow() bool {
	w := rs.world
	for len(rs.pods) < int(rs.Size()) {
		if w.quota >= 0 && w.PodCount() >= w.quota {
			return false
		}
		w.versions++
		template := &rs.Object.Spec.Template
		p := &pod{serial: w.versions, createdAt: w.now, labels: template.Labels, annotations: template.Annotations}
		rs.pods = append(rs.pods, p)
		startup := time.Duration(w.Startup)
		if w.noise != nil && w.noise.IntN(4) == 0 {
			startup *= 2
		}
		if strings.HasSuffix(rs.Version, Slow) {
			startup += slowStartup
		}
		if strings.HasSuffix(rs.Version, Flapping) {
			p.flaps = w.Flaps
		}
		rs.start(p, startup)
	}
	return true
}

func (rs *ReplicaSet) start(p *pod, delay time.Duration) {
	w := rs.world
	if !rs.Works() {
		return
	}
	p.next = w.After(delay, func() {
		if _, serves := rs.ReadySince(); !serves && (rs.failedAt == 0 || w.now-rs.failedAt >= blip) {
			rs.readySince = w.now
		}
		p.ready, p.readyAt, p.object = true, w.now, nil
		rs.enqueue()
		if at := rs.availableAt(p); at > w.now {
			w.After(at-w.now, rs.enqueue)
		}
		if p.flaps > 0 && !w.calm {
			p.flaps--
			p.next = w.After(flapTime, func() { rs.fail(p, flapTime) })
		}
	})
}

// fail takes a pod out of service for a time.
func (rs *ReplicaSet) fail(p *pod, length time.Duration) {
	if rs.available(p) {
		rs.unreported++
	}
	if p.ready {
		rs.failedAt = rs.world.now
	}
	p.ready, p.object = false, nil
	p.next.cancel()
	rs.enqueue()
	rs.start(p, length)
}

// PodCount counts the pods of every revision.
func (w *World) PodCount() (n int32) {
	for _, rs := range w.sets {
		n += int32(len(rs.pods))
	}
	return n
}

func (w *World) syncAll() {
	for _, rs := range w.sets {
		rs.enqueue()
	}
}
