package cluster

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Watchers knows which Rollouts to wake when an object changes: those that read
// it, or looked for it, in their last pass. Nothing has to declare what it
// depends on, so nothing can forget to. The zero value is ready to use.
type Watchers struct {
	// Root is the kind that is woken, if that is not Rollout.
	Root schema.GroupKind

	mu      sync.Mutex
	readers readers
	byName  map[types.NamespacedName]*watcher
}

type watcher struct {
	name  types.NamespacedName
	reads []fingerprint
}

// A fingerprint stands for a Key in an eighth of the memory, with no pointer for
// the collector to follow. Keys that share one only cause a needless pass.
type fingerprint struct{ kind, name uint32 }

var seed = maphash.MakeSeed()

func fingerprintOf(key Key) fingerprint {
	return fingerprint{uint32(maphash.Comparable(seed, key.Kind)), uint32(maphash.Comparable(seed, key.NamespacedName()))}
}

// Add wakes rollout on changes to key. Call it before reading, or a change
// between the read and the call is lost.
func (w *Watchers) Add(rollout types.NamespacedName, key Key) {
	read := fingerprintOf(key)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byName == nil {
		w.byName = map[types.NamespacedName]*watcher{}
	}
	reader := w.byName[rollout]
	if reader == nil {
		reader = &watcher{name: rollout}
		w.byName[rollout] = reader
	}
	if !slices.Contains(reader.reads, read) {
		reader.reads = append(reader.reads, read)
		w.readers.add(read, reader)
	}
}

// Keep forgets all of rollout's keys but those given.
func (w *Watchers) Keep(rollout types.NamespacedName, keys []Key) {
	kept := make([]fingerprint, 0, 32) // Few enough to stay on the stack.
	for _, key := range keys {
		kept = append(kept, fingerprintOf(key))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	reader := w.byName[rollout]
	if reader == nil {
		return
	}
	reader.reads = slices.DeleteFunc(reader.reads, func(read fingerprint) bool {
		if slices.Contains(kept, read) {
			return false
		}
		w.readers.remove(read, reader)
		return true
	})
	if len(reader.reads) == 0 {
		delete(w.byName, rollout)
	}
}

// Of returns the Rollouts that a change to an object concerns: itself, its owner
// and its readers. Any of its versions may be nil.
func (w *Watchers) Of(kind schema.GroupKind, versions ...Object) []types.NamespacedName {
	var woken []types.NamespacedName
	for _, obj := range versions {
		if obj != nil {
			woken = w.appendConcerned(woken, kind, obj)
		}
	}
	slices.SortFunc(woken, func(a, b types.NamespacedName) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return slices.Compact(woken)
}

func (w *Watchers) appendConcerned(woken []types.NamespacedName, kind schema.GroupKind, obj Object) []types.NamespacedName {
	key := KeyOf(kind, obj)
	root := cmp.Or(w.Root, Rollout)
	if kind == root {
		woken = append(woken, key.NamespacedName())
	}
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil && owner.Kind == root.Kind {
		woken = append(woken, types.NamespacedName{Namespace: key.Namespace, Name: owner.Name})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	woken = w.appendReaders(woken, fingerprintOf(key))
	if target := ScaleTarget(obj); target != "" {
		woken = w.appendReaders(woken, fingerprintOf(targetKey(kind, key.Namespace, target)))
	}
	return w.appendReaders(woken, fingerprintOf(Key{Kind: kind, Namespace: key.Namespace}))
}

// OfKind returns the Rollouts that read any object of a kind.
func (w *Watchers) OfKind(kind schema.GroupKind) []types.NamespacedName {
	wanted := fingerprintOf(Key{Kind: kind}).kind
	w.mu.Lock()
	defer w.mu.Unlock()
	var woken []types.NamespacedName
	for name, reader := range w.byName {
		if slices.ContainsFunc(reader.reads, func(read fingerprint) bool { return read.kind == wanted }) {
			woken = append(woken, name)
		}
	}
	return woken
}

func (w *Watchers) appendReaders(names []types.NamespacedName, read fingerprint) []types.NamespacedName {
	for reader := range w.readers.of(read) {
		names = append(names, reader.name)
	}
	return names
}
