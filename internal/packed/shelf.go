package packed

import (
	"cmp"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

// An object stays whole for one to two turns after it was last used. A turn ends
// after turnLength, or early once turnSize objects have been used in it.
const (
	turnLength = 2 * time.Second
	turnSize   = 2048
)

// A shelf has those of one kind's objects that are whole.
type shelf struct {
	// kind is the struct type.
	kind reflect.Type

	mu       sync.Mutex
	arrivals uint64
	// The items used in this turn, and those last used in the one before, by key.
	recent, older map[string]*Item
}

func newShelf(kind runtime.Object) *shelf {
	return &shelf{kind: reflect.TypeOf(kind).Elem(), recent: map[string]*Item{}}
}

// admit packs a new item at once, unless its predecessor is in use. That one is
// left as it is, for the collector.
func (s *shelf) admit(item *Item) {
	s.mu.Lock()
	s.arrivals++
	item.serial = s.arrivals
	turn := s.recent
	if turn[item.key] == nil {
		turn = s.older
	}
	inUse := turn[item.key] != nil
	if inUse {
		turn[item.key] = item
	}
	s.mu.Unlock()
	if !inUse {
		item.close()
	}
}

func (s *shelf) use(item *Item) runtime.Object {
	s.mu.Lock()
	held := cmp.Or(s.recent[item.key], s.older[item.key])
	// A reader may still get an item whose successor has arrived.
	if held == nil || held.serial < item.serial {
		held = item
	}
	delete(s.older, item.key)
	s.recent[held.key] = held
	obj := item.open(held == item)
	full := len(s.recent) >= turnSize
	s.mu.Unlock()
	if full {
		s.turn()
	}
	return obj
}

func (s *shelf) turn() {
	s.mu.Lock()
	idle := s.older
	s.recent, s.older = map[string]*Item{}, s.recent
	s.mu.Unlock()
	for _, item := range idle {
		item.close()
	}
}
