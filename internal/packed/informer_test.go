package packed

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

func describe(obj any) string {
	if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
		return "lost " + describe(tombstone.Obj)
	}
	if s, ok := obj.(*corev1.Service); ok && s.ManagedFields == nil {
		return s.Name + "@" + s.ResourceVersion
	}
	return fmt.Sprintf("%T", obj)
}

func TestReadersAndHandlersGetObjects(t *testing.T) {
	// Each watch is a stand-in for the server's, and begins with a listing.
	watches := make(chan *watch.FakeWatcher)
	serve := func(listed ...*corev1.Service) *watch.FakeWatcher {
		w, end := watch.NewFakeWithChanSize(10, false), service("", "9")
		end.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
		for _, s := range listed {
			s.ManagedFields = make([]metav1.ManagedFieldsEntry, 1)
			w.Add(s)
		}
		w.Action(watch.Bookmark, end)
		watches <- w
		return w
	}
	upstream := &toolscache.ListWatch{WatchFunc: func(metav1.ListOptions) (watch.Interface, error) {
		select {
		case w := <-watches:
			return w, nil
		case <-t.Context().Done():
			return nil, t.Context().Err()
		}
	}}
	informer := NewInformer(upstream, &corev1.Service{}, serviceSource().trim, toolscache.SharedIndexInformerOptions{
		Indexers: toolscache.Indexers{"name": func(obj any) ([]string, error) { return []string{obj.(*corev1.Service).Name}, nil }},
	})
	heard := make(chan string, 10)
	if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { heard <- "add " + describe(obj) },
		UpdateFunc: func(before, after any) { heard <- describe(before) + " to " + describe(after) },
		DeleteFunc: func(obj any) { heard <- "delete " + describe(obj) },
	}); err != nil {
		t.Fatal(err)
	}
	expect := func(want string) {
		t.Helper()
		if got := <-heard; got != want {
			t.Fatalf("the handler heard %q, want %q", got, want)
		}
	}
	go informer.RunWithContext(t.Context())

	w := serve(service("app", "1"))
	expect("add app@1")
	w.Modify(service("app", "10"))
	expect("app@1 to app@10")

	store := informer.GetIndexer()
	byKey, _, _ := store.GetByKey("shop/app")
	byIndex, _ := store.ByIndex("name", "app")
	for way, got := range map[string][]any{"key": {byKey}, "index": byIndex, "List": store.List(), "All": slices.Collect(informer.All())} {
		if len(got) != 1 || describe(got[0]) != "app@10" {
			t.Errorf("by %s the store has %v, want app@10", way, got)
		}
	}
	if got, exists, _ := store.GetByKey("shop/other"); got != nil || exists {
		t.Errorf("a missing key gave %v", got)
	}

	w.Error(&metav1.Status{Status: metav1.StatusFailure, Code: 410, Reason: metav1.StatusReasonExpired})
	serve()
	expect("delete lost app@10")
}
