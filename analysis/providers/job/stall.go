package job

import (
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// The Job controller's pause after a failed try, which doubles with each.
const (
	firstBackOff   = 10 * time.Second
	longestBackOff = 10 * time.Minute
)

// A stall is why no pod of a Job is at work.
type stall struct {
	kind   stallKind
	reason string
	// about is the object whose events may say more than reason does.
	about types.UID

	// lastWork is the last sign of work in the cluster, and onNode when the pod
	// reached its node.
	lastWork, onNode time.Time
	// gapless is whether the cluster still has all such signs, so that the stall
	// is known to have begun at lastWork.
	gapless bool
	// backOff is how much of the stall may be the Job controller's own pause.
	backOff time.Duration
	// hasDeadline is whether the Job's own deadline will end the stall.
	hasDeadline bool
}

// The kinds of stall, from the mildest.
type stallKind int

const (
	// unexplained is how every Job starts. Only events can tell if it is more.
	unexplained stallKind = iota
	blocked
	// pullFailing may pass, since the kubelet tries again. unpullable cannot.
	pullFailing
	unpullable
)

func stalled(format string, args ...any) *stall {
	return &stall{kind: blocked, reason: fmt.Sprintf(format, args...)}
}

// explain adds the warning that an event gave, if there was one.
func (s *stall) explain(warning string) {
	if warning != "" {
		s.kind, s.reason = blocked, s.reason+": "+warning
	}
}

// stallOf returns the worst stall among a Job's unfinished pods. If one of them is
// at work, the others may only be waiting their turn, and it returns a remark.
func stallOf(job *batchv1.Job, pods []*corev1.Pod, own []string) (worst *stall, remark string) {
	switch {
	case ptr.Deref(job.Spec.Suspend, false):
		return stalled("Job %s is suspended", job.Name), ""
	case len(pods) == 0 && failures(job) > 0:
		return &stall{kind: blocked, reason: fmt.Sprintf("Job %s has yet to try again, after %d failed", job.Name, failures(job)), about: job.UID}, ""
	case len(pods) == 0:
		return &stall{reason: fmt.Sprintf("Job %s has no pod", job.Name), about: job.UID}, ""
	}
	working := false
	for _, pod := range pods {
		s, crash := stallIn(pod, own)
		if s == nil {
			working, remark = true, max(remark, crash)
		} else if worst == nil || s.kind > worst.kind {
			worst = s
		}
	}
	if working && (worst == nil || worst.kind != unpullable) {
		return nil, remark
	}
	return worst, ""
}

// stallIn says why a pod is not at work. A container that crashes has started, and
// the Job's backoffLimit bounds that, so it gets only a remark.
func stallIn(pod *corev1.Pod, own []string) (worst *stall, crash string) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return stalled("pod %s is not scheduled: %s", pod.Name, c.Message), ""
		}
	}
	working := pod.Status.Phase == corev1.PodRunning
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		w := ptr.Deref(c.State.Waiting, corev1.ContainerStateWaiting{})
		crashing := w.Reason == "CrashLoopBackOff"
		if crashing {
			crash = waitOf(pod, c).reason
		}
		switch {
		case crashing || c.State.Running != nil:
			working = working || isWorker(pod, own, c.Name)
		case w.Reason == "" || w.Reason == "PodInitializing":
		default:
			if s := waitOf(pod, c); worst == nil || s.kind > worst.kind {
				worst = s
			}
		}
	}
	switch {
	case worst != nil:
		worst.onNode = ptr.Deref(pod.Status.StartTime, metav1.Time{}).Time
		return worst, ""
	case working:
		return nil, crash
	case crash != "":
		return stalled("%s", crash), ""
	}
	return &stall{reason: fmt.Sprintf("pod %s has not started", pod.Name), about: pod.UID}, ""
}

// waitOf describes a container that is waiting.
func waitOf(pod *corev1.Pod, c corev1.ContainerStatus) *stall {
	w := c.State.Waiting
	reason := strings.TrimSuffix(w.Reason+": "+w.Message, ": ")
	cannotPull := fmt.Sprintf("container %s of pod %s cannot pull image %s: %s", c.Name, pod.Name, c.Image, reason)
	waiting := fmt.Sprintf("container %s of pod %s is waiting: %s", c.Name, pod.Name, reason)
	switch w.Reason {
	case "InvalidImageName", "ErrImageNeverPull":
		return &stall{kind: unpullable, reason: cannotPull}
	case "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "SignatureValidationFailed":
		return &stall{kind: pullFailing, reason: cannotPull}
	case "ContainerCreating":
		return &stall{reason: waiting, about: pod.UID}
	}
	return &stall{kind: blocked, reason: waiting}
}

// isWorker reports whether a container is one of own, or an init container that
// is meant to exit. A sidecar may run for ever while nothing else does.
func isWorker(pod *corev1.Pod, own []string, name string) bool {
	return slices.Contains(own, name) || slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == name && ptr.Deref(c.RestartPolicy, "") != corev1.ContainerRestartPolicyAlways
	})
}

// date notes what the Job and all of its pods tell of the stall's times.
func (s *stall) date(job *batchv1.Job, pods []corev1.Pod, own []string) {
	note := func(t metav1.Time) { s.lastWork = later(s.lastWork, t.Time) }
	note(job.CreationTimestamp)
	note(ptr.Deref(job.Status.StartTime, metav1.Time{}))
	for _, c := range job.Status.Conditions {
		note(c.LastTransitionTime)
	}
	allPending := true
	for i := range pods {
		pod := &pods[i]
		note(pod.CreationTimestamp)
		allPending = allPending && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodPending
		for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if end := c.State.Terminated; end != nil && isWorker(pod, own, c.Name) {
				note(end.FinishedAt)
			}
		}
	}
	// A pod that was deleted, or lost with its node, does not say when it last worked.
	suspended, failed := ptr.Deref(job.Spec.Suspend, false), failures(job)
	s.gapless = !s.lastWork.IsZero() && failed == 0 && job.Spec.PodFailurePolicy == nil && allPending && !suspended &&
		int(job.Status.Active+job.Status.Succeeded) <= len(pods)
	if failed > 0 && s.about == job.UID {
		s.backOff = min(firstBackOff<<min(failed-1, 10), longestBackOff)
	}
	// A suspended Job's deadline does not run.
	s.hasDeadline = job.Spec.ActiveDeadlineSeconds != nil && !suspended
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
