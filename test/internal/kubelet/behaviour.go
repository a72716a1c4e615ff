package kubelet

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A Behaviour is what a container does. It is a word in the image's tag, as in
// "shop:v2-crashloop", or the value of BehaviourAnnotation. Each container has
// its own, so a second one with the image "proxy:unready" is an unready sidecar.
type Behaviour string

const (
	// Healthy becomes ready after StartupTime. In a Job's pod it exits 0 instead.
	Healthy Behaviour = "healthy"
	// Slow is Healthy after SlowStartupTime.
	Slow Behaviour = "slow"
	// Unready runs, and fails its readiness probe.
	Unready Behaviour = "unready"
	// Flapping is ready for FlapTime, then not for as long, and so on.
	Flapping Behaviour = "flapping"
	// CrashLoop exits 1 whenever it starts.
	CrashLoop Behaviour = "crashloop"
	// Unpullable has an image that does not exist.
	Unpullable Behaviour = "unpullable"
	// Absent has an image that is not on the node, and may not be pulled.
	Absent Behaviour = "absent"
	// Unschedulable fits on no node.
	Unschedulable Behaviour = "unschedulable"
	// Endless never exits, even in a Job's pod.
	Endless Behaviour = "endless"
	// Succeeding exits 0, in a Job's pod.
	Succeeding Behaviour = "succeeding"
	// Failing exits 1, in a Job's pod.
	Failing Behaviour = "failing"
)

const (
	// BehaviourAnnotation on a pod overrides the Behaviour of its first container.
	BehaviourAnnotation = "stand-in/behaviour"
	// StartupAnnotation on a pod overrides its start-up time, as a Go duration.
	StartupAnnotation = "stand-in/startup"
)

// How long containers take.
const (
	StartupTime     = 300 * time.Millisecond
	SlowStartupTime = 5 * time.Second
	FlapTime        = 2 * time.Second
)

var behaviours = []Behaviour{Slow, Unready, Flapping, CrashLoop, Unpullable, Absent, Unschedulable, Endless, Succeeding, Failing}

func behaviourOf(pod *corev1.Pod, c *corev1.Container) Behaviour {
	if b, ok := pod.Annotations[BehaviourAnnotation]; ok && c.Name == pod.Spec.Containers[0].Name {
		return Behaviour(b)
	}
	tag := c.Image[strings.LastIndex(c.Image, ":")+1:]
	for word := range strings.SplitSeq(tag, "-") {
		if slices.Contains(behaviours, Behaviour(word)) {
			return Behaviour(word)
		}
	}
	return Healthy
}

func startupOf(pod *corev1.Pod, b Behaviour) time.Duration {
	if d, err := time.ParseDuration(pod.Annotations[StartupAnnotation]); err == nil {
		return d
	}
	if b == Slow {
		return SlowStartupTime
	}
	return StartupTime
}
