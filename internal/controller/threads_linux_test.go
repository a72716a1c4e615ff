package controller

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneThreadIsUsedOnlyWhileItHasTimeToSpare(t *testing.T) {
	t.Setenv("GOMAXPROCS", "")
	runtime.SetDefaultGOMAXPROCS()
	all := runtime.GOMAXPROCS(0)
	if all == 1 {
		t.Skip("this machine has one thread to give")
	}
	// Time is virtual, and CPU time is real.
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go paceThreads(ctx)
		expect := func(when string, seconds, want int) {
			time.Sleep(time.Duration(seconds) * time.Second)
			if synctest.Wait(); runtime.GOMAXPROCS(0) != want {
				t.Errorf("%s there are %d threads, want %d", when, runtime.GOMAXPROCS(0), want)
			}
		}
		expect("at the start", lightSeconds-1, all)
		expect("at rest", 1, 1)
		began, _ := cpuTime()
		for used := began; used-began < time.Second/2; {
			used, _ = cpuTime()
		}
		expect("under load", 1, all)
		expect("at rest again", lightSeconds, 1)
		stop()
		expect("at the end", 0, all)
	})
}
