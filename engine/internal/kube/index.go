package kube

import (
	"slices"
	"sync"

	toolscache "k8s.io/client-go/tools/cache"

	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/internal/packed"
)

// An index finds an informer's items by name and by group. client-go's own
// takes a map for each group, which is more than a packed object does.
type index struct {
	// groupsOf returns the groups that an object is in.
	groupsOf func(cluster.Object) []string

	mu     sync.RWMutex
	items  map[string]any
	groups map[string][]string
}

func newIndex(groupsOf func(cluster.Object) []string) *index {
	return &index{groupsOf: groupsOf, items: map[string]any{}, groups: map[string][]string{}}
}

// A group's name is how its objects are related, and to what in their namespace.
const (
	byNamespace = "n"
	byOwner     = "o"
	byClaimant  = "c"
	byTarget    = "t"
)

func group(by, namespace, name string) string { return by + namespace + "/" + name }

// put stores the item that stands for obj. It returns the object that it replaces.
// Calls of put and remove for one key must not overlap.
func (x *index) put(item any, obj cluster.Object) cluster.Object {
	var key string
	if i, ok := item.(*packed.Item); ok {
		key = i.Key() // One copy will do.
	} else {
		key = toolscache.MetaObjectToName(obj).String()
	}
	return x.set(key, item, x.groupsOf(obj))
}

func (x *index) remove(obj cluster.Object) {
	x.set(toolscache.MetaObjectToName(obj).String(), nil, nil)
}

func (x *index) set(key string, item any, groups []string) cluster.Object {
	var were []string
	before := objectIn(packed.Peek(x.item(key)))
	if before != nil {
		were = x.groupsOf(before)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.items[key] = item; item == nil {
		delete(x.items, key)
	}
	for _, g := range were {
		if slices.Contains(groups, g) {
			continue
		}
		if x.groups[g] = slices.DeleteFunc(x.groups[g], func(member string) bool { return member == key }); len(x.groups[g]) == 0 {
			delete(x.groups, g)
		}
	}
	for i, g := range groups {
		if !slices.Contains(were, g) && !slices.Contains(groups[:i], g) {
			x.groups[g] = append(x.groups[g], key)
		}
	}
	return before
}

func (x *index) item(key string) any {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.items[key]
}

func (x *index) get(namespace, name string) cluster.Object {
	return objectIn(packed.Use(x.item(toolscache.NewObjectName(namespace, name).String())))
}

// in returns the objects of some groups, as they were at one moment.
func (x *index) in(groups ...string) []cluster.Object { return x.open(packed.Use, groups) }

// peek is in, for objects that are not likely to be needed again soon.
func (x *index) peek(groups ...string) []cluster.Object { return x.open(packed.Peek, groups) }

func (x *index) open(unpack func(any) any, groups []string) []cluster.Object {
	var items []any
	x.mu.RLock()
	for _, g := range groups {
		for _, key := range x.groups[g] {
			items = append(items, x.items[key])
		}
	}
	x.mu.RUnlock()
	objs := make([]cluster.Object, len(items))
	for i, item := range items {
		objs[i] = objectIn(unpack(item))
	}
	return objs
}

// objectIn unwraps what an informer has for an object. It returns nil for nothing.
func objectIn(item any) cluster.Object {
	if tombstone, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
		item = tombstone.Obj
	}
	obj, _ := item.(cluster.Object)
	return obj
}
