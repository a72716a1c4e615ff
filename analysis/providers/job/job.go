// Package job measures by running a Kubernetes Job.
package job

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/evidence"
)

// The keys in a measurement's metadata.
const (
	keyName      = "job-name"
	keyNamespace = "job-namespace"
	// keyWaiting is a digest of what an open measurement waits on.
	keyWaiting = "job-waiting"
)

// A Job is looked at often while young, and less as it ages. Polling needs no
// cache of the cluster's Jobs and pods, and works the same in another cluster.
const (
	fastestPoll = 250 * time.Millisecond
	slowestPoll = 5 * time.Second
)

// Provider measures the metrics that set provider.job.
type Provider struct {
	client kubernetes.Interface
	place  Place
}

// A Place is where Jobs run. The zero Place is beside their run.
type Place struct {
	// Namespace, if set, takes every Job.
	Namespace string
	// Remote is whether the client is for another cluster than the runs'.
	Remote bool
}

// New returns a Provider that runs Jobs through client.
func New(client kubernetes.Interface, place Place) *Provider { return &Provider{client, place} }

// Measure creates a Job and leaves the measurement open. Called again, it
// blocks until there is news of that Job.
func (p *Provider) Measure(ctx context.Context, req analysis.Request) (analysis.Reading, error) {
	if open := req.Previous(); open != nil && open.FinishedAt == nil && open.Metadata[keyName] != "" {
		return p.await(ctx, req, open)
	}
	return p.create(ctx, req)
}

func (p *Provider) await(ctx context.Context, req analysis.Request, open *v1alpha1.Measurement) (analysis.Reading, error) {
	name := open.Metadata[keyName]
	began := cmp.Or(open.StartedAt, new(metav1.NewTime(req.Now)))
	w := watchFrom(open.Metadata, isLenient(req.Run))
	for {
		o := p.look(ctx, req.Run, name, &w)
		reading := p.reading(req.Run, name, o, w)
		if reading.Phase != v1alpha1.AnalysisPhaseRunning || isNews(reading, open) {
			return reading, nil
		}
		select {
		case <-ctx.Done():
			return analysis.Reading{}, ctx.Err()
		case <-time.After(min(max(time.Since(began.Time)/10, fastestPoll), slowestPoll)):
		}
	}
}

// isNews reports whether reading says anything that open does not. open.Message
// may have been masked or cut, so that is told by the metadata, which also has
// keys that are not the provider's.
func isNews(reading analysis.Reading, open *v1alpha1.Measurement) bool {
	keys := []string{keyWaiting, keyStalledSince, keyPullFailingSince, analysis.KeyUnresolved}
	return slices.ContainsFunc(keys, func(key string) bool { return reading.State[key] != open.Metadata[key] })
}

// look reads the Job and its pods. A failed read leaves the measurement open:
// an Error would start a second Job beside this one.
func (p *Provider) look(ctx context.Context, run *v1alpha1.AnalysisRun, name string, w *watch) outcome {
	job, err := p.get(ctx, run, name)
	switch {
	case err != nil:
		return w.judge(stalled("cannot read the Job: %v", err), time.Now())
	case job == nil:
		return outcome{v1alpha1.AnalysisPhaseError, fmt.Sprintf("Job %s was deleted before it finished", name)}
	}
	if finished, ok := judgeJob(job); ok {
		return finished
	}
	o := p.lookAtPods(ctx, job, w)
	if o.phase.Completed() {
		if err := p.stop(ctx, job, o, p.beside(run)); err != nil {
			o.message += fmt.Sprintf("; the Job could not be stopped: %v", err)
		}
	}
	return o
}

// lookAtPods judges a Job that Kubernetes has not.
func (p *Provider) lookAtPods(ctx context.Context, job *batchv1.Job, w *watch) outcome {
	pods := p.client.CoreV1().Pods(job.Namespace)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(job.Spec.Selector)})
	if err != nil {
		return w.judge(stalled("cannot read the Job's pods: %v", err), time.Now())
	}
	found := judgePods(job, list.Items)
	for _, name := range found.spent {
		// The Job controller counts a deleted pod as a failed try.
		if err := pods.Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return w.judge(stalled("cannot delete the failed pod %s, which a sidecar keeps from being retried: %v", name, err), time.Now())
		}
	}
	if found.stall == nil {
		w.reset()
		return found.outcome
	}
	s, now := found.stall, time.Now()
	if w.advance(s, now); s.about != "" && w.overdue(now) {
		s.explain(p.lastWarning(ctx, job.Namespace, s.about))
	}
	return w.judge(s, now)
}

// lastWarning returns the latest warning about an object, or "". A refused pod
// or a volume that does not mount shows nowhere but in events.
func (p *Provider) lastWarning(ctx context.Context, namespace string, about types.UID) string {
	selector := fields.SelectorFromSet(fields.Set{"involvedObject.uid": string(about), "type": corev1.EventTypeWarning})
	events, err := p.client.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: selector.String()})
	if err != nil {
		return "" // The wait is the same without its reason.
	}
	var last corev1.Event
	for _, event := range events.Items {
		if !event.LastTimestamp.Before(&last.LastTimestamp) {
			last = event
		}
	}
	return last.Message
}

// stop ends a Job that has its verdict from Sluice, and would otherwise hold its
// pods or start them later. The same write marks the Job, so the verdict survives
// a crash. A failed pod is its own record, and stays for its logs.
func (p *Provider) stop(ctx context.Context, job *batchv1.Job, o outcome, owned bool) error {
	// The TTL of a Job with no owner runs only once it has finished, which a
	// suspended one never does. A deadline finishes it.
	spec := map[string]any{"activeDeadlineSeconds": 1, "ttlSecondsAfterFinished": leastTTL}
	switch failed := o.phase == v1alpha1.AnalysisPhaseFailed; {
	case failed && (owned || job.Spec.ActiveDeadlineSeconds != nil):
		return nil
	case failed:
		spec = map[string]any{"activeDeadlineSeconds": int64(time.Since(job.CreationTimestamp.Time).Seconds()) + ownerlessTTL}
	case owned:
		spec = map[string]any{"suspend": true}
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": o.mark(job)}, "spec": spec})
	if err == nil {
		_, err = p.client.BatchV1().Jobs(job.Namespace).Patch(ctx, job.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

// get returns the run's Job of that name, or nil. The name comes from the
// run's status, which its user can write, so the Job must show that it is theirs.
func (p *Provider) get(ctx context.Context, run *v1alpha1.AnalysisRun, name string) (*batchv1.Job, error) {
	job, err := p.client.BatchV1().Jobs(p.namespace(run)).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && job.Labels[v1alpha1.LabelAnalysisRunUID] != string(run.UID) {
		return nil, nil // No Job is an answer, not a failure.
	}
	return job, err
}

func (p *Provider) reading(run *v1alpha1.AnalysisRun, name string, o outcome, w watch) analysis.Reading {
	reading := analysis.Reading{
		Phase: o.phase, Message: o.message,
		State: map[string]string{keyName: name, keyNamespace: p.namespace(run)},
	}
	if o.message == "" {
		reading.ResumeAt = time.Now()
	} else if o.phase == v1alpha1.AnalysisPhaseRunning {
		reading.State[keyWaiting] = shortDigest(o.message)
		w.store(reading.State)
	}
	return reading
}

// Release deletes the Job of m, with its pods.
func (p *Provider) Release(ctx context.Context, run *v1alpha1.AnalysisRun, m v1alpha1.Measurement) error {
	name := m.Metadata[keyName]
	if name == "" {
		return nil
	}
	job, err := p.get(ctx, run, name)
	if err != nil {
		return fmt.Errorf("deleting Job %s/%s: %w", p.namespace(run), name, err)
	}
	if job == nil {
		return nil
	}
	return p.delete(ctx, job)
}

func (p *Provider) delete(ctx context.Context, job *batchv1.Job) error {
	err := p.client.BatchV1().Jobs(job.Namespace).Delete(ctx, job.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting Job %s/%s: %w", job.Namespace, job.Name, err)
	}
	return nil
}

func (p *Provider) namespace(run *v1alpha1.AnalysisRun) string {
	return cmp.Or(p.place.Namespace, run.Namespace)
}

// beside reports whether the run's Jobs are in its own cluster and namespace.
func (p *Provider) beside(run *v1alpha1.AnalysisRun) bool {
	return !p.place.Remote && p.namespace(run) == run.Namespace
}

func isLenient(run *v1alpha1.AnalysisRun) bool {
	return evidence.Lenient(run.Annotations)
}
