//go:build !unix

package scratchpg

import (
	"fmt"
	"syscall"
)

func accountFor(string) (*syscall.SysProcAttr, error) {
	return nil, fmt.Errorf("a Unix shell is %w", ErrNotInstalled)
}
