package kubelet

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// crashBackOff is the time between two restarts of a crashing container.
const crashBackOff = 10 * time.Second

// statusAt returns the pod's status at a time, and how long that holds; 0 is for ever.
func statusAt(pod *corev1.Pod, st start, now time.Time) (corev1.PodStatus, time.Duration) {
	age := now.Sub(st.at)
	// Saying nothing while containers are created keeps most pods to one write.
	if creating := min(StartupTime, startupOf(pod, Healthy)); age < creating {
		return pod.Status, creating - age
	}
	status := *pod.Status.DeepCopy()
	if behaviourOf(pod, &pod.Spec.Containers[0]) == Unschedulable {
		setCondition(&status, now, corev1.PodScheduled, false, corev1.PodReasonUnschedulable,
			"0/3 nodes are available: 3 Insufficient cpu.")
		return status, 0
	}

	status.StartTime = new(seconds(st.at))
	status.PodIP, status.PodIPs = st.ip, []corev1.PodIP{{IP: st.ip}}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	var next time.Duration
	var unready []string
	run := func(c *corev1.Container, finite bool) corev1.ContainerStatus {
		b := behaviourOf(pod, c)
		cs, holds := container{spec: c, behaviour: b, finite: finite, since: st.at, startup: startupOf(pod, b)}.statusAt(age)
		if holds > 0 && (next == 0 || holds < next) {
			next = holds
		}
		return cs
	}
	for i := range pod.Spec.InitContainers {
		c := &pod.Spec.InitContainers[i]
		sidecar := c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
		cs := run(c, !sidecar)
		cs.Ready = cs.Ready || exitedWith(0)(cs)
		status.InitContainerStatuses = append(status.InitContainerStatuses, cs)
	}
	for i := range pod.Spec.Containers {
		cs := run(&pod.Spec.Containers[i], pod.Spec.RestartPolicy != corev1.RestartPolicyAlways)
		status.ContainerStatuses = append(status.ContainerStatuses, cs)
	}
	for _, cs := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if !cs.Ready {
			unready = append(unready, cs.Name)
		}
	}

	status.Phase = phaseOf(status.ContainerStatuses)
	setCondition(&status, now, corev1.PodScheduled, true, "", "")
	setCondition(&status, now, corev1.PodInitialized, true, "", "")
	for _, t := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		if len(unready) == 0 {
			setCondition(&status, now, t, true, "", "")
		} else {
			setCondition(&status, now, t, false, "ContainersNotReady", fmt.Sprintf("containers with unready status: %v", unready))
		}
	}
	return status, next
}

// killed returns the status of a pod that is deleted before it has finished.
func killed(before corev1.PodStatus, now time.Time) corev1.PodStatus {
	status := *before.DeepCopy()
	status.Phase = corev1.PodFailed
	for i := range status.ContainerStatuses {
		if cs := &status.ContainerStatuses[i]; cs.State.Running != nil {
			cs.Ready, cs.Started = false, new(false)
			cs.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "Error", FinishedAt: seconds(now)}}
		}
	}
	return status
}

type container struct {
	spec      *corev1.Container
	behaviour Behaviour
	finite    bool // meant to exit, as in a Job
	since     time.Time
	startup   time.Duration
}

func (c container) statusAt(age time.Duration) (cs corev1.ContainerStatus, holds time.Duration) {
	cs = corev1.ContainerStatus{Name: c.spec.Name, Image: c.spec.Image, Started: new(false)}
	exit := func(code int32, reason string) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: code, Reason: reason, StartedAt: seconds(c.since), FinishedAt: seconds(c.since.Add(c.startup)),
		}}
	}
	run := func(ready bool) {
		cs.State.Running = &corev1.ContainerStateRunning{StartedAt: seconds(c.since)}
		cs.Started, cs.Ready = new(true), ready
	}
	up := age - c.startup
	switch {
	case c.behaviour == Unpullable:
		cs.State.Waiting = &corev1.ContainerStateWaiting{
			Reason: "ImagePullBackOff", Message: fmt.Sprintf("Back-off pulling image %q", c.spec.Image),
		}
	case c.behaviour == Absent:
		cs.State.Waiting = &corev1.ContainerStateWaiting{
			Reason: "ErrImageNeverPull", Message: fmt.Sprintf("Container image %q is not present with pull policy of Never", c.spec.Image),
		}
	case up < 0:
		run(false)
		holds = -up
	case c.behaviour == CrashLoop:
		cs.State.Waiting = &corev1.ContainerStateWaiting{
			Reason: "CrashLoopBackOff", Message: fmt.Sprintf("back-off %s restarting failed container=%s", crashBackOff, c.spec.Name),
		}
		cs.LastTerminationState = exit(1, "Error")
		cs.RestartCount = 1 + int32(up/crashBackOff)
		holds = crashBackOff - up%crashBackOff
	case c.behaviour == Flapping:
		run(up/FlapTime%2 == 0)
		holds = FlapTime - up%FlapTime
	case c.behaviour == Unready:
		run(false)
	case !c.finite || c.behaviour == Endless:
		run(true)
	case c.behaviour == Failing:
		cs.State = exit(1, "Error")
	default:
		cs.State = exit(0, "Completed")
	}
	return cs, holds
}

func phaseOf(containers []corev1.ContainerStatus) corev1.PodPhase {
	neverRan := func(cs corev1.ContainerStatus) bool { return cs.State.Waiting != nil && cs.RestartCount == 0 }
	alive := func(cs corev1.ContainerStatus) bool { return cs.State.Terminated == nil }
	switch {
	case slices.ContainsFunc(containers, neverRan):
		return corev1.PodPending
	case slices.ContainsFunc(containers, alive):
		return corev1.PodRunning
	case slices.ContainsFunc(containers, exitedWith(1)):
		return corev1.PodFailed
	default:
		return corev1.PodSucceeded
	}
}

func exitedWith(code int32) func(corev1.ContainerStatus) bool {
	return func(cs corev1.ContainerStatus) bool {
		return cs.State.Terminated != nil && cs.State.Terminated.ExitCode == code
	}
}

func setCondition(status *corev1.PodStatus, now time.Time, t corev1.PodConditionType, holds bool, reason, message string) {
	want := corev1.PodCondition{Type: t, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: seconds(now)}
	if holds {
		want.Status = corev1.ConditionTrue
	}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == t })
	if i < 0 {
		status.Conditions = append(status.Conditions, want)
		return
	}
	if status.Conditions[i].Status == want.Status {
		want.LastTransitionTime = status.Conditions[i].LastTransitionTime
	}
	status.Conditions[i] = want
}

// seconds rounds as the API server does, so that a status compares equal to its stored copy.
func seconds(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }
