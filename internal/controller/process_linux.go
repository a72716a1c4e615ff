package controller

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

func unmapProgram() error {
	file, err := os.Executable()
	smaps, readErr := os.ReadFile("/proc/self/smaps")
	if err := errors.Join(err, readErr); err != nil {
		return err
	}
	for _, m := range cleanMappings(string(smaps), file) {
		if _, _, errno := syscall.Syscall(syscall.SYS_MADVISE, m.start, m.end-m.start, syscall.MADV_DONTNEED); errno != 0 {
			return fmt.Errorf("advising the kernel: %w", errno)
		}
	}
	return nil
}

func cpuTime() (used time.Duration, known bool) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err == nil
}
