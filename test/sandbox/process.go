package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	loopback     = "127.0.0.1"
	pollInterval = 50 * time.Millisecond
	startTimeout = 2 * time.Minute
	stopTimeout  = 15 * time.Second
	logTailLines = 20
)

// Process is a child process of the sandbox, which can be ended and started again with the same arguments.
type Process struct {
	name    string
	binary  string
	args    []string
	env     []string
	logPath string
	ready   func(context.Context) error

	mu     sync.Mutex
	last   *run
	closed bool
}

// run is one life of a Process.
type run struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// Restart kills the process if it is running, starts it again and waits until it is ready.
func (p *Process) Restart(ctx context.Context) error {
	p.Kill()
	return p.start(ctx)
}

// Stop asks the process to end with SIGTERM, and kills it if it does not.
func (p *Process) Stop() {
	if r := p.lastRun(); r != nil {
		_ = r.cmd.Process.Signal(syscall.SIGTERM) // Fails only if it has already ended.
		select {
		case <-r.exited:
		case <-time.After(stopTimeout):
			p.Kill()
		}
	}
}

// Kill ends the process with SIGKILL and waits until it is gone.
func (p *Process) Kill() {
	if r := p.lastRun(); r != nil {
		_ = r.cmd.Process.Kill() // Fails only if it has already ended.
		<-r.exited
	}
}

// Running reports whether the process is alive.
func (p *Process) Running() bool {
	r := p.lastRun()
	if r == nil {
		return false
	}
	select {
	case <-r.exited:
		return false
	default:
		return true
	}
}

// PID returns the id that the process has or last had, or 0 if it never started.
func (p *Process) PID() int {
	if r := p.lastRun(); r != nil {
		return r.cmd.Process.Pid
	}
	return 0
}

// LogPath returns the file that holds the output of all the process's runs.
func (p *Process) LogPath() string { return p.logPath }

// LogTail returns the last lines of the process's output.
func (p *Process) LogTail() string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-logTailLines):], "\n")
}

func (p *Process) lastRun() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last
}

// close kills the process for good.
func (p *Process) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.Kill()
}

func (p *Process) start(ctx context.Context) error {
	if err := p.spawn(); err != nil {
		return fmt.Errorf("starting %s: %w", p.name, err)
	}
	var notReady error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(ctx context.Context) (bool, error) {
		if !p.Running() {
			return false, errors.New(p.lastRun().cmd.ProcessState.String())
		}
		notReady = p.ready(ctx)
		return notReady == nil, nil
	})
	if err != nil {
		p.Kill()
		return fmt.Errorf("%s did not become ready: %w\nIts log ends:\n%s", p.name, errors.Join(err, notReady), p.LogTail())
	}
	return nil
}

func (p *Process) spawn() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return errClosed
	}
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // The child has its own descriptor.

	// The child outlives the context of the call that starts it.
	cmd := exec.Command(p.binary, p.args...) //nolint:gosec,noctx // The sandbox built the binary.
	cmd.Dir, cmd.Env = filepath.Dir(p.logPath), append(childEnvironment(), p.env...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, childAttributes()
	r := &run{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // See childAttributes.
		defer runtime.UnlockOSThread()
		defer close(r.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // The outcome is in cmd.ProcessState.
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	p.last = r
	return nil
}

// childEnvironment drops the variables by which a child could find another cluster or another etcd.
func childEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "KUBE") || strings.HasPrefix(variable, "ETCD_")
	})
}

// takenPorts keeps a port from being handed out twice before its first user listens on it.
var takenPorts sync.Map

// freePort returns a loopback port on which nothing listens.
func freePort(ctx context.Context) (string, error) {
	for {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, "0"))
		if err != nil {
			return "", fmt.Errorf("finding a free port: %w", err)
		}
		port := listener.Addr().(*net.TCPAddr).Port
		if err := listener.Close(); err != nil {
			return "", err
		}
		if _, taken := takenPorts.LoadOrStore(port, true); !taken {
			return strconv.Itoa(port), nil
		}
	}
}

func loopbackURL(scheme, port string) string {
	return scheme + "://" + net.JoinHostPort(loopback, port)
}
