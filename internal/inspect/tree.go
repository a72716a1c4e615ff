package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/outcome"
	"github.com/sluice-rollouts/sluice/internal/podstate"
)

// annotationChangeCause is copied from a Rollout to each new ReplicaSet.
const annotationChangeCause = "kubernetes.io/change-cause"

// A Rollout is a Rollout with its revisions, newest first.
type Rollout struct {
	Summary   `json:",inline"`
	Revisions []Revision `json:"revisions"`
	// Unread lists the reads that failed. What they would have shown is missing.
	Unread []string `json:"unread,omitempty"`
	// Object is the Rollout as it was read.
	Object *v1alpha1.Rollout `json:"-"`
}

// A Revision is a ReplicaSet, and the tests that it was put to.
type Revision struct {
	Number int64 `json:"revision"`
	// Roles are among stable, canary, active, preview, ping and pong.
	Roles       []string       `json:"roles,omitempty"`
	Outcome     outcome.Record `json:"outcome"`
	ChangeCause string         `json:"changeCause,omitempty"`
	ReplicaSet  ReplicaSet     `json:"replicaSet"`
	Experiments []Experiment   `json:"experiments,omitempty"`
	Runs        []Run          `json:"analysisRuns,omitempty"`
}

// A ReplicaSet is a ReplicaSet with its pods.
type ReplicaSet struct {
	Name    string      `json:"name"`
	Hash    string      `json:"hash"`
	Created metav1.Time `json:"created"`
	// Status is Healthy, Progressing, Degraded or ScaledDown.
	Status    string   `json:"status"`
	Images    []string `json:"images"`
	Replicas  int32    `json:"replicas"`
	Available int32    `json:"available"`
	// ScaleDownAt is when it loses its pods, if that has been set.
	ScaleDownAt *metav1.Time `json:"scaleDownAt,omitempty"`
	// Failure is why it cannot create pods, if it cannot.
	Failure string `json:"failure,omitempty"`
	Pods    []Pod  `json:"pods,omitempty"`
	// Trouble is what best explains the pods that are not ready.
	Trouble podstate.Trouble `json:"-"`
}

// A Pod is one pod.
type Pod struct {
	Name             string      `json:"name"`
	Created          metav1.Time `json:"created"`
	podstate.Summary `json:",inline"`
	// Trouble is why it is not ready, if that is known.
	Trouble string `json:"trouble,omitempty"`
}

// An Experiment is an Experiment with its pods and analyses.
type Experiment struct {
	Namespace   string                  `json:"namespace"`
	Name        string                  `json:"name"`
	Created     metav1.Time             `json:"created"`
	Phase       v1alpha1.AnalysisPhase  `json:"phase"`
	Message     string                  `json:"message,omitempty"`
	Duration    v1alpha1.DurationString `json:"duration,omitempty"`
	AvailableAt *metav1.Time            `json:"availableAt,omitempty"`
	ReplicaSets []ReplicaSet            `json:"replicaSets,omitempty"`
	Runs        []Run                   `json:"analysisRuns,omitempty"`
	// Unread is as in a Rollout. It is set only on an Experiment read by itself.
	Unread []string `json:"unread,omitempty"`
}

// ReadRollout reads a Rollout and all that belongs to it. Only a failure to read
// the Rollout itself is an error.
func ReadRollout(ctx context.Context, c client.Reader, name client.ObjectKey) (*Rollout, error) {
	var r lenient.Rollout
	if err := c.Get(ctx, name, &r); err != nil {
		return nil, fmt.Errorf("reading Rollout %s: %w", name, err)
	}
	f := &family{}
	experiments, err := list[*lenient.Experiment](ctx, c, &lenient.ExperimentList{}, client.InNamespace(r.Namespace))
	f.note("Experiments", err)
	experiments = ownedBy(&r, experiments)
	owners := []metav1.Object{&r}
	for _, e := range experiments {
		owners = append(owners, e)
	}
	f.read(ctx, c, owners...)

	tree := &Rollout{Summary: SummarizeLive(ctx, c, &r.Rollout), Revisions: []Revision{}, Unread: f.unread, Object: &r.Rollout}
	sets := ownedBy(&r, f.sets)
	for _, rs := range sets {
		rev := Revision{Number: Number(rs), ChangeCause: rs.Annotations[annotationChangeCause], ReplicaSet: f.replicaSet(rs)}
		rev.Roles, rev.Outcome = roles(&r.Rollout, rev.ReplicaSet.Hash), outcome.Of(rs, sets, &r.Status)
		for _, e := range experiments {
			if e.Labels[v1alpha1.LabelPodTemplateHash] == rev.ReplicaSet.Hash {
				rev.Experiments = append(rev.Experiments, f.experiment(&e.Experiment))
			}
		}
		for _, run := range ownedBy(&r, f.runs) {
			if run.Labels[v1alpha1.LabelPodTemplateHash] == rev.ReplicaSet.Hash {
				rev.Runs = append(rev.Runs, DescribeRun(&run.AnalysisRun))
			}
		}
		tree.Revisions = append(tree.Revisions, rev)
	}
	slices.SortStableFunc(tree.Revisions, func(a, b Revision) int { return cmp.Compare(b.Number, a.Number) })
	if tree.Canary != nil && r.Spec.TrafficRouting() == nil && tree.CurrentHash != tree.StableHash && len(tree.Revisions) > 0 {
		tree.Canary.weigh(tree.Current().ReplicaSet.Available, r.Status.AvailableReplicas)
	}
	return tree, nil
}

// Current returns the revision that matches the template. It is empty if there is none.
func (r *Rollout) Current() Revision { return r.Revision(r.CurrentHash) }

// Revision returns the revision with a hash. It is empty if there is none.
func (r *Rollout) Revision(hash string) Revision {
	for _, rev := range r.Revisions {
		if rev.ReplicaSet.Hash == hash {
			return rev
		}
	}
	return Revision{}
}

// ReadExperiment is ReadRollout for an Experiment.
func ReadExperiment(ctx context.Context, c client.Reader, name client.ObjectKey) (*Experiment, error) {
	var e lenient.Experiment
	if err := c.Get(ctx, name, &e); err != nil {
		return nil, fmt.Errorf("reading Experiment %s: %w", name, err)
	}
	f := &family{}
	f.read(ctx, c, &e)
	tree := f.experiment(&e.Experiment)
	tree.Unread = f.unread
	return &tree, nil
}

// SummarizeExperiment is what can be told of an Experiment from that one object.
func SummarizeExperiment(e *v1alpha1.Experiment) Experiment {
	return Experiment{
		Namespace: e.Namespace, Name: e.Name, Created: e.CreationTimestamp,
		Phase: cmp.Or(e.Status.Phase, v1alpha1.AnalysisPhasePending), Message: e.Status.Message,
		Duration: e.Spec.Duration, AvailableAt: e.Status.AvailableAt,
	}
}

// A family is the objects below some owners, each kind from one list.
type family struct {
	sets   []*appsv1.ReplicaSet
	pods   []*corev1.Pod
	runs   []*lenient.AnalysisRun
	unread []string
}

func (f *family) read(ctx context.Context, c client.Reader, owners ...metav1.Object) {
	namespace := client.InNamespace(owners[0].GetNamespace())
	sets, err := list[*appsv1.ReplicaSet](ctx, c, &appsv1.ReplicaSetList{}, namespace, client.HasLabels{v1alpha1.LabelPodTemplateHash})
	f.note("ReplicaSets", err)
	for _, owner := range owners {
		f.sets = append(f.sets, ownedBy(owner, sets)...)
	}
	if f.pods, err = Pods(ctx, c, f.sets...); err != nil {
		f.unread = append(f.unread, err.Error())
	}
	f.runs, err = list[*lenient.AnalysisRun](ctx, c, &lenient.AnalysisRunList{}, namespace)
	f.note("AnalysisRuns", err)
}

func (f *family) note(kinds string, err error) {
	if err != nil {
		f.unread = append(f.unread, fmt.Sprintf("listing %s: %v", kinds, err))
	}
}

func (f *family) experiment(e *v1alpha1.Experiment) Experiment {
	tree := SummarizeExperiment(e)
	for _, rs := range ownedBy(e, f.sets) {
		tree.ReplicaSets = append(tree.ReplicaSets, f.replicaSet(rs))
	}
	for _, run := range ownedBy(e, f.runs) {
		tree.Runs = append(tree.Runs, DescribeRun(&run.AnalysisRun))
	}
	return tree
}

func (f *family) replicaSet(rs *appsv1.ReplicaSet) ReplicaSet {
	pods := ownedBy(rs, f.pods)
	tree := ReplicaSet{
		Name: rs.Name, Hash: rs.Labels[v1alpha1.LabelPodTemplateHash], Created: rs.CreationTimestamp,
		Replicas: ptr.Deref(rs.Spec.Replicas, 1), Available: rs.Status.AvailableReplicas,
		Failure: creationFailure(rs), Trouble: podstate.Worst(pods),
	}
	switch {
	case tree.Failure != "":
		tree.Status = "Degraded"
	case tree.Replicas == 0:
		tree.Status = "ScaledDown"
	case tree.Available < tree.Replicas:
		tree.Status = "Progressing"
	default:
		tree.Status = "Healthy"
	}
	if at, err := time.Parse(time.RFC3339, rs.Annotations[v1alpha1.AnnotationScaleDownDeadline]); err == nil {
		tree.ScaleDownAt = &metav1.Time{Time: at}
	}
	for _, c := range slices.Concat(rs.Spec.Template.Spec.Containers, rs.Spec.Template.Spec.InitContainers) {
		if !slices.Contains(tree.Images, c.Image) {
			tree.Images = append(tree.Images, c.Image)
		}
	}
	for _, pod := range pods {
		tree.Pods = append(tree.Pods, Pod{Name: pod.Name, Created: pod.CreationTimestamp, Summary: podstate.Summarize(pod), Trouble: podstate.Diagnose(pod).Cause})
	}
	return tree
}

func creationFailure(rs *appsv1.ReplicaSet) string {
	for _, c := range rs.Status.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue {
			return c.Message
		}
	}
	return ""
}

func roles(r *v1alpha1.Rollout, hash string) []string {
	var held []string
	add := func(role string, holds bool) {
		if holds {
			held = append(held, role)
		}
	}
	status, canary := &r.Status, r.Spec.Strategy.Canary
	stable, newer := hash == status.StableRS, hash == status.CurrentPodHash && hash != status.StableRS
	add("stable", stable)
	add("canary", canary != nil && newer)
	add("active", hash == status.BlueGreen.ActiveSelector)
	add("preview", canary == nil && newer && hash != status.BlueGreen.ActiveSelector)
	if canary != nil && canary.PingPong != nil && (stable || newer) {
		ping := stable == (status.Canary.StablePingPong == v1alpha1.Ping)
		add("ping", ping)
		add("pong", !ping)
	}
	return held
}
