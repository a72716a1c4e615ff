package kube

import (
	"context"
	"encoding/json"
	"fmt"

	"gomodules.xyz/jsonpatch/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// Terminate implements [cluster.Writer]. The UID keeps it from a later run of the same name.
func (s Server) Terminate(ctx context.Context, run cluster.Object) (cluster.Object, error) {
	return s.patchRun(ctx, run, types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"terminate":true}}`, run.GetUID()))
}

// markRun changes the labels and annotations of a run that is still in the phase
// in which it was seen.
func (s Server) markRun(ctx context.Context, seen *lenient.AnalysisRun, want cluster.Object) (cluster.Object, error) {
	marks := func(obj cluster.Object) []byte {
		text, _ := json.Marshal(metav1.PartialObjectMetadata{ //nolint:errchkjson // Maps of strings cannot fail.
			ObjectMeta: metav1.ObjectMeta{Labels: obj.GetLabels(), Annotations: obj.GetAnnotations()},
		})
		return text
	}
	changes, err := jsonpatch.CreatePatch(marks(seen), marks(want))
	if err != nil {
		return nil, err
	}
	patch, err := json.Marshal(append([]jsonpatch.Operation{
		jsonpatch.NewOperation("test", "/metadata/uid", seen.UID), jsonpatch.NewOperation("test", "/status/phase", seen.Status.Phase),
	}, changes...))
	if err != nil {
		return nil, err
	}
	stored, err := s.patchRun(ctx, seen, types.JSONPatchType, patch)
	if apierrors.IsInvalid(err) { // That is the answer to a test that fails.
		err = apierrors.NewConflict(v1alpha1.GroupVersion.WithResource("analysisruns").GroupResource(), seen.Name, err)
	}
	return stored, err
}

func (s Server) patchRun(ctx context.Context, run cluster.Object, kind types.PatchType, patch []byte) (cluster.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stored := &lenient.AnalysisRun{}
	stored.Namespace, stored.Name = run.GetNamespace(), run.GetName()
	return stored, s.Client.Patch(ctx, stored, client.RawPatch(kind, patch))
}
