package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

// tick is the unit of CPU time in /proc, on every architecture that Go supports.
const tick = 10 * time.Millisecond

// A usage is what a process has consumed. Sizes are in MiB.
type usage struct {
	// others is the CPU time of the rest of the machine, which shows its speed.
	cpu, others time.Duration
	rss, peak   float64
	// mapped is the part of rss that is the program's own file.
	mapped float64
}

func usageOf(pid int) (usage, error) {
	stat, err1 := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	status, err2 := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	machine, err3 := os.ReadFile("/proc/stat")
	if err := errors.Join(err1, err2, err3); err != nil {
		return usage{}, err
	}
	// The name may hold spaces. The times are the 12th and 13th fields after it.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var user, system int64
	if _, err := fmt.Sscan(fields[11]+" "+fields[12], &user, &system); err != nil {
		return usage{}, fmt.Errorf("reading the CPU time of process %d: %w", pid, err)
	}
	u := usage{cpu: time.Duration(user+system) * tick}
	var nice, idle, waiting, interrupts, softInterrupts int64
	if _, err := fmt.Sscanf(string(machine), "cpu %d %d %d %d %d %d %d", &user, &nice, &system, &idle, &waiting, &interrupts, &softInterrupts); err != nil {
		return usage{}, fmt.Errorf("reading the machine's CPU time: %w", err)
	}
	u.others = time.Duration(user+nice+system+interrupts+softInterrupts)*tick - u.cpu
	for name, size := range map[string]*float64{"VmRSS:": &u.rss, "VmHWM:": &u.peak, "RssFile:": &u.mapped} {
		_, rest, _ := strings.Cut(string(status), name)
		if _, err := fmt.Sscan(rest, size); err != nil {
			return usage{}, fmt.Errorf("reading %s of process %d: %w", name, pid, err)
		}
		*size /= 1024
	}
	return u, nil
}

func (u usage) memory() string {
	return fmt.Sprintf("%.0f MiB at peak; now %.0f MiB, of which the program's file is %.0f", u.peak, u.rss, u.mapped)
}
