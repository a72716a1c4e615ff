package packed

import (
	"strconv"
	"testing"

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
		{"a turn", s.shelf.turn, true},
		{"a use and a turn", func() { Use(item); s.shelf.turn() }, true},
		{"a new version", func() { item = s.arrive("app", "2") }, true},
		{"a second turn", s.shelf.turn, false},
		{"a version that nobody waits for", func() { item = s.arrive("app", "3") }, false},
	} {
		step.do()
		if isWhole(item) != step.whole {
			t.Fatalf("after %s, whole = %t", step.name, !step.whole)
		}
		if got := Peek(item).(*corev1.Service); got.Name != "app" || got.ResourceVersion != item.Version() {
			t.Fatalf("after %s, version %s opens as %+v", step.name, item.Version(), got)
		}
	}
}

func TestALateReaderDoesNotLeaveAnObjectWholeForGood(t *testing.T) {
	s := serviceSource()
	old := s.arrive("app", "1")
	Use(old)
	current := s.arrive("app", "2")
	if got := Use(old).(*corev1.Service).ResourceVersion; got != "1" {
		t.Errorf("version 1 opens as version %s", got)
	}
	s.shelf.turn()
	s.shelf.turn()
	if isWhole(current) {
		t.Error("the current version is still whole")
	}
}

func TestUsingEverythingDoesNotUnpackEverything(t *testing.T) {
	s := serviceSource()
	items := make([]*Item, 5*turnSize)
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
	if whole > 2*turnSize {
		t.Errorf("%d of %d objects are whole, want at most %d", whole, len(items), 2*turnSize)
	}
}
