//go:build !linux

package controller

import "errors"

func unmapProgram() error { return errors.ErrUnsupported }
