package cluster

import (
	"iter"
	"slices"
)

// readers has the watchers of each key. Nearly every key has just one, which so
// takes less than half of what a slice would. The zero value is ready to use.
type readers struct {
	first  map[fingerprint]*watcher
	others map[fingerprint][]*watcher
}

func (r *readers) add(read fingerprint, w *watcher) {
	if r.first == nil {
		r.first, r.others = map[fingerprint]*watcher{}, map[fingerprint][]*watcher{}
	}
	if r.first[read] == nil {
		r.first[read] = w
	} else {
		r.others[read] = append(r.others[read], w)
	}
}

func (r *readers) remove(read fingerprint, w *watcher) {
	if r.first[read] == w {
		delete(r.first, read)
	} else if r.others[read] = slices.DeleteFunc(r.others[read], func(other *watcher) bool { return other == w }); len(r.others[read]) == 0 {
		delete(r.others, read)
	}
}

func (r *readers) of(read fingerprint) iter.Seq[*watcher] {
	return func(yield func(*watcher) bool) {
		if w := r.first[read]; w == nil || yield(w) {
			slices.Values(r.others[read])(yield)
		}
	}
}
