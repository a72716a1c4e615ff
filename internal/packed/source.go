package packed

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

const pageSize = 500

// A source turns the objects of another into Items.
type source struct {
	upstream toolscache.ListerWatcherWithContext
	trim     func(metav1.Object)
	shelf    *shelf
}

func (s source) item(obj runtime.Object, inOrder bool) runtime.Object {
	m, ok := obj.(metav1.Object)
	if !ok {
		return obj // The informer reports it.
	}
	s.trim(m)
	item := &Item{shelf: s.shelf, key: toolscache.MetaObjectToName(m).String(), version: m.GetResourceVersion(), inOrder: inOrder, whole: obj}
	s.shelf.admit(item)
	return item
}

// list packs each page as it comes. Where the API server cannot stream a listing,
// an informer would get it in one piece, of many times the size of the cache.
func (s source) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	// The server ignores the page size at version "0". The latest version is no
	// older than any that an informer asks for.
	opts, all := metav1.ListOptions{Limit: pageSize}, &internalversion.List{}
	for {
		page, err := s.upstream.ListWithContext(ctx, opts)
		if err != nil {
			return nil, err
		}
		listed, err := meta.ListAccessor(page)
		if err == nil {
			err = meta.EachListItemWithAlloc(page, func(obj runtime.Object) error {
				all.Items = append(all.Items, s.item(obj, false))
				return nil
			})
		}
		if err != nil {
			return nil, fmt.Errorf("reading a %T: %w", page, err)
		}
		if opts.Continue = listed.GetContinue(); opts.Continue == "" {
			all.ResourceVersion = listed.GetResourceVersion()
			return all, nil
		}
	}
}

func (s source) watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	upstream, err := s.upstream.WatchWithContext(ctx, opts)
	if err != nil {
		return nil, err
	}
	events := make(chan watch.Event)
	packed := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer upstream.Stop()
		s.relay(upstream.ResultChan(), events, packed.StopChan(), ptr.Deref(opts.SendInitialEvents, false))
	}()
	return packed, nil
}

// relay passes events on until either side stops. listing means that they begin
// with a listing.
func (s source) relay(in <-chan watch.Event, out chan<- watch.Event, stopped <-chan struct{}, listing bool) {
	for {
		var event watch.Event
		var open bool
		select {
		case event, open = <-in:
		case <-stopped:
		}
		switch {
		case !open:
			return
		case event.Type == watch.Bookmark:
			if m, ok := event.Object.(metav1.Object); ok && m.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true" {
				listing = false
			}
		case event.Type != watch.Error:
			// A shard adds and deletes objects out of turn when a namespace moves.
			event.Object = s.item(event.Object, event.Type == watch.Modified && !listing)
		}
		select {
		case out <- event:
		case <-stopped:
			return
		}
	}
}
