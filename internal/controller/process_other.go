//go:build !linux

package controller

import (
	"errors"
	"time"
)

func unmapProgram() error { return errors.ErrUnsupported }

func cpuTime() (used time.Duration, known bool) { return 0, false }
