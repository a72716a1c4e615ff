package cluster

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// Patience is how long a pass waits for the caches to show our own writes
// before it reads from the API server instead.
const Patience = time.Second

// Source is where a pass may read from.
type Source int

// The three answers.
const (
	// FromCache means that the caches show everything that we know of.
	FromCache Source = iota
	// FromServer means that they cannot be trusted.
	FromServer
	// NotYet means that they trail, but may catch up at any moment.
	NotYet
)

// Freshness keeps one Rollout's passes from going back in time: none plans on a
// version older than one that an earlier pass wrote, or read live, nor on an
// object that one found deleted.
type Freshness struct {
	floors []Version
	gone   []tombstone
	// since is when the caches were last known to be complete.
	since time.Time
	doubt bool
}

// Doubt sends the next pass to the API server. A conflict shows that the caches
// trail, and a write that timed out may have landed.
func (f *Freshness) Doubt() { f.doubt = true }

// Source says where to read from now, and with NotYet, until when to wait.
func (f *Freshness) Source(ctx context.Context, cache Reader, now time.Time) (Source, time.Time) {
	f.floors = slices.DeleteFunc(f.floors, func(floor Version) bool {
		obj, err := cache.Get(ctx, floor.Key)
		return err == nil && obj != nil && AtLeast(obj.GetResourceVersion(), floor.ResourceVersion)
	})
	f.gone = slices.DeleteFunc(f.gone, func(t tombstone) bool {
		obj, err := cache.Get(ctx, t.key)
		return err == nil && (obj == nil || obj.GetUID() != t.uid || obj.GetDeletionTimestamp() != nil)
	})
	complete := len(f.floors)+len(f.gone) == 0
	if complete {
		f.floors, f.gone, f.since = nil, nil, now
	}
	deadline := f.since.Add(Patience)
	switch {
	case f.doubt:
		return FromServer, time.Time{}
	case complete:
		return FromCache, time.Time{}
	case now.Before(deadline):
		return NotYet, deadline
	default:
		return FromServer, time.Time{}
	}
}

// Wrote records a pass that read from the caches, and ended now. Patience runs
// from then, so that a slow write is not taken for a late watch.
func (f *Freshness) Wrote(v *View, now time.Time) {
	f.floors, f.gone, f.since = append(f.floors, v.Written()...), append(f.gone, v.gone...), now
}

// ReadLive records a whole pass that read from the API server. What it did not
// see is gone or no longer matters, so the caches need never show it.
func (f *Freshness) ReadLive(v *View, instanceID string) {
	f.floors, f.gone, f.doubt = nil, append(f.gone, v.gone...), false
	for _, e := range v.seen {
		if e.obj != nil && cacheable(e.key.Kind, e.obj.GetLabels(), instanceID) {
			f.floors = append(f.floors, Version{e.key, e.obj.GetResourceVersion()})
		}
	}
}

// Ended records a pass that found its object gone, or no longer ours. It reports
// whether the caches agree. Until they do, they would bring it back to life.
func (f *Freshness) Ended(ctx context.Context, source Source, cache Reader, key Key) bool {
	if source != FromServer {
		return true
	}
	cached, err := cache.Get(ctx, key)
	f.doubt = true
	return cached == nil || err != nil
}

// cacheable reports whether the caches' selectors let an object in. To wait for
// any other would be to read live for ever.
func cacheable(kind schema.GroupKind, labels map[string]string, instanceID string) bool {
	switch kind {
	case ReplicaSet:
		return labels[v1alpha1.LabelPodTemplateHash] != ""
	case AnalysisRun, Experiment:
		return labels[v1alpha1.LabelInstanceID] == instanceID
	default:
		return true
	}
}

// AtLeast reports whether one of a kind's resourceVersions is another, or later.
func AtLeast(have, want string) bool {
	if have == want {
		return true
	}
	order, err := resourceversion.CompareResourceVersion(have, want)
	return err == nil && order > 0
}
