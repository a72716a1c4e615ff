package observe

import (
	"hash/maphash"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/podtemplate"
)

// A digest is what follows from a spec alone. Hashing and validating cost more
// than all the rest of a pass, and most passes see the same spec.
type digest struct {
	known               bool
	generation          int64
	labels, annotations uint64
	workload            workload

	invalid     string
	badReplicas bool
	selector    labels.Selector
	steps       string
	// revision is the hash of the ReplicaSet that was found to hold the template.
	revision string
}

// refresh reports whether the spec has changed. rollout is stored, with its
// workload filled in.
func (d *digest) refresh(stored *lenient.Rollout, rollout *v1alpha1.Rollout, w workload) bool {
	labelled, annotated := fingerprint(stored.Labels), fingerprint(stored.Annotations)
	if d.known && d.generation == stored.Generation && d.workload == w && d.labels == labelled && d.annotations == annotated {
		return false
	}
	*d = digest{known: true, generation: stored.Generation, labels: labelled, annotations: annotated, workload: w}

	if d.invalid = first(stored.Errors, stored.ValidateWorkloadRef()); d.invalid == "" {
		d.invalid = w.problem
	}
	if d.invalid == "" {
		d.invalid = first(rollout.Validate())
	}
	d.badReplicas = stored.Spec.Replicas != nil && *stored.Spec.Replicas < 0 ||
		slices.ContainsFunc(stored.Errors, func(e *field.Error) bool { return e.Field == "spec.replicas" })

	if selector, err := metav1.LabelSelectorAsSelector(rollout.Spec.Selector); err == nil && rollout.Spec.Selector != nil && !selector.Empty() {
		d.selector = selector
	}
	return true
}

var seed = maphash.MakeSeed()

// fingerprint stands for a map, which would take more memory than its packed Rollout.
func fingerprint(m map[string]string) (sum uint64) {
	for key, value := range m {
		sum += maphash.Comparable(seed, [...]string{key, value})
	}
	return sum
}

// stepHash keeps any spelling that Argo Rollouts may have stored, since it
// would take a new one for an edit and restart the update.
func (d *digest) stepHash(rollout *v1alpha1.Rollout) string {
	stored := rollout.Status.CurrentStepHash
	switch {
	case rollout.Spec.Strategy.Canary == nil:
		return ""
	case stored != "" && stored == d.steps:
	case podtemplate.StepHashMatches(stored, rollout.Spec.Steps()):
		d.steps = stored
	default:
		d.steps = podtemplate.StepHash(rollout.Spec.Steps())
	}
	return d.steps
}
