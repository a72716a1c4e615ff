package cluster

import (
	"context"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// A View is the cluster as one pass sees it. It answers the same Get the same
// way, so a write's precondition is the very version that the plan was made
// from, and it notes what was read and written.
type View struct {
	reader Reader
	writer Writer
	watch  func(Key)

	seen    []entry
	watched []Key
	written []Version
	gone    []tombstone
}

// A tombstone is an object that is known to have been deleted.
type tombstone struct {
	key Key
	uid types.UID
}

type entry struct {
	key Key
	obj Object
}

// A Version is an object at one resourceVersion.
type Version struct {
	Key             Key
	ResourceVersion string
}

// views spares most passes the making of their lists.
var views = sync.Pool{New: func() any { return new(View) }}

// NewView starts a view. It calls watch with each key before it reads it.
func NewView(r Reader, w Writer, watch func(Key)) *View {
	v := views.Get().(*View)
	v.reader, v.writer, v.watch = r, w, watch
	return v
}

// Recycle gives a view's memory to a later one. Neither it nor what Watched
// returned may be used afterwards.
func (v *View) Recycle() {
	clear(v.seen)
	clear(v.watched)
	*v = View{seen: v.seen[:0], watched: v.watched[:0]}
	views.Put(v)
}

// Get implements [Reader].
func (v *View) Get(ctx context.Context, key Key) (Object, error) {
	if i := v.index(key); i >= 0 {
		return v.seen[i].obj, nil
	}
	v.depend(key)
	obj, err := v.reader.Get(ctx, key)
	if err != nil {
		return nil, &RequestError{Verb: "get", Key: key, Err: err}
	}
	v.seen = append(v.seen, entry{key, obj})
	return obj, nil
}

// List implements [Reader].
func (v *View) List(ctx context.Context, q Query) ([]Object, error) {
	all := Key{Kind: q.Kind, Namespace: q.Namespace}
	switch {
	case q.Target != "":
		v.depend(targetKey(q.Kind, q.Namespace, q.Target))
	case q.Owner == "": // An owner is woken by its children anyway.
		v.depend(all)
	}
	objs, err := v.reader.List(ctx, q)
	if err != nil {
		return nil, &RequestError{Verb: "list", Key: all, Err: err}
	}
	if q.Kind == Pod { // Pods are many, are never cached, and are listed once.
		return objs, nil
	}
	for i, obj := range objs {
		key := KeyOf(q.Kind, obj)
		if j := v.index(key); j >= 0 && v.seen[j].obj != nil {
			objs[i] = v.seen[j].obj
			continue
		}
		v.put(key, obj)
	}
	return objs, nil
}

// Create implements [Writer].
func (v *View) Create(ctx context.Context, kind schema.GroupKind, obj Object) (Object, error) {
	stored, err := v.writer.Create(ctx, kind, obj)
	return v.wrote(RequestError{Verb: "create", Key: KeyOf(kind, obj), Err: err}, stored)
}

// Patch implements [Writer].
func (v *View) Patch(ctx context.Context, kind schema.GroupKind, seen, want Object) (Object, error) {
	stored, err := v.writer.Patch(ctx, kind, seen, want)
	if apierrors.IsNotFound(err) {
		v.bury(KeyOf(kind, seen), seen)
	}
	return v.wrote(RequestError{Verb: "patch", Key: KeyOf(kind, seen), Err: err}, stored)
}

// PatchStatus implements [Writer].
func (v *View) PatchStatus(ctx context.Context, kind schema.GroupKind, seen, want Object) (Object, error) {
	stored, err := v.writer.PatchStatus(ctx, kind, seen, want)
	return v.wrote(RequestError{Verb: "patch", Key: KeyOf(kind, seen), Subresource: "status", Err: err}, stored)
}

// Delete implements [Writer].
func (v *View) Delete(ctx context.Context, kind schema.GroupKind, seen Object) error {
	err := v.writer.Delete(ctx, kind, seen)
	if err == nil || apierrors.IsNotFound(err) {
		v.bury(KeyOf(kind, seen), seen)
	}
	if err != nil {
		return &RequestError{Verb: "delete", Key: KeyOf(kind, seen), Err: err}
	}
	return nil
}

// Terminate implements [Writer].
func (v *View) Terminate(ctx context.Context, run Object) (Object, error) {
	stored, err := v.writer.Terminate(ctx, run)
	return v.wrote(RequestError{Verb: "patch", Key: KeyOf(AnalysisRun, run), Err: err}, stored)
}

// Evict implements [Writer].
func (v *View) Evict(ctx context.Context, pod Object) error {
	if err := v.writer.Evict(ctx, pod); err != nil {
		return &RequestError{Verb: "create", Key: KeyOf(Pod, pod), Subresource: "eviction", Err: err}
	}
	return nil
}

// Watched returns the keys that were passed to watch.
func (v *View) Watched() []Key { return v.watched }

// Written returns what the view's writes left in the cluster.
func (v *View) Written() []Version { return v.written }

// Versions returns what the view holds of those keys that name an object.
func (v *View) Versions(keys []Key) []Version {
	var versions []Version
	for _, key := range keys {
		if i := v.index(key); i >= 0 && v.seen[i].obj != nil {
			versions = append(versions, Version{key, v.seen[i].obj.GetResourceVersion()})
		}
	}
	return versions
}

// Confirm reports whether live still holds what the view holds for each key.
func (v *View) Confirm(ctx context.Context, live Reader, keys []Key) (bool, error) {
	for _, key := range keys {
		i := v.index(key)
		if i < 0 {
			continue
		}
		now, err := VersionOf(ctx, live, key)
		if err != nil {
			return false, &RequestError{Verb: "get", Key: key, Err: err}
		}
		if now != resourceVersion(v.seen[i].obj) {
			if now == "" {
				v.bury(key, v.seen[i].obj)
			}
			return false, nil
		}
	}
	return true, nil
}

func resourceVersion(obj Object) string {
	if obj == nil {
		return ""
	}
	return obj.GetResourceVersion()
}

func (v *View) wrote(request RequestError, stored Object) (Object, error) {
	if request.Err != nil {
		failed := request
		return nil, &failed
	}
	if request.Key.Kind != Pod {
		v.put(request.Key, stored)
		v.written = append(v.written, Version{request.Key, stored.GetResourceVersion()})
	}
	return stored, nil
}

func (v *View) bury(key Key, obj Object) {
	if key.Kind != Pod {
		v.gone = append(v.gone, tombstone{key, obj.GetUID()})
	}
}

func (v *View) depend(key Key) {
	if !slices.Contains(v.watched, key) {
		v.watch(key)
		v.watched = append(v.watched, key)
	}
}

func (v *View) put(key Key, obj Object) {
	if i := v.index(key); i >= 0 {
		v.seen[i].obj = obj
		return
	}
	v.seen = append(v.seen, entry{key, obj})
}

func (v *View) index(key Key) int {
	for i := range v.seen {
		if v.seen[i].key.Name == key.Name && v.seen[i].key == key {
			return i
		}
	}
	return -1
}
