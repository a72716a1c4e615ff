package controller

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// Go lets the heap double between collections. Ours is mostly caches, which
	// stay, so a large one gets a quarter. A small one still gets minHeadroom, or
	// it would be collected all the time.
	minGCPercent, maxGCPercent = 25, 100
	minHeadroom                = 5 << 20
)

// paceCollector keeps the heap's headroom in proportion until ctx ends, unless
// the user has set GOGC.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	percent := maxGCPercent
	wait.UntilWithContext(ctx, func(context.Context) {
		metrics.Read(live)
		if next := gcPercent(live[0].Value.Uint64()); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
	}, time.Second)
}

func gcPercent(live uint64) int {
	return int(min(max(100*minHeadroom/max(live, 1), minGCPercent), maxGCPercent))
}
