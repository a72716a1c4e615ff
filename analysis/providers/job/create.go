package job

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/runspec"
)

// How long a finished Job stays, in seconds.
const (
	// leastTTL keeps it until its outcome has been read, through a restart of the
	// controller too.
	leastTTL = 300
	// ownerlessTTL is the default where no run takes the Job with it.
	ownerlessTTL = 24 * 60 * 60
)

// create starts the Job of the next measurement.
func (p *Provider) create(ctx context.Context, req analysis.Request) (analysis.Reading, error) {
	written, args := req.Written.Provider.Job, req.Run.Spec.Args
	exposed, err := runspec.Exposures(written, args)
	if err != nil {
		return analysis.Reading{}, err
	}
	if len(exposed) > 0 && !isLenient(req.Run) {
		return refusal("provider.job.%s: %s", exposed[0].Field, exposed[0].Advice()), nil
	}
	job := p.build(req)
	refs := runspec.ReferToSecrets(&job.Spec.Template.Spec, &written.Spec.Template.Spec, args)
	var copied map[string][]byte
	if !p.beside(req.Run) {
		if copied, err = redirect(ctx, req.Secrets, refs, job.Name); err != nil {
			return analysis.Reading{}, err
		}
	}

	jobs := p.client.BatchV1().Jobs(job.Namespace)
	stored, err := jobs.Create(ctx, job, metav1.CreateOptions{})
	// A Job of this name is ours, from before a restart: the name has the run's UID.
	if apierrors.IsAlreadyExists(err) {
		stored, err = jobs.Get(ctx, job.Name, metav1.GetOptions{})
	}
	if err != nil {
		return analysis.Reading{}, fmt.Errorf("creating Job %s/%s: %w", job.Namespace, job.Name, err)
	}
	switch err := p.giveSecret(ctx, stored, copied); {
	case apierrors.IsForbidden(err):
		return refusal("%v; let Sluice create Secrets there, or refer to one of that namespace with env.valueFrom", err), nil
	case err != nil:
		return analysis.Reading{}, err
	}
	return p.reading(req.Run, job.Name, outcome{phase: v1alpha1.AnalysisPhaseRunning}, watch{}), nil
}

// refusal ends a metric whose Job cannot be run safely. That says nothing of
// the revision, so it holds the update and does not abort it.
func refusal(format string, args ...any) analysis.Reading {
	return analysis.Reading{Phase: v1alpha1.AnalysisPhaseInconclusive, Final: true, Message: fmt.Sprintf(format, args...)}
}

// redirect points refs at the Secret called name, and returns the data that it
// must have. Where a Job runs apart from its run, the run's Secrets are missing,
// or worse, someone else's have their names.
func redirect(ctx context.Context, secrets analysis.Secrets, refs []*corev1.SecretKeySelector, name string) (map[string][]byte, error) {
	copied, read := map[string][]byte{}, map[string]map[string]string{}
	for _, ref := range refs {
		if read[ref.Name] == nil {
			var err error
			if read[ref.Name], err = secrets.Read(ctx, analysis.RunNamespace, ref.Name); err != nil {
				return nil, err
			}
		}
		key := fmt.Sprintf("%.64s.%s", strings.TrimLeft(ref.Key, "."), shortDigest(ref.Name+"/"+ref.Key))
		copied[key] = []byte(read[ref.Name][ref.Key])
		ref.Name, ref.Key = name, key
	}
	return copied, nil
}

// giveSecret stores data, if there is any, in a Secret that goes when job does.
// The kubelet waits for it. If it cannot be stored, the Job is deleted.
func (p *Provider) giveSecret(ctx context.Context, job *batchv1.Job, data map[string][]byte) error {
	if len(data) == 0 {
		return nil
	}
	_, err := p.client.CoreV1().Secrets(job.Namespace).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:            job.Name,
			Labels:          map[string]string{v1alpha1.LabelAnalysisRunUID: job.Labels[v1alpha1.LabelAnalysisRunUID]},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job", Name: job.Name, UID: job.UID}},
		},
		Immutable: new(true),
		Data:      data,
	}, metav1.CreateOptions{})
	if err == nil || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return errors.Join(fmt.Errorf("copying the Secret args of Job %s to namespace %s: %w", job.Name, job.Namespace, err), p.delete(ctx, job))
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
	} else if !p.beside(run) {
		job.Spec.TTLSecondsAfterFinished = new(int32(ownerlessTTL))
	}
	// The garbage collector deletes at once a Job whose owner it cannot find.
	if p.beside(run) {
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
