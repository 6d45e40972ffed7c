package supervisor

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

// Install copies this program to where the container of PostgreSQL finds it. So that image needs nothing of Berth's.
func Install() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	source, err := os.Open(filepath.Clean(self))
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // It was only read.

	// An init container runs again after its node has restarted.
	if err := errors.Join(os.RemoveAll(programPath), os.RemoveAll(PgCtlPath)); err != nil {
		return err
	}
	target, err := os.OpenFile(programPath, os.O_WRONLY|os.O_CREATE, 0o700) //nolint:gosec // It is a program.
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Symlink(programPath, PgCtlPath))
}

// RunAsInit runs this program again as a child, passes signals on to it, and returns its exit status.
//
// Patroni detaches the server, which so becomes a child of the container's first process. That must reap it, or Patroni would
// take a dead server for a live one. A process that reaps any child cannot also wait for its own, so it does nothing else.
func RunAsInit() (int, error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	streams := &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}}
	child, err := os.StartProcess(programPath, os.Args, streams) //nolint:gosec // It is this program, with its own arguments.
	if err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			_ = child.Signal(received) // If it has ended, so does this process.
		}
	}()

	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, err
		case pid == child.Pid && status.Signaled():
			return 128 + int(status.Signal()), nil
		case pid == child.Pid:
			return status.ExitStatus(), nil
		}
	}
}
