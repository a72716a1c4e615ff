package kube

import (
	"context"
	"maps"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/terse"
)

// Server reads from and writes to the API server, with no cache.
type Server struct {
	Reader
	Terse *terse.Client
	// Policy is a client of policy/v1, for evictions.
	Policy rest.Interface
	// Wrote is told of each patch that made a new version, and when it was begun.
	Wrote func(kind schema.GroupKind, began time.Time, version string)
}

// Version implements [cluster.Versioner].
func (s Server) Version(ctx context.Context, key cluster.Key) (string, error) {
	receipt, err := s.send(ctx, key, s.Terse.Get)
	if missing(err) {
		return "", nil
	}
	return receipt.ResourceVersion, err
}

// Create implements [cluster.Writer].
func (s Server) Create(ctx context.Context, kind schema.GroupKind, obj cluster.Object) (cluster.Object, error) {
	stored := shallowCopy(obj) // Encoding sets an object's kind for a moment.
	receipt, err := s.send(ctx, cluster.KeyOf(kind, obj), func(ctx context.Context, ref terse.Ref) (terse.Receipt, error) {
		return s.Terse.Create(ctx, ref, stored)
	})
	receipt.Stamp(stored)
	return stored, err
}

// Patch implements [cluster.Writer].
func (s Server) Patch(ctx context.Context, kind schema.GroupKind, seen, want cluster.Object) (cluster.Object, error) {
	if run, ok := seen.(*lenient.AnalysisRun); ok && run.Status.Phase != "" {
		return s.markRun(ctx, run, want)
	}
	stored, err := s.patch(ctx, kind, seen, want)
	if pod, ok := want.(*corev1.Pod); ok && apierrors.IsForbidden(err) {
		// A role that was written for Argo Rollouts may allow only an update.
		// Pods are read live and whole, so that loses nothing.
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		updated := pod.DeepCopy()
		if err := s.Client.Update(ctx, updated); !apierrors.IsForbidden(err) {
			return updated, err // A pod that has changed or gone is no refusal.
		}
	}
	return stored, err
}

// PatchStatus implements [cluster.Writer].
func (s Server) PatchStatus(ctx context.Context, kind schema.GroupKind, seen, want cluster.Object) (cluster.Object, error) {
	return s.patch(ctx, kind, seen, want, "status")
}

// patch sends only the difference, so fields that our types lack, or that the
// caches drop, stay as they are.
func (s Server) patch(ctx context.Context, kind schema.GroupKind, seen, want cluster.Object, subresource ...string) (cluster.Object, error) {
	data, err := difference(seen, want)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	receipt, err := s.send(ctx, cluster.KeyOf(kind, seen), func(ctx context.Context, ref terse.Ref) (terse.Receipt, error) {
		return s.Terse.Patch(ctx, ref, types.MergePatchType, data, subresource...)
	})
	if err == nil && receipt.ResourceVersion != seen.GetResourceVersion() {
		s.Wrote(kind, began, receipt.ResourceVersion)
	}
	stored := shallowCopy(want)
	receipt.Stamp(stored)
	return stored, err
}

func (s Server) send(ctx context.Context, key cluster.Key, request func(context.Context, terse.Ref) (terse.Receipt, error)) (terse.Receipt, error) {
	kind, err := versioned(s.Client, key.Kind)
	if err != nil {
		return terse.Receipt{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request(ctx, terse.Ref{Kind: kind, Namespace: key.Namespace, Name: key.Name})
}

// shallowCopy returns an object whose version may be set. It shares all else
// with obj, which may share it with a cache.
func shallowCopy(obj cluster.Object) cluster.Object {
	if u, ok := obj.(*unstructured.Unstructured); ok {
		content := maps.Clone(u.Object)
		if metadata, ok := content["metadata"].(map[string]any); ok {
			content["metadata"] = maps.Clone(metadata)
		}
		return &unstructured.Unstructured{Object: content}
	}
	copied := reflect.New(reflect.TypeOf(obj).Elem())
	copied.Elem().Set(reflect.ValueOf(obj).Elem())
	return copied.Interface().(cluster.Object)
}

// Delete implements [cluster.Writer].
func (s Server) Delete(ctx context.Context, _ schema.GroupKind, seen cluster.Object) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.Client.Delete(ctx, seen, client.Preconditions{ResourceVersion: ptr.To(seen.GetResourceVersion())},
		client.PropagationPolicy(metav1.DeletePropagationBackground))
}

// Evict implements [cluster.Writer].
func (s Server) Evict(ctx context.Context, pod cluster.Object) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.GetNamespace(), Name: pod.GetName()},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.GetUID()))},
	}
	// A disruption budget may answer "retry in ten seconds", which the client
	// would sit out with the Rollout's worker.
	return s.Policy.Post().AbsPath("/api/v1").Namespace(pod.GetNamespace()).Resource("pods").Name(pod.GetName()).
		SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
}
