package host

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

func newUserNamespace() *syscall.SysProcAttr {
	ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: firstID, Size: idCount}}
	return &syscall.SysProcAttr{
		Cloneflags:                 syscall.CLONE_NEWUSER,
		UidMappings:                ids,
		GidMappings:                ids,
		GidMappingsEnableSetgroups: true,
		Credential:                 &syscall.Credential{Uid: 0, Gid: 0},
	}
}

// dial connects from the host's network. A socket stays in the network of the thread that made it.
func (h *Host) dial(ctx context.Context, address string) (net.Conn, error) {
	runtime.LockOSThread()
	outside, outsideErr := os.Open("/proc/thread-self/ns/net")
	defer func() { _ = outside.Close() }()
	inside, insideErr := os.Open(h.namespace("net"))
	defer func() { _ = inside.Close() }()
	if err := errors.Join(outsideErr, insideErr); err != nil {
		return nil, err
	}

	if err := unix.Setns(int(inside.Fd()), unix.CLONE_NEWNET); err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	// A thread that cannot go back stays locked, and ends with its goroutine.
	if unix.Setns(int(outside.Fd()), unix.CLONE_NEWNET) == nil {
		runtime.UnlockOSThread()
	}
	return conn, err
}
