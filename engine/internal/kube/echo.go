package kube

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/internal/batch"
)

const (
	// echoPatience is how long a pass waits for an echo before it asks the server.
	echoPatience = 250 * time.Millisecond
	// An echo is worth waiting for while the last echoSample came within echoSpan.
	echoSample, echoSpan = 4, time.Second
	// maxUnheard bounds what a stalled watch leaves us holding.
	maxUnheard = 256
)

// echoes tells up to what time one kind's cache is complete.
//
// A watch delivers a kind's changes in order. So once it has brought back a write
// that we began at time t, it has brought all that anybody stored before t. In a
// wave, the writes for other Rollouts so give what a live read would.
type echoes struct {
	mu sync.Mutex
	// reached is the version that the cache has come to, with none left out.
	reached   string
	reachedAt time.Time
	// disordered means that versions have gone back, as they do after etcd is
	// restored. Echoes prove nothing from then on.
	disordered bool
	unheard    []sent
	// heard has the times at which the latest echoed writes began, oldest first.
	heard [echoSample]time.Time
	// news is closed when heard changes. It is nil if nobody waits.
	news chan struct{}
}

type sent struct {
	began   time.Time
	version string
}

// wrote notes a write that made a new version.
func (e *echoes) wrote(began time.Time, version string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.reachedAt.Before(began) && cluster.AtLeast(e.reached, version) {
		e.disordered = true
	}
	if len(e.unheard) == maxUnheard {
		e.unheard = slices.Delete(e.unheard, 0, 1)
	}
	e.unheard = append(e.unheard, sent{began, version})
	e.listen()
}

// reach notes that the cache holds every change up to version.
func (e *echoes) reach(version string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if cluster.AtLeast(e.reached, version) {
		e.disordered = true
		return
	}
	e.reached, e.reachedAt = version, time.Now()
	e.listen()
}

func (e *echoes) listen() {
	e.unheard = slices.DeleteFunc(e.unheard, func(s sent) bool {
		if !cluster.AtLeast(e.reached, s.version) {
			return false
		}
		if s.began.After(e.heard[0]) {
			e.heard[0] = s.began
			slices.SortFunc(e.heard[:], time.Time.Compare)
		}
		if e.news != nil {
			close(e.news)
			e.news = nil
		}
		return true
	})
}

// await reports whether the cache holds all that was stored before since. It
// waits only if it soon may.
func (e *echoes) await(ctx context.Context, since time.Time) bool {
	for {
		complete, news := e.check(since)
		if news == nil {
			return complete
		}
		select {
		case <-news:
		case <-ctx.Done():
			return false
		}
	}
}

func (e *echoes) check(since time.Time) (complete bool, news <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.disordered {
		return false, nil
	}
	if complete = e.heard[echoSample-1].After(since); complete || since.Sub(e.heard[0]) > echoSpan {
		return complete, nil
	}
	if e.news == nil {
		e.news = make(chan struct{})
	}
	return false, e.news
}

// Current returns the keys of those versions that the caches show, within a short
// wait, to be current at some moment after the call began. A hurried caller gets
// none, since the server answers sooner.
func (c *Caches) Current(ctx context.Context, versions []cluster.Version) (keys []cluster.Key) {
	if batch.Hurried(ctx) {
		return nil
	}
	since := time.Now()
	ctx, cancel := context.WithTimeout(ctx, echoPatience)
	defer cancel()
	for _, v := range versions {
		w := c.watched(v.Key.Kind)
		if w == nil || w.current() != synced || !w.echoes.await(ctx, since) {
			continue
		}
		if obj := w.index.get(v.Key.Namespace, v.Key.Name); obj != nil && obj.GetResourceVersion() == v.ResourceVersion {
			keys = append(keys, v.Key)
		}
	}
	return keys
}

// Wrote notes a write that began at a time, and made a new version.
func (c *Caches) Wrote(kind schema.GroupKind, began time.Time, version string) {
	if w := c.watched(kind); w != nil {
		w.echoes.wrote(began, version)
	}
}
