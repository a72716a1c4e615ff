package controller

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
)

const shedInterval = 20 * time.Second

// shedProgram keeps only those pages of the program's file mapped that are in use,
// until ctx ends. The rest stay in the page cache, so they come back without I/O.
//
// Starting touches most of the file, since every library registers its types, and
// the kernel would count all that against the process when it picks one to kill.
func shedProgram(ctx context.Context, log logr.Logger) {
	err := wait.PollUntilContextCancel(ctx, shedInterval, true, func(context.Context) (bool, error) { return false, unmapProgram() })
	if ctx.Err() == nil {
		log.V(1).Info("Keeping all of the program mapped", "cause", err.Error())
	}
}

// A mapping is a range of addresses.
type mapping struct{ start, end uintptr }

// cleanMappings picks from the text of /proc/self/smaps those of a file that are
// read-only, and the same as the file. The loader's relocations and a debugger's
// breakpoints are in pages that differ, and would be lost.
func cleanMappings(smaps, file string) (clean []mapping) {
	var m mapping
	var candidate, copied bool
	for line := range strings.Lines(smaps) {
		var permissions string
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name {
		case "Anonymous:", "Swap:":
			copied = copied || strings.TrimSpace(value) != "0 kB"
		case "VmFlags:": // It ends an entry.
			if candidate && !copied {
				clean = append(clean, m)
			}
		default:
			if !strings.HasSuffix(name, ":") {
				_, err := fmt.Sscanf(line, "%x-%x %s", &m.start, &m.end, &permissions)
				candidate, copied = err == nil && !strings.Contains(permissions, "w") && strings.HasSuffix(value, " "+file), false
			}
		}
	}
	return clean
}
