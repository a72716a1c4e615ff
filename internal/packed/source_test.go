package packed

import (
	"context"
	"reflect"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

func TestAListingIsPackedPageByPage(t *testing.T) {
	const total = 1200
	s, sent := serviceSource(), 0
	s.upstream = &toolscache.ListWatch{ListWithContextFunc: func(_ context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		if opts.ResourceVersion != "" || opts.Limit == 0 {
			t.Fatalf("a server would answer %+v in one piece", opts)
		}
		if s.shelf.arrivals != uint64(sent) {
			t.Error("a page was asked for before the last was packed")
		}
		sent, _ = strconv.Atoi(opts.Continue)
		page := &corev1.ServiceList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}}
		for ; sent < total && len(page.Items) < int(opts.Limit); sent++ {
			page.Items = append(page.Items, *service(strconv.Itoa(sent), "1"))
		}
		if sent < total {
			page.Continue = strconv.Itoa(sent)
		}
		return page, nil
	}}

	list, err := s.list(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		t.Fatal(err)
	}
	if got := list.(metav1.ListInterface); meta.LenList(list) != total || got.GetResourceVersion() != "7" || got.GetContinue() != "" {
		t.Errorf("got %d objects at version %q, continued at %q; want all %d at 7", meta.LenList(list), got.GetResourceVersion(), got.GetContinue(), total)
	}
}

func TestOnlyChangesAfterTheListingAreInOrder(t *testing.T) {
	upstream := watch.NewFakeWithChanSize(10, false)
	end := service("", "9")
	end.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
	upstream.Add(service("listed", "8"))
	upstream.Action(watch.Bookmark, service("", "8"))
	upstream.Modify(service("early", "3"))
	upstream.Action(watch.Bookmark, end)
	upstream.Modify(service("changed", "10"))
	upstream.Add(service("moved-in", "20"))
	upstream.Delete(service("moved-out", "21"))
	upstream.Error(&metav1.Status{Code: 410})
	upstream.Stop()

	s := serviceSource()
	s.upstream = &toolscache.ListWatch{WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) { return upstream, nil }}
	w, err := s.watch(t.Context(), metav1.ListOptions{SendInitialEvents: ptr.To(true)})
	if err != nil {
		t.Fatal(err)
	}
	inOrder, others := map[string]bool{}, 0
	for event := range w.ResultChan() {
		if item, ok := event.Object.(*Item); ok {
			inOrder[item.GetObjectMeta().GetName()] = item.InOrder()
		} else {
			others++
		}
	}
	want := map[string]bool{"listed": false, "early": false, "changed": true, "moved-in": false, "moved-out": false}
	if !reflect.DeepEqual(inOrder, want) || others != 3 {
		t.Errorf("got %v and %d other events; want %v, two bookmarks and an error", inOrder, others, want)
	}
}
