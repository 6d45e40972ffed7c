package process

import (
	"os"
	"syscall"
)

// childAttributes has the kernel kill a child when its parent dies, however that happens. The parent here is the
// thread that started the child, so the caller must keep its thread until the child has ended.
// A process group of its own keeps Ctrl-C from the child, which leaves the order of shutdown to Close.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

func killWithChildren(p *os.Process) error { return syscall.Kill(-p.Pid, syscall.SIGKILL) }
