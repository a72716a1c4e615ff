package packed

import (
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// An object stays whole for keptTurns after the turn in which it was last used.
	// That covers the passes that follow a write. To keep it through a settle time
	// too takes 3 MiB more in a wave, and saves under a twentieth of the CPU.
	keptTurns  = 2
	turnLength = 500 * time.Millisecond
	// A turn ends early once so many objects have been used in it.
	turnSize = 512
)

// A shelf has those of one kind's objects that are whole.
type shelf struct {
	// kind is the struct type.
	kind reflect.Type

	mu       sync.Mutex
	arrivals uint64
	held     map[string]loan
	// now counts the turns, and used the objects of this one.
	now, used int
	// ending ends the turn. It runs only while something is held.
	ending *time.Timer
}

type loan struct {
	item *Item
	// turn is that of its last use.
	turn int
}

func newShelf(kind runtime.Object) *shelf {
	s := &shelf{kind: reflect.TypeOf(kind).Elem(), held: map[string]loan{}}
	s.ending = time.AfterFunc(time.Hour, s.turn)
	s.ending.Stop()
	return s
}

// admit packs a new item at once, unless its predecessor is in use. That one is
// left as it is, for the collector.
func (s *shelf) admit(item *Item) {
	s.mu.Lock()
	s.arrivals++
	item.serial = s.arrivals
	last, inUse := s.held[item.key]
	if inUse {
		s.held[item.key] = loan{item, last.turn}
	}
	s.mu.Unlock()
	if !inUse {
		item.close()
	}
}

func (s *shelf) use(item *Item) runtime.Object {
	s.mu.Lock()
	if len(s.held) == 0 {
		s.ending.Reset(turnLength)
	}
	last, inUse := s.held[item.key]
	if !inUse || last.turn != s.now {
		s.used++
	}
	// A reader may still get an item whose successor has arrived.
	if !inUse || last.item.serial < item.serial {
		last.item = item
	}
	s.held[item.key] = loan{last.item, s.now}
	obj := item.open(last.item == item)
	full := s.used == turnSize
	if full {
		s.used = 0
	}
	s.mu.Unlock()
	if full {
		s.turn()
	}
	return obj
}

func (s *shelf) turn() {
	var idle []*Item
	s.mu.Lock()
	for key, l := range s.held {
		if s.now-l.turn >= keptTurns {
			idle = append(idle, l.item)
			delete(s.held, key)
		}
	}
	s.now, s.used = s.now+1, 0
	if len(s.held) > 0 {
		s.ending.Reset(turnLength)
	} else {
		s.held = map[string]loan{} // A map never shrinks.
	}
	s.mu.Unlock()
	for _, item := range idle {
		item.close()
	}
}
