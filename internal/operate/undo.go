package operate

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/inspect"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/outcome"
	"github.com/sluice-rollouts/sluice/internal/podtemplate"
)

// Undo puts back the pod template of a revision. Revision 0 is the latest other
// one that may have been stable.
func Undo(ctx context.Context, c client.Client, name types.NamespacedName, seen Seen, revision int64) (Result, error) {
	return verb{name: "undo", scope: oneRevision, apply: func(r *lenient.Rollout) (Result, error) {
		h, err := holderOf(ctx, c, r)
		if err != nil {
			return Result{}, err
		}
		all := revisions{status: &r.Status}
		if all.sets, err = inspect.ReplicaSets(ctx, c, &r.Rollout); err != nil {
			return Result{}, err
		}
		var template corev1.PodTemplateSpec
		if len(r.Errors) == 0 && runtime.DefaultUnstructuredConverter.FromUnstructured(h.template(), &template) == nil {
			all.present = podtemplate.Current(&template, &r.Status, all.sets)
		}
		rs, passedOver, err := all.pick(revision)
		switch {
		case err != nil:
			return Result{}, err
		case all.present != nil && podtemplate.Equal(&template, rs):
			return unchanged(r, fmt.Sprintf("its template is already that of revision %d%s", inspect.Number(rs), stillAborted(r))), nil
		}
		result := changed(r, "undone to "+all.describe(rs, passedOver)+stillPaused(r))
		return result, h.patch(ctx, c, operation{"add", h.pointer(), podtemplate.Of(rs)})
	}}.run(ctx, c, name, seen)
}

// revisions are what an undo chooses from.
type revisions struct {
	// sets are newest first.
	sets []*appsv1.ReplicaSet
	// present holds the template. There is none if that was never rolled out.
	present *appsv1.ReplicaSet
	status  *v1alpha1.RolloutStatus
}

func (all revisions) pick(revision int64) (_ *appsv1.ReplicaSet, passedOver []*appsv1.ReplicaSet, _ error) {
	if revision != 0 {
		rs, err := all.numbered(revision)
		return rs, nil, err
	}
	for _, rs := range all.sets {
		switch {
		case rs == all.present:
		case outcome.Of(rs, all.sets, all.status).EverStable == outcome.No:
			passedOver = append(passedOver, rs)
		default:
			return rs, passedOver, nil
		}
	}
	if len(passedOver) > 0 {
		return nil, nil, refuse("it has only %s to go back to, which never became stable; to go there all the same, use --to-revision", named(passedOver))
	}
	return nil, nil, refuse("it has no earlier revision")
}

// numbered also knows a revision by a number that it had before, so that an undo
// can be repeated.
func (all revisions) numbered(revision int64) (*appsv1.ReplicaSet, error) {
	var numbers []int64
	for _, rs := range all.sets {
		if slices.Contains(outcome.Numbers(rs), revision) {
			return rs, nil
		}
		numbers = append(numbers, inspect.Number(rs))
	}
	return nil, refuse("it has no revision %d; it has %v", revision, numbers)
}

// describe names the revision that was picked, with any reason to doubt it.
func (all revisions) describe(rs *appsv1.ReplicaSet, passedOver []*appsv1.ReplicaSet) string {
	text := fmt.Sprintf("revision %d", inspect.Number(rs))
	switch record := outcome.Of(rs, all.sets, all.status); {
	case record.EverStable == outcome.No:
		text += " (it never became stable)"
	case record.Result == outcome.Aborted:
		text += " (its last attempt was " + outcome.AbortedFor(record.Reason) + ")"
	case record.EverStable == "":
		text += " (nothing records whether it was ever stable)"
	}
	if len(passedOver) > 0 {
		text += ", passing over " + named(passedOver) + ", which never became stable"
	}
	return text
}

func named(sets []*appsv1.ReplicaSet) string {
	numbers := make([]string, len(sets))
	for i, rs := range sets {
		numbers[i] = strconv.FormatInt(inspect.Number(rs), 10)
	}
	if len(sets) == 1 {
		return "revision " + numbers[0]
	}
	return "revisions " + inspect.Enumerate(numbers)
}
