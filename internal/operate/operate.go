// Package operate holds the verbs that people apply to Rollouts, for the command
// line and the dashboard alike.
//
// They set the same fields as Argo Rollouts' plugin, but every patch carries the
// resourceVersion that it was decided on. After a conflict the verb reads again,
// and goes ahead only if the Rollout is still where it was meant for.
//
// A verb succeeds only if what it asks for is so, or is stored for the controller
// to act on. So a repeat succeeds, and one that would have no effect does not.
package operate

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// A Refusal says why a verb cannot bring about what it asks for, as things stand.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

const errDeleted = Refusal("it is being deleted")

// conflicts gives up after about three seconds.
var conflicts = wait.Backoff{Steps: 12, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

// A Result is what a verb did.
type Result struct {
	// Changed is false if what was asked for was so already.
	Changed bool
	// Message says it in one line.
	Message string
	// SkippedGate means that the update goes on without a gate's pass.
	SkippedGate bool
}

func changed(r *lenient.Rollout, what string) Result {
	return Result{Changed: true, Message: fmt.Sprintf("rollout '%s' %s", r.Name, what)}
}

func unchanged(r *lenient.Rollout, why string) Result {
	return Result{Message: fmt.Sprintf("rollout '%s' unchanged: %s", r.Name, why)}
}

// A verb is one operation on a Rollout.
type verb struct {
	name  string
	scope scope
	// inStatus means that it is stored in status, which a new update wipes.
	inStatus bool
	// moves means that it is of no use on a Rollout that is invalid.
	moves bool
	// apply writes on condition of r's resourceVersion. It runs again after a conflict.
	apply func(r *lenient.Rollout) (Result, error)
	// check, if set, sees each reading before apply does, and may refuse it.
	check func(*reading) error
	// advise, if set, may add to the error for a Rollout that has moved on.
	advise func(*reading) string
}

func (v verb) run(ctx context.Context, c client.Client, name types.NamespacedName, seen Seen) (Result, error) {
	result, err := v.attempt(ctx, c, name, seen)
	if err != nil {
		return Result{}, fmt.Errorf("cannot %s Rollout %s: %w", v.name, name, err)
	}
	return result, nil
}

func (v verb) attempt(ctx context.Context, c client.Client, name types.NamespacedName, seen Seen) (result Result, err error) {
	first, err := read(ctx, c, name)
	if err != nil {
		return Result{}, err
	}
	r := first
	// A hash is checked against status, so that has to be up to date too.
	if v.scope != anyRevision || seen.Hash != "" {
		if r, err = v.awaitController(ctx, c, first, seen); err != nil {
			return Result{}, err
		}
	}
	meant := v.scope.of(first.object(), r.object())

	err = retry.RetryOnConflict(conflicts, func() error {
		if r == nil {
			if r, err = read(ctx, c, name); err != nil {
				return err
			}
		}
		latest := r
		r = nil
		if err := v.checkUnmoved(first, latest, seen, meant); err != nil {
			return err
		}
		if err := v.checkPossible(ctx, c, latest, seen); err != nil {
			return err
		}
		result, err = v.apply(latest.Rollout)
		return err
	})
	return result, err
}

// awaitController is more patient with a busy controller if going ahead is no option.
func (v verb) awaitController(ctx context.Context, c client.Reader, r *reading, seen Seen) (_ *reading, err error) {
	for range catchUpRounds {
		if r, err = catchUp(ctx, c, r); err != nil {
			return nil, err
		}
		unseenVerb := v.moves && r.verbPending() && r.checkValid() == nil
		if !unseenVerb && (!v.needsStatus(seen) || r.checkObserved(ctx, c) == nil) {
			break
		}
	}
	return r, nil
}

// needsStatus reports whether the status has to be of the spec's update.
func (v verb) needsStatus(seen Seen) bool { return v.inStatus || seen.Hash != "" }

func (v verb) checkUnmoved(first, latest *reading, seen, meant Seen) error {
	for _, s := range [...]Seen{seen, meant} {
		switch err := s.check(latest.object()); {
		case err != nil && v.advise != nil:
			return fmt.Errorf("%w%s", err, v.advise(latest))
		case err != nil:
			return err
		}
	}
	if latest.UID != first.UID || (v.scope != anyRevision || seen.Hash != "") && !sameUpdate(first, latest) {
		return errEdited
	}
	return nil
}

func (v verb) checkPossible(ctx context.Context, c client.Reader, r *reading, seen Seen) error {
	if r.DeletionTimestamp != nil {
		return errDeleted
	}
	if v.needsStatus(seen) {
		if err := r.checkObserved(ctx, c); err != nil {
			return err
		}
	}
	if v.moves {
		if err := r.checkValid(); err != nil {
			return err
		}
	}
	if v.check != nil {
		return v.check(r)
	}
	return nil
}

// fields are the members of a JSON object in a merge patch. Nil removes one.
type fields map[string]any

// merge patches one top-level member of obj, if obj is still as it was read.
func merge(ctx context.Context, c client.Client, obj client.Object, member string, value fields) error {
	patch, err := mergePatch(obj, member, value)
	if err != nil {
		return err
	}
	return c.Patch(ctx, obj, patch)
}

func mergeStatus(ctx context.Context, c client.Client, r *lenient.Rollout, status fields) error {
	patch, err := mergePatch(r, "status", status)
	if err != nil {
		return err
	}
	if err := c.Status().Patch(ctx, r, patch); !apierrors.IsNotFound(err) {
		return err
	}
	return c.Patch(ctx, r, patch) // An old CRD has no status subresource.
}

func mergePatch(obj client.Object, member string, value fields) (client.Patch, error) {
	data, err := json.Marshal(fields{"metadata": fields{"resourceVersion": obj.GetResourceVersion()}, member: value})
	return client.RawPatch(types.MergePatchType, data), err
}
