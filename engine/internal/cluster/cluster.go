// Package cluster is all that the engine knows of Kubernetes: a reader and a
// writer. The API server stands behind them in the controller, and a model in
// the simulator.
package cluster

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// The kinds that the engine reads as Go types: Argo's as their lenient
// wrappers, and the rest as their k8s.io/api types. Any other is unstructured.
var (
	Rollout                 = schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}
	AnalysisRun             = schema.GroupKind{Group: "argoproj.io", Kind: "AnalysisRun"}
	AnalysisTemplate        = schema.GroupKind{Group: "argoproj.io", Kind: "AnalysisTemplate"}
	ClusterAnalysisTemplate = schema.GroupKind{Group: "argoproj.io", Kind: "ClusterAnalysisTemplate"}
	Experiment              = schema.GroupKind{Group: "argoproj.io", Kind: "Experiment"}
	Deployment              = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	ReplicaSet              = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	Pod                     = schema.GroupKind{Kind: "Pod"}
	PodTemplate             = schema.GroupKind{Kind: "PodTemplate"}
	Service                 = schema.GroupKind{Kind: "Service"}

	// WorkloadReplicaSet is a ReplicaSet that a workloadRef names. It is kept
	// apart because the cache of ReplicaSet holds only revisions.
	WorkloadReplicaSet = schema.GroupKind{Group: "workload.apps", Kind: "ReplicaSet"}
)

// An Object is any Kubernetes object. Those that a Reader returns are shared:
// nobody may modify them.
type Object interface {
	metav1.Object
	runtime.Object
}

// A Key names an object. Without a name it stands for every object of its kind
// in the namespace.
type Key struct {
	Kind      schema.GroupKind
	Namespace string
	Name      string
}

// KeyOf returns the key of an object of the given kind.
func KeyOf(kind schema.GroupKind, obj metav1.Object) Key {
	return Key{Kind: kind, Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// NamespacedName drops the kind.
func (k Key) NamespacedName() types.NamespacedName {
	return types.NamespacedName{Namespace: k.Namespace, Name: k.Name}
}

func (k Key) String() string {
	if k.Namespace == "" {
		return k.Kind.Kind + " " + k.Name
	}
	return k.Kind.Kind + " " + k.Namespace + "/" + k.Name
}

// A Query selects objects in one namespace.
type Query struct {
	Kind      schema.GroupKind
	Namespace string
	// Selector, if set, must match an object's labels.
	Selector labels.Selector
	// Owner, if set, leaves out the objects that have a controller with another
	// name. Orphans stay in.
	Owner string
	// Claimant, if set, keeps only the objects which carry that Rollout's mark.
	Claimant string
	// Target, if set, keeps only the autoscalers whose [ScaleTarget] it is.
	Target string
}

// A Reader reads from the caches, or from the API server.
type Reader interface {
	// Get returns nil if there is no such object, or no such kind.
	Get(ctx context.Context, key Key) (Object, error)
	// List returns the matching objects in any order, in a slice of the caller's.
	List(ctx context.Context, q Query) ([]Object, error)
}

// A Versioner is a Reader that can tell a resourceVersion for less than a Get costs.
type Versioner interface {
	// Version is empty if Get would return nil.
	Version(ctx context.Context, key Key) (string, error)
}

// VersionOf returns an object's resourceVersion, or nothing if there is no such object.
func VersionOf(ctx context.Context, r Reader, key Key) (string, error) {
	if versioner, ok := r.(Versioner); ok {
		return versioner.Version(ctx, key)
	}
	obj, err := r.Get(ctx, key)
	return resourceVersion(obj), err
}

// A Writer changes the cluster. It returns the API server's errors, and the
// object at its new version. That may lack what the server has filled in.
type Writer interface {
	Create(ctx context.Context, kind schema.GroupKind, obj Object) (Object, error)
	// Patch sends the difference between seen and want, on condition that the
	// object is still at seen's resourceVersion.
	//
	// Of an AnalysisRun that has begun it changes only labels and annotations, and
	// asks only that its phase be the same: it may change faster than we can write.
	Patch(ctx context.Context, kind schema.GroupKind, seen, want Object) (Object, error)
	// PatchStatus is Patch for a status subresource.
	PatchStatus(ctx context.Context, kind schema.GroupKind, seen, want Object) (Object, error)
	// Delete removes the object if it is still at seen's resourceVersion.
	Delete(ctx context.Context, kind schema.GroupKind, seen Object) error
	// Terminate sets an AnalysisRun's spec.terminate, whatever its version. A run
	// may change more often than we can read and write, and nothing unsets that.
	Terminate(ctx context.Context, run Object) (Object, error)
	// Evict removes a pod, if its disruption budgets allow.
	Evict(ctx context.Context, pod Object) error
}

// Get reads an object as the Go type of its kind. It returns nil if there is none.
func Get[T Object](ctx context.Context, r Reader, key Key) (T, error) {
	var none T
	obj, err := r.Get(ctx, key)
	if err != nil || obj == nil {
		return none, err
	}
	return as[T](obj)
}

// List reads objects as the Go type of their kind.
func List[T Object](ctx context.Context, r Reader, q Query) ([]T, error) {
	objs, err := r.List(ctx, q)
	if err != nil {
		return nil, err
	}
	typed := make([]T, len(objs))
	for i, obj := range objs {
		if typed[i], err = as[T](obj); err != nil {
			return nil, err
		}
	}
	return typed, nil
}

func as[T Object](obj Object) (T, error) {
	typed, ok := obj.(T)
	if !ok {
		return typed, fmt.Errorf("%s/%s is a %T, not a %T", obj.GetNamespace(), obj.GetName(), obj, typed)
	}
	return typed, nil
}
