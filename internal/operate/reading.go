package operate

import (
	"context"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/inspect"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/outcome"
	"github.com/sluice-rollouts/sluice/internal/podtemplate"
)

const (
	// catchUpTime is how long a verb lets the controller take in what came before it.
	catchUpTime     = 3 * time.Second
	catchUpInterval = 100 * time.Millisecond
	// catchUpRounds is how many times it does so, if it could only fail otherwise.
	catchUpRounds = 5
)

const errUnobserved = Refusal("the controller has yet to take in its template and steps, and would drop this when it does; see sluice why")

// A reading is a Rollout at one moment, with its workload.
type reading struct {
	*lenient.Rollout
	// workload is nil if there is none, or if it could not be read.
	workload *inspect.Workload
}

func read(ctx context.Context, c client.Reader, name types.NamespacedName) (*reading, error) {
	r := &reading{Rollout: &lenient.Rollout{}}
	if err := c.Get(ctx, name, r.Rollout); err != nil {
		return nil, err
	}
	// Whoever may abort a Rollout need not be able to read its Deployment.
	r.workload, _ = inspect.ReadWorkload(ctx, c, r.object())
	return r, nil
}

func (r *reading) object() *v1alpha1.Rollout { return &r.Rollout.Rollout }

// sameUpdate sees an edit that the status does not show yet.
func sameUpdate(a, b *reading) bool {
	x, y := a.object(), b.object()
	if a.workload != nil && b.workload != nil {
		x, y = a.workload.Resolve(x), b.workload.Resolve(y)
	}
	return equality.Semantic.DeepEqual(x.Spec.Template, y.Spec.Template) && equality.Semantic.DeepEqual(x.Spec.Steps(), y.Spec.Steps())
}

func updating(r *v1alpha1.Rollout) bool { return r.Status.CurrentPodHash != r.Status.StableRS }

// stale reports whether the status is of an earlier spec or workload. An old CRD
// has a hash for the generation, which tells nothing.
func (r *reading) stale() bool {
	observed, err := strconv.ParseInt(r.Status.ObservedGeneration, 10, 64)
	return r.Status.ObservedGeneration == "" || err == nil && (observed < r.Generation || r.workload.Unobserved(r.object()))
}

// verbPending reports whether the controller has yet to act on an abort, or on
// what undoes one.
func (r *reading) verbPending() bool {
	return updating(r.object()) && outcome.IsAborted(&r.Status) != (r.Status.AbortedAt != nil)
}

// catchUp waits a moment for a status that describes the spec and the workload.
// The controller clears verbs when an update begins, so "set image" and then
// "promote --full" would otherwise lose the promotion. A retry would likewise
// only take back an abort that has just been asked for.
func catchUp(ctx context.Context, c client.Reader, r *reading) (_ *reading, err error) {
	for deadline := time.Now().Add(catchUpTime); (r.stale() || r.verbPending()) && time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(catchUpInterval):
		}
		if r, err = read(ctx, c, client.ObjectKeyFromObject(r)); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// checkObserved refuses a status that is of another update than the spec's. One
// that has only missed a scale will do: an abort must not wait for a controller
// that is restarting while an autoscaler writes.
func (r *reading) checkObserved(ctx context.Context, c client.Reader) error {
	if !r.stale() {
		return nil
	}
	status := &r.Status
	if status.CurrentPodHash == "" || status.CurrentStepHash != "" && !podtemplate.StepHashMatches(status.CurrentStepHash, r.Spec.Steps()) {
		return errUnobserved
	}
	if r.Spec.WorkloadRef != nil && r.workload == nil {
		return nil // The Rollout's own edit cannot have been of the template.
	}
	template := &r.workload.Resolve(r.object()).Spec.Template
	if podtemplate.Hash(template, status.CollisionCount) == status.CurrentPodHash {
		return nil
	}
	sets, _ := inspect.ReplicaSets(ctx, c, r.object()) // Without them, nothing shows the template to be the same.
	if !slices.ContainsFunc(sets, func(rs *appsv1.ReplicaSet) bool {
		return rs.Labels[v1alpha1.LabelPodTemplateHash] == status.CurrentPodHash && podtemplate.Matches(template, rs)
	}) {
		return errUnobserved
	}
	return nil
}

// checkValid refuses a Rollout that the controller holds still. A stale status
// may be of a mistake that has been put right.
func (r *reading) checkValid() error {
	if c := r.Status.Condition(v1alpha1.ConditionInvalidSpec); c != nil && !r.stale() {
		return refuse("nothing moves until its spec is put right: %s", c.Message)
	}
	return nil
}
