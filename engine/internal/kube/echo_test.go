package kube

import (
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/internal/batch"
)

// A busyCache has Service shop/app at version 1, and has just heard the echoes
// of writes up to version 9.
type busyCache struct {
	*Caches
	w *watch
}

func newBusyCache() busyCache {
	c := busyCache{Caches: &Caches{Claimants: func(schema.GroupKind, cluster.Object) []string { return nil }}}
	c.w = newWatch(c.Caches, cluster.Service)
	c.watches = map[schema.GroupKind]*watch{cluster.Service: c.w}
	c.w.state.Store(int32(synced))
	c.deliver("app", "1")
	for version := 2; version <= 9; version++ {
		c.write(strconv.Itoa(version))
		c.deliver("other", strconv.Itoa(version))
	}
	time.Sleep(time.Millisecond)
	return c
}

func (c busyCache) write(version string) { c.Wrote(cluster.Service, time.Now(), version) }

func (c busyCache) deliver(name, version string) {
	obj := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, ResourceVersion: version}}
	c.w.index.put(obj, obj)
	c.w.echoes.reach(version)
}

func TestAVersionIsCurrentOnlyOnceALaterWriteHasEchoed(t *testing.T) {
	const delay = 10 * time.Millisecond
	tests := map[string]struct {
		// One runs before the question is asked, and the other after a delay.
		before, meanwhile func(busyCache)
		current           bool
		takes             time.Duration
	}{
		"a later write echoes": {
			meanwhile: func(c busyCache) { c.write("10"); c.deliver("other", "10") }, current: true, takes: delay,
		},
		"the echo overtakes the reply": {
			meanwhile: func(c busyCache) { c.deliver("other", "10"); c.write("10") }, current: true, takes: delay,
		},
		"somebody had changed the object": {
			meanwhile: func(c busyCache) { c.write("11"); c.deliver("app", "10"); c.deliver("other", "11") }, takes: delay,
		},
		"the watch has stalled": {
			meanwhile: func(c busyCache) { c.write("10") }, takes: echoPatience,
		},
		"the watch is behind": {
			meanwhile: func(c busyCache) { c.write("100"); c.deliver("other", "99") }, takes: echoPatience,
		},
		"only a write that began earlier echoes": {
			before: func(c busyCache) { c.write("10") }, meanwhile: func(c busyCache) { c.deliver("other", "10") }, takes: echoPatience,
		},
		"only other people write": {
			meanwhile: func(c busyCache) { c.deliver("other", "10") }, takes: echoPatience,
		},
		"the watch has been out of order": {
			before:    func(c busyCache) { c.deliver("other", "20"); c.deliver("another", "10") },
			meanwhile: func(c busyCache) { c.write("21"); c.deliver("other", "21") },
		},
		"versions have gone back, as after a restore": {
			before: func(c busyCache) { c.deliver("other", "500") }, meanwhile: func(c busyCache) { c.write("10") }, takes: delay,
		},
		"a quiet kind is not waited for": {
			before: func(busyCache) { time.Sleep(echoSpan) },
		},
		"a kind that may not be listed is not waited for": {
			before: func(c busyCache) { c.w.state.Store(int32(unwatchable)) },
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, key := newBusyCache(), cluster.Key{Kind: cluster.Service, Namespace: "shop", Name: "app"}
				if tt.before != nil {
					tt.before(c)
				}
				if tt.meanwhile != nil {
					time.AfterFunc(delay, func() { tt.meanwhile(c) })
				}
				began := time.Now()
				current := slices.Contains(c.Current(t.Context(), []cluster.Version{{Key: key, ResourceVersion: "1"}}), key)
				if took := time.Since(began); current != tt.current || took != tt.takes {
					t.Errorf("current = %t after %v, want %t after %v", current, took, tt.current, tt.takes)
				}
			})
		})
	}
}

func TestAHurriedPassWaitsForNoEcho(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, began := newBusyCache(), time.Now()
		app := cluster.Version{Key: cluster.Key{Kind: cluster.Service, Namespace: "shop", Name: "app"}, ResourceVersion: "1"}
		if current := c.Current(batch.Hurry(t.Context()), []cluster.Version{app}); len(current) > 0 || time.Since(began) > 0 {
			t.Errorf("%v is current after %v, want nothing at once", current, time.Since(began))
		}
	})
}

func TestAStalledWatchHoldsFewWrites(t *testing.T) {
	var e echoes
	for version := range 10 * maxUnheard {
		e.wrote(time.Now(), strconv.Itoa(version+1))
	}
	if len(e.unheard) > maxUnheard {
		t.Errorf("%d writes are held, want at most %d", len(e.unheard), maxUnheard)
	}
}
