// Package packed is an informer that keeps its idle objects as compressed bytes.
//
// Nearly all that the controller caches is at rest. Packed, an object takes a
// fifth of the memory, and has nothing in it for the garbage collector to follow.
// Readers and handlers get whole objects, equal to those that arrived.
package packed

import (
	"reflect"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
)

// An Item is one version of an object, as an [Informer] holds it.
type Item struct {
	shelf        *shelf
	key, version string
	inOrder      bool
	// serial is greater for an item that arrived later.
	serial uint64

	// It has either form, or both.
	mu     sync.Mutex
	whole  runtime.Object
	parcel parcel
}

// Key is the object's namespace and name, as in an informer's store.
func (i *Item) Key() string { return i.key }

// Version is the object's resourceVersion.
func (i *Item) Version() string { return i.version }

// InOrder reports whether every change to the kind before this one was handed
// over before it. That does not hold for the objects of a listing.
func (i *Item) InOrder() bool { return i.inOrder }

// GetObjectMeta gives an informer all that it needs to know.
func (i *Item) GetObjectMeta() metav1.Object { return identity{&blank, i} }

// An identity is metadata with only a name and a version, and is never written.
// Informers ask for it so often that a whole ObjectMeta would be much garbage.
type identity struct {
	*metav1.ObjectMeta
	item *Item
}

var blank metav1.ObjectMeta

func (d identity) GetNamespace() string       { return d.name().Namespace }
func (d identity) GetName() string            { return d.name().Name }
func (d identity) GetResourceVersion() string { return d.item.version }

func (d identity) name() toolscache.ObjectName {
	if namespace, name, namespaced := strings.Cut(d.item.key, "/"); namespaced {
		return toolscache.NewObjectName(namespace, name)
	}
	return toolscache.NewObjectName("", d.item.key)
}

// GetObjectKind implements [runtime.Object].
func (i *Item) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements [runtime.Object]. What an Item stands for never changes.
func (i *Item) DeepCopyObject() runtime.Object { return i }

// Use returns the object that an item stands for, and keeps it whole for the
// next second or so. Anything but an Item stands for itself.
func Use(item any) any {
	if i, ok := item.(*Item); ok {
		return i.shelf.use(i)
	}
	return item
}

// Peek is Use for an object that is not likely to be needed again soon. It opens
// a tombstone's object too.
func Peek(item any) any {
	switch i := item.(type) {
	case *Item:
		return i.open(false)
	case toolscache.DeletedFinalStateUnknown:
		i.Obj = Peek(i.Obj)
		return i
	default:
		return item
	}
}

func (i *Item) open(keep bool) runtime.Object {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.whole != nil {
		return i.whole
	}
	v := reflect.New(i.shelf.kind)
	i.parcel.unpack(v.Elem())
	obj := v.Interface().(runtime.Object)
	if keep {
		i.whole = obj
	}
	return obj
}

func (i *Item) close() {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.parcel.data == nil {
		i.parcel = pack(reflect.ValueOf(i.whole).Elem())
	}
	i.whole = nil
}
