package operate

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// TerminateRun ends an AnalysisRun early.
func TerminateRun(ctx context.Context, c client.Client, name types.NamespacedName) (Result, error) {
	return edit(ctx, c, "terminate", v1alpha1.KindAnalysisRun, name, func(run *lenient.AnalysisRun) (Result, error) {
		return terminate(ctx, c, run, run.Status.Phase, run.Spec.Terminate)
	})
}

// TerminateExperiment ends an Experiment early.
func TerminateExperiment(ctx context.Context, c client.Client, name types.NamespacedName) (Result, error) {
	return edit(ctx, c, "terminate", v1alpha1.KindExperiment, name, func(e *lenient.Experiment) (Result, error) {
		return terminate(ctx, c, e, e.Status.Phase, e.Spec.Terminate)
	})
}

// terminate leaves alone what has ended: a pass that is marked as terminated is
// no evidence any more.
func terminate(ctx context.Context, c client.Client, obj client.Object, phase v1alpha1.AnalysisPhase, terminated bool) (Result, error) {
	switch {
	case terminated:
		return Result{Message: "unchanged: it is already terminated"}, nil
	case phase.Completed():
		return Result{Message: "unchanged: it has already ended " + string(phase)}, nil
	}
	return Result{Changed: true, Message: "terminated"}, merge(ctx, c, obj, "spec", fields{"terminate": true})
}

// RetryExperiment runs an Experiment again, also one that was terminated.
func RetryExperiment(ctx context.Context, c client.Client, name types.NamespacedName) (Result, error) {
	return edit(ctx, c, "retry", v1alpha1.KindExperiment, name, func(e *lenient.Experiment) (Result, error) {
		if e.DeletionTimestamp != nil {
			return Result{}, errDeleted
		}
		if err := checkWanted(ctx, c, e); err != nil {
			return Result{}, err
		}
		patch, err := json.Marshal(fields{"metadata": fields{"resourceVersion": e.ResourceVersion}, "spec": fields{"terminate": nil}, "status": nil})
		if err != nil {
			return Result{}, err
		}
		return Result{Changed: true, Message: "retried"}, c.Patch(ctx, e, client.RawPatch(types.MergePatchType, patch))
	})
}

// checkWanted refuses the Experiment of a step that its Rollout has left, since
// the controller would terminate it at once.
func checkWanted(ctx context.Context, c client.Reader, e *lenient.Experiment) error {
	owner := metav1.GetControllerOf(e)
	if owner == nil || owner.Kind != v1alpha1.KindRollout {
		return nil
	}
	var r lenient.Rollout
	if err := c.Get(ctx, client.ObjectKey{Namespace: e.Namespace, Name: owner.Name}, &r); err != nil {
		return fmt.Errorf("reading its Rollout: %w", err)
	}
	if r.Status.Abort || r.Status.Canary.CurrentExperiment != e.Name {
		return refuse("Rollout %s has left the step that it belongs to; retry rollout starts an aborted update again", owner.Name)
	}
	return nil
}

// edit applies a verb to a run or an Experiment, again after each conflict.
func edit[T any, P interface {
	*T
	client.Object
}](ctx context.Context, c client.Reader, verb, kind string, name types.NamespacedName, apply func(P) (Result, error)) (Result, error) {
	var uid types.UID
	var result Result
	err := retry.RetryOnConflict(conflicts, func() (err error) {
		obj := P(new(T))
		if err := c.Get(ctx, name, obj); err != nil {
			return err
		}
		if uid != "" && obj.GetUID() != uid {
			return fmt.Errorf("%w: another has taken its name", ErrMoved)
		}
		uid = obj.GetUID()
		result, err = apply(obj)
		return err
	})
	if err != nil {
		return Result{}, fmt.Errorf("cannot %s %s %s: %w", verb, kind, name, err)
	}
	result.Message = fmt.Sprintf("%s '%s' %s", strings.ToLower(kind), name.Name, result.Message)
	return result, nil
}
