package observe

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
)

// unseenChanges notices that routes may have changed and changed back between
// two looks, as when another leader is at work. Proxies would have seen both.
type unseenChanges struct {
	versions []routeVersion
	// ours means that we have written a route or a selector since the last look.
	ours bool
	// quietUntil keeps an object that others write all the time, such as a shared
	// Ingress, from putting a wait off for ever.
	quietUntil time.Time
}

// A routeVersion has hashes, since every Rollout keeps several for good.
type routeVersion struct {
	key, resourceVersion uint64
	generation           int64
}

// suspect reports whether the timers should start again. longest is the longest
// wait that depends on them.
func (u *unseenChanges) suspect(ctx context.Context, view *cluster.View, keys []cluster.Key, now time.Time, longest time.Duration) bool {
	versions, hidden := make([]routeVersion, 0, 8), false // Few enough to stay on the stack.
	for _, key := range keys {
		// The view has it already.
		if obj, err := view.Get(ctx, key); err == nil && obj != nil {
			is := routeVersion{maphash.Comparable(seed, key), maphash.String(seed, obj.GetResourceVersion()), obj.GetGeneration()}
			hidden = hidden || slices.ContainsFunc(u.versions, func(was routeVersion) bool { return mayHideChange(key.Kind, was, is) })
			versions = append(versions, is)
		}
	}
	suspect := hidden && !u.ours && now.After(u.quietUntil)
	if u.versions, u.ours = append(u.versions[:0], versions...), false; suspect {
		u.quietUntil = now.Add(longest)
	}
	return suspect
}

func mayHideChange(kind schema.GroupKind, was, is routeVersion) bool {
	if is.resourceVersion == was.resourceVersion || is.key != was.key {
		return false
	}
	// No generation counts a Service's selector, or an Ingress's annotations.
	return kind == cluster.Service || kind.Kind == "Ingress" || is.generation > was.generation+1
}
