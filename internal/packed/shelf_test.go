package packed

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func service(name, version string) *corev1.Service {
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, ResourceVersion: version}}
}

func serviceSource() source {
	return source{trim: func(m metav1.Object) { m.SetManagedFields(nil) }, shelf: newShelf(&corev1.Service{})}
}

func (s source) arrive(name, version string) *Item {
	return s.item(service(name, version), true).(*Item)
}

func isWhole(i *Item) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.whole != nil
}

func TestAnObjectIsWholeOnlyWhileItIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serviceSource()
		item := s.arrive("app", "1")
		for _, step := range []struct {
			name  string
			do    func()
			whole bool
		}{
			{"its arrival", func() {}, false},
			{"a peek", func() { Peek(item) }, false},
			{"a use", func() { Use(item) }, true},
			{"the passes after a write", func() { time.Sleep(900 * time.Millisecond) }, true},
			{"a use and another", func() { Use(item); time.Sleep(900 * time.Millisecond) }, true},
			{"a new version", func() { item = s.arrive("app", "2") }, true},
			{"a second more", func() { time.Sleep(time.Second) }, false},
			{"a version that nobody waits for", func() { item = s.arrive("app", "3") }, false},
			{"a use after a rest", func() { time.Sleep(time.Minute); Use(item) }, true},
			{"another rest", func() { time.Sleep(1600 * time.Millisecond) }, false},
		} {
			step.do()
			if isWhole(item) != step.whole {
				t.Fatalf("after %s, whole = %t", step.name, !step.whole)
			}
			if got := Peek(item).(*corev1.Service); got.Name != "app" || got.ResourceVersion != item.Version() {
				t.Fatalf("after %s, version %s opens as %+v", step.name, item.Version(), got)
			}
		}
	})
}

func TestALateReaderDoesNotLeaveAnObjectWholeForGood(t *testing.T) {
	s := serviceSource()
	old := s.arrive("app", "1")
	Use(old)
	current := s.arrive("app", "2")
	if got := Use(old).(*corev1.Service).ResourceVersion; got != "1" {
		t.Errorf("version 1 opens as version %s", got)
	}
	for range keptTurns + 1 {
		s.shelf.turn()
	}
	if isWhole(current) {
		t.Error("the current version is still whole")
	}
}

func TestUsingEverythingDoesNotUnpackEverything(t *testing.T) {
	s := serviceSource()
	items := make([]*Item, 10_000)
	for i := range items {
		items[i] = s.arrive(strconv.Itoa(i), "1")
		Use(items[i])
	}
	whole := 0
	for _, item := range items {
		if isWhole(item) {
			whole++
		}
	}
	if whole > 4096 {
		t.Errorf("%d of %d objects are whole, want at most 4096", whole, len(items))
	}
}
