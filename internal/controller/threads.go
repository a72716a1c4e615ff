package controller

import (
	"context"
	"os"
	"runtime"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// A second is heavy if the process used more than this part of a core.
	heavyLoad = 0.4
	// lightSeconds in a row that are not heavy put it back on one thread.
	lightSeconds = 10
)

// paceThreads runs Go code on one thread while that has time to spare, until ctx
// ends, unless the user has set GOMAXPROCS. A watch event passes through several
// goroutines, and with a second thread each of them wakes that up for nothing.
func paceThreads(ctx context.Context) {
	used, known := cpuTime()
	if os.Getenv("GOMAXPROCS") != "" || !known {
		return
	}
	defer runtime.SetDefaultGOMAXPROCS()
	var run lightRun
	at := time.Now()
	_ = wait.PollUntilContextCancel(ctx, time.Second, false, func(context.Context) (bool, error) { // It ends with ctx.
		before, since, wasLight := used, at, run.long()
		used, _ = cpuTime()
		at = time.Now()
		switch run = run.after(float64(used-before) / float64(at.Sub(since))); {
		case run.long() == wasLight:
		case run.long():
			runtime.GOMAXPROCS(1)
		default:
			runtime.SetDefaultGOMAXPROCS()
		}
		return false, nil
	})
}

// A lightRun counts the seconds since the last heavy one.
type lightRun int

func (r lightRun) long() bool { return r >= lightSeconds }

func (r lightRun) after(load float64) lightRun {
	if load > heavyLoad {
		return 0
	}
	return min(r+1, lightSeconds)
}
