package trim

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/packed"
)

// A Filter leaves some of a source's objects out.
type Filter interface {
	Filter(toolscache.ListerWatcher) toolscache.ListerWatcher
}

type trimmed struct {
	cache.Cache
	informers sync.Map // reflect.Type → *packed.Informer
}

// NewCache returns a cache that trims its objects, and packs the idle ones.
// filter may be nil. The options must have a client, a scheme and a mapper, and
// may narrow it by the default selector and to one namespace.
func NewCache(config *rest.Config, options cache.Options, filter Filter) (_ cache.Cache, err error) {
	if len(options.DefaultNamespaces) > 1 {
		return nil, errors.New("a cache can have all namespaces, or one")
	}
	c := &trimmed{}
	options.DefaultNamespaces = maps.Clone(options.DefaultNamespaces) // cache.New writes its defaults into the map.
	options.NewInformer = func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, _ toolscache.Indexers) toolscache.SharedIndexInformer {
		if empty, ok := kind.(selfDecoding); ok {
			source = &toolscache.ListWatch{
				ListWithContextFunc:  toolscache.ToListerWatcherWithContext(source).ListWithContext,
				WatchFuncWithContext: watchJSON(config, &options, empty),
			}
		}
		if filter != nil {
			source = filter.Filter(source)
		}
		name, _ := apiutil.GVKForObject(kind, options.Scheme) // The cache has just looked it up.
		informer := packed.NewInformer(source, kind, object, toolscache.SharedIndexInformerOptions{
			ResyncPeriod: resync, Indexers: indexersFor(kind), ObjectDescription: name.GroupKind().String(),
		})
		c.informers.Store(reflect.TypeOf(kind), informer)
		return informer
	}
	c.Cache, err = cache.New(config, options)
	return c, err
}

// indexersFor spares the memory of an index by namespace, but for the one kind
// that is listed so: notifications look for a Rollout's runs.
func indexersFor(kind runtime.Object) toolscache.Indexers {
	if _, ok := kind.(*lenient.AnalysisRun); ok {
		return toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc}
	}
	return nil
}

// All yields the objects of a kind in a cache from [NewCache], one at a time.
// A List would unpack them all at once. Nobody may modify them. With an error
// the sequence is empty.
func All[T client.Object](ctx context.Context, c cache.Informers, kind T) (iter.Seq[T], error) {
	none := func(func(T) bool) {}
	own, ok := c.(*trimmed)
	if !ok {
		return none, fmt.Errorf("a %T cannot yield its objects", c)
	}
	if _, err := c.GetInformer(ctx, kind); err != nil { // It waits for the first listing.
		return none, err
	}
	informer, _ := own.informers.Load(reflect.TypeOf(kind))
	return func(yield func(T) bool) {
		for obj := range informer.(*packed.Informer).All() {
			if !yield(obj.(T)) {
				return
			}
		}
	}, nil
}
