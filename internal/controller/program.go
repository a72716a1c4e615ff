package controller

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
)

// settleTime is how long after its start the process has made its clients and
// begun its watches.
const settleTime = 5 * time.Second

// shedProgram takes the pages of the program's file out of the process, now and
// once more when it has started. They stay in the page cache, and those that are
// needed come back without I/O.
//
// Starting touches most of the file, since every library registers its types.
// A running controller needs half of that.
func shedProgram(ctx context.Context, log logr.Logger) {
	shed := func() {
		if err := unmapProgram(); err != nil {
			log.V(1).Info("Keeping all of the program mapped", "cause", err.Error())
		}
	}
	shed()
	timer := time.AfterFunc(settleTime, shed)
	context.AfterFunc(ctx, func() { timer.Stop() })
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
