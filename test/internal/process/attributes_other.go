//go:build !linux

package process

import (
	"os"
	"syscall"
)

// childAttributes leaves a child in its parent's process group. There is no parent-death signal here, so that is
// how Ctrl-C reaches the child even if the parent does not get to call Close.
func childAttributes() *syscall.SysProcAttr { return nil }

func killWithChildren(p *os.Process) error { return p.Kill() }
