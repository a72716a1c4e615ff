package job

import (
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// These mark a Job that Sluice has judged and stopped. They start with the Job's
// UID, so that a copy of the Job does not inherit its verdict.
const (
	// annotationSucceeded is for one of which only sidecars were left.
	annotationSucceeded = "sluice/succeeded"
	// annotationGivenUp goes on with the reason.
	annotationGivenUp = "sluice/given-up"
)

// defaultBackoffLimit is Kubernetes'.
const defaultBackoffLimit = 6

var sidecarOnly = outcome{v1alpha1.AnalysisPhaseSuccessful, "the Job's own containers succeeded, and only a sidecar was left running"}

// meshProxies are sidecars even when the template lists them, as it does after
// istioctl kube-inject.
var meshProxies = []string{"istio-proxy", "linkerd-proxy"}

// An outcome is a Job's verdict, or Running with what it waits on.
type outcome struct {
	phase   v1alpha1.AnalysisPhase
	message string
}

// mark returns the annotations from which judgeJob reads o back.
func (o outcome) mark(job *batchv1.Job) map[string]string {
	switch o.phase {
	case v1alpha1.AnalysisPhaseSuccessful:
		return map[string]string{annotationSucceeded: string(job.UID)}
	case v1alpha1.AnalysisPhaseInconclusive:
		return map[string]string{annotationGivenUp: string(job.UID) + ": " + o.message}
	default:
		return map[string]string{}
	}
}

// judgeJob returns the verdict that is recorded on the Job, if there is one.
func judgeJob(job *batchv1.Job) (outcome, bool) {
	if mark := job.Annotations[annotationSucceeded]; mark != "" && mark == string(job.UID) {
		return sidecarOnly, true
	}
	if reason, ok := strings.CutPrefix(job.Annotations[annotationGivenUp], string(job.UID)+": "); ok {
		return outcome{v1alpha1.AnalysisPhaseInconclusive, reason}, true
	}
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			return outcome{phase: v1alpha1.AnalysisPhaseSuccessful}, true
		case c.Type == batchv1.JobFailed:
			return outcome{v1alpha1.AnalysisPhaseFailed, fmt.Sprintf("Job %s failed: %s: %s", job.Name, c.Reason, c.Message)}, true
		}
	}
	return outcome{}, false
}

// A finding is what the pods of an unfinished Job show.
type finding struct {
	outcome
	// spent names the failed pods that have to go before the Job can try again.
	spent []string
	// stall is set if no pod is at work. It then decides the outcome.
	stall *stall
}

// judgePods finds what the Job controller will never report: pods that do not
// start, and work that has ended in a pod that a sidecar keeps alive.
func judgePods(job *batchv1.Job, pods []corev1.Pod) finding {
	own := ownContainers(job)
	found := finding{outcome: outcome{phase: v1alpha1.AnalysisPhaseRunning}}
	var held int32
	var unfinished []*corev1.Pod
	for i := range pods {
		pod := &pods[i]
		if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			continue
		}
		switch done, failure := outlived(pod, own); {
		case done && failure == "":
			held++
		case done && pod.Spec.RestartPolicy != corev1.RestartPolicyOnFailure:
			if found.spent = append(found.spent, pod.Name); outOfTries(job, len(found.spent)) {
				return finding{outcome: outcome{v1alpha1.AnalysisPhaseFailed, failure}}
			}
		default:
			unfinished = append(unfinished, pod)
		}
	}
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	switch completions := ptr.Deref(job.Spec.Completions, parallelism); {
	case held > 0 && held+job.Status.Succeeded >= completions:
		return finding{outcome: sidecarOnly}
	case held > 0 && held >= parallelism:
		return finding{outcome: outcome{v1alpha1.AnalysisPhaseInconclusive, fmt.Sprintf(
			"a sidecar keeps Job %s from starting the rest of its %d completions; make it a native sidecar", job.Name, completions)}}
	}
	if found.stall, found.message = stallOf(job, unfinished, own); found.stall != nil {
		found.stall.date(job, pods, own)
	}
	return found
}

// outOfTries reports whether more failed pods take a Job past its backoffLimit.
// With a podFailurePolicy, only the Job controller knows which of them count.
func outOfTries(job *batchv1.Job, more int) bool {
	return job.Spec.PodFailurePolicy == nil && failures(job)+more > int(ptr.Deref(job.Spec.BackoffLimit, defaultBackoffLimit))
}

func failures(job *batchv1.Job) int {
	return int(job.Status.Failed) + len(ptr.Deref(job.Status.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{}).Failed)
}

// ownContainers names the containers that do the Job's work.
func ownContainers(job *batchv1.Job) []string {
	var all, own []string
	for _, c := range job.Spec.Template.Spec.Containers {
		if all = append(all, c.Name); !slices.Contains(meshProxies, c.Name) {
			own = append(own, c.Name)
		}
	}
	if len(own) == 0 {
		return all
	}
	return own
}

// outlived reports whether all of the own containers have exited while another
// has not, and describes the first that failed. A native sidecar is no such
// other: the kubelet stops it, and the Job ends as usual.
func outlived(pod *corev1.Pod, own []string) (done bool, failure string) {
	exited, sidecar := 0, false
	for _, c := range pod.Status.ContainerStatuses {
		switch end := c.State.Terminated; {
		case !slices.Contains(own, c.Name):
			sidecar = sidecar || end == nil
		case end != nil:
			exited++
			if end.ExitCode != 0 && failure == "" {
				failure = fmt.Sprintf("container %s of pod %s exited with code %d", c.Name, pod.Name, end.ExitCode)
			}
		}
	}
	return sidecar && exited == len(own), failure
}
