// Package job measures by running a Kubernetes Job.
package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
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

// leastTTL, in seconds, keeps a finished Job until its outcome has been read,
// through a restart of the controller too.
const leastTTL = 300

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
	job := p.build(req)
	// A Job of this name is ours, from before a restart: the name has the run's UID.
	if _, err := p.client.BatchV1().Jobs(job.Namespace).Create(ctx, job, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return analysis.Reading{}, fmt.Errorf("creating Job %s/%s: %w", job.Namespace, job.Name, err)
	}
	return p.reading(req.Run, job.Name, outcome{phase: v1alpha1.AnalysisPhaseRunning}), nil
}

func (p *Provider) await(ctx context.Context, req analysis.Request, open *v1alpha1.Measurement) (analysis.Reading, error) {
	name := open.Metadata[keyName]
	began := cmp.Or(open.StartedAt, new(metav1.NewTime(req.Now)))
	for {
		reading := p.reading(req.Run, name, p.look(ctx, req.Run, name))
		// open.Message may have been masked or cut, so news is told by the metadata.
		// That also differs if the message is of an error that has since passed.
		if reading.Phase != v1alpha1.AnalysisPhaseRunning || !maps.Equal(reading.State, open.Metadata) {
			return reading, nil
		}
		select {
		case <-ctx.Done():
			return analysis.Reading{}, ctx.Err()
		case <-time.After(min(max(time.Since(began.Time)/10, fastestPoll), slowestPoll)):
		}
	}
}

// look reads the Job and its pods. A failed read leaves the measurement open:
// an Error would start a second Job beside this one.
func (p *Provider) look(ctx context.Context, run *v1alpha1.AnalysisRun, name string) outcome {
	job, err := p.get(ctx, run, name)
	switch {
	case err != nil:
		return waiting("cannot read the Job: %v", err)
	case job == nil:
		return outcome{phase: v1alpha1.AnalysisPhaseError, message: fmt.Sprintf("Job %s was deleted before it finished", name)}
	}
	if finished, ok := judgeJob(job); ok {
		return finished
	}
	pods, err := p.client.CoreV1().Pods(job.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(job.Spec.Selector)})
	if err != nil {
		return waiting("cannot read the Job's pods: %v", err)
	}
	o := judgePods(job, pods.Items, time.Now())
	if o.phase == v1alpha1.AnalysisPhaseSuccessful {
		// Suspending ends the pods that a sidecar holds. The same write marks the
		// Job, so the verdict survives a crash. A failed pod stays, for its logs.
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}},"spec":{"suspend":true}}`, annotationSucceeded, job.UID)
		if _, err := p.client.BatchV1().Jobs(job.Namespace).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			o.message += fmt.Sprintf("; it could not be stopped: %v", err)
		}
	}
	return o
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

func (p *Provider) reading(run *v1alpha1.AnalysisRun, name string, o outcome) analysis.Reading {
	reading := analysis.Reading{
		Phase: o.phase, Message: o.message,
		State: map[string]string{keyName: name, keyNamespace: p.namespace(run)},
	}
	if o.message == "" {
		reading.ResumeAt = time.Now()
	} else if o.phase == v1alpha1.AnalysisPhaseRunning {
		reading.State[keyWaiting] = o.digest()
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
	if err == nil && job != nil {
		err = p.client.BatchV1().Jobs(job.Namespace).Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting Job %s/%s: %w", p.namespace(run), name, err)
	}
	return nil
}

func (p *Provider) namespace(run *v1alpha1.AnalysisRun) string {
	return cmp.Or(p.place.Namespace, run.Namespace)
}

func (p *Provider) build(req analysis.Request) *batchv1.Job {
	run, spec := req.Run, req.Metric.Provider.Job
	uid := map[string]string{v1alpha1.LabelAnalysisRunUID: string(run.UID)}
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Name:      jobName(string(run.UID), req.Result.Name, req.Number()),
			Namespace: p.namespace(run),
			Labels:    overlay(spec.Metadata.Labels, uid),
			Annotations: overlay(spec.Metadata.Annotations, map[string]string{
				v1alpha1.AnnotationAnalysisRunName:      run.Name,
				v1alpha1.AnnotationAnalysisRunNamespace: run.Namespace,
				v1alpha1.AnnotationMetricName:           req.Result.Name,
			}),
		},
		Spec: *spec.Spec.DeepCopy(),
	}
	job.Spec.Template.Labels = overlay(job.Spec.Template.Labels, uid)
	if ttl := job.Spec.TTLSecondsAfterFinished; ttl != nil {
		*ttl = max(*ttl, leastTTL)
	}
	// The garbage collector deletes at once a Job whose owner it cannot find.
	if !p.place.Remote && job.Namespace == run.Namespace {
		job.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(run, v1alpha1.GroupVersion.WithKind(v1alpha1.KindAnalysisRun))}
	}
	return job
}

func overlay(base, top map[string]string) map[string]string {
	out := make(map[string]string, len(base)+len(top))
	maps.Copy(out, base)
	maps.Copy(out, top)
	return out
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// jobName returns uid.metric.n. A Job's name is also a label's value, so it has
// at most 63 characters. A metric's name that is too long, or no DNS name, is
// shortened, and a digest of the whole keeps it apart from the others.
func jobName(uid, metric string, n int) string {
	suffix := "." + strconv.Itoa(n)
	room := validation.LabelValueMaxLength - len(uid) - len(".") - len(suffix)
	if len(metric) > room || len(validation.IsDNS1123Subdomain(metric)) > 0 {
		digest := shortDigest(metric)
		stem := notInName.ReplaceAllString(strings.ToLower(metric), "-")
		metric = strings.TrimLeft(stem[:min(len(stem), room-len(digest)-1)]+"-"+digest, "-")
	}
	return uid + "." + metric + suffix
}

func shortDigest(text string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(text)))
}
