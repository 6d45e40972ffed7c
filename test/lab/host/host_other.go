//go:build !linux

package host

import (
	"context"
	"errors"
	"net"
	"syscall"
)

// These only let the end-to-end tests compile, to be run against another cluster.

func newUserNamespace() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }

func (*Host) dial(context.Context, string) (net.Conn, error) { return nil, errors.ErrUnsupported }
