package packed

import (
	"iter"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
)

// An Informer holds Items, and hands out their objects. It takes no transform.
type Informer struct {
	toolscache.SharedIndexInformer
	shelf *shelf
}

// NewInformer follows the objects of upstream, which are pointers to structs of
// kind's type. It calls trim on each as it arrives.
func NewInformer(upstream toolscache.ListerWatcher, kind runtime.Object, trim func(metav1.Object), options toolscache.SharedIndexInformerOptions) *Informer {
	s := source{upstream: toolscache.ToListerWatcherWithContext(upstream), trim: trim, shelf: newShelf(kind)}
	options.Indexers = opening(options.Indexers)
	items := &toolscache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}
	// With no example, the informer takes bookmarks, which are not Items, too.
	return &Informer{SharedIndexInformer: toolscache.NewSharedIndexInformerWithOptions(items, nil, options), shelf: s.shelf}
}

// All yields every object. It never has them all whole, as a List would.
func (i *Informer) All() iter.Seq[any] {
	return func(yield func(any) bool) {
		for _, item := range i.SharedIndexInformer.GetStore().List() {
			if !yield(Peek(item)) {
				return
			}
		}
	}
}

// An ItemHandler is a handler that gets Items from an Informer, so that it can
// keep them without keeping their objects whole.
type ItemHandler struct {
	toolscache.ResourceEventHandler
}

// AddEventHandler implements [toolscache.SharedInformer].
func (i *Informer) AddEventHandler(h toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(h, toolscache.HandlerOptions{})
}

// AddEventHandlerWithResyncPeriod implements [toolscache.SharedInformer].
func (i *Informer) AddEventHandlerWithResyncPeriod(h toolscache.ResourceEventHandler, resync time.Duration) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(h, toolscache.HandlerOptions{ResyncPeriod: &resync})
}

// AddEventHandlerWithOptions implements [toolscache.SharedInformer].
func (i *Informer) AddEventHandlerWithOptions(h toolscache.ResourceEventHandler, options toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	if _, ok := h.(ItemHandler); ok {
		return i.SharedIndexInformer.AddEventHandlerWithOptions(h, options)
	}
	return i.SharedIndexInformer.AddEventHandlerWithOptions(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(item any, initial bool) { h.OnAdd(Peek(item), initial) },
		UpdateFunc: func(before, after any) { h.OnUpdate(Peek(before), Peek(after)) },
		DeleteFunc: func(item any) { h.OnDelete(Peek(item)) },
	}, options)
}

// AddIndexers implements [toolscache.SharedIndexInformer].
func (i *Informer) AddIndexers(indexers toolscache.Indexers) error {
	return i.SharedIndexInformer.AddIndexers(opening(indexers))
}

func opening(indexers toolscache.Indexers) toolscache.Indexers {
	opened := toolscache.Indexers{}
	for name, index := range indexers {
		opened[name] = func(item any) ([]string, error) { return index(Peek(item)) }
	}
	return opened
}

// GetStore implements [toolscache.SharedInformer].
func (i *Informer) GetStore() toolscache.Store { return i.GetIndexer() }

// GetIndexer implements [toolscache.SharedIndexInformer].
func (i *Informer) GetIndexer() toolscache.Indexer {
	return indexer{i.SharedIndexInformer.GetIndexer()}
}

// An indexer gives readers objects in place of Items.
type indexer struct{ toolscache.Indexer }

func (x indexer) Get(obj any) (any, bool, error) {
	item, exists, err := x.Indexer.Get(obj)
	return Use(item), exists, err
}

func (x indexer) GetByKey(key string) (any, bool, error) {
	item, exists, err := x.Indexer.GetByKey(key)
	return Use(item), exists, err
}

func (x indexer) List() []any { return peekAll(x.Indexer.List()) }

func (x indexer) Index(name string, obj any) ([]any, error) {
	items, err := x.Indexer.Index(name, obj)
	return peekAll(items), err
}

func (x indexer) ByIndex(name, value string) ([]any, error) {
	items, err := x.Indexer.ByIndex(name, value)
	return peekAll(items), err
}

func peekAll(items []any) []any {
	for i := range items {
		items[i] = Peek(items[i])
	}
	return items
}
