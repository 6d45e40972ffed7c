package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	pollInterval = 50 * time.Millisecond
	startTimeout = 2 * time.Minute
	stopTimeout  = 15 * time.Second
	logTailLines = 20
)

// Spec describes a server to run.
type Spec struct {
	// Name names the process in errors, and its log.
	Name   string
	Binary string
	Args   []string
	// Env is added to Environment.
	Env []string
	// Ready is called until it returns nil. Without it, the process is ready once it has started.
	Ready func(context.Context) error
}

// Process is a child process, which can be ended and started again with the same arguments.
type Process struct {
	spec    Spec
	logPath string

	// mu guards last, which is nil before the first start, and closed, which forbids another.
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

// start spawns the process and waits until it is ready. One that does not become ready is killed.
func (p *Process) start(ctx context.Context) error {
	if err := p.spawn(); err != nil {
		return fmt.Errorf("starting %s: %w", p.spec.Name, err)
	}
	if p.spec.Ready == nil {
		return nil
	}
	var notReady error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(ctx context.Context) (bool, error) {
		if !p.Running() {
			return false, errors.New(p.lastRun().cmd.ProcessState.String())
		}
		notReady = p.spec.Ready(ctx)
		return notReady == nil, nil
	})
	if err != nil {
		p.Kill()
		return fmt.Errorf("%s did not become ready: %w\nIts log ends:\n%s", p.spec.Name, errors.Join(err, notReady), p.LogTail())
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
	cmd := exec.Command(p.spec.Binary, p.spec.Args...) //nolint:gosec,noctx // The caller built the binary.
	cmd.Dir = filepath.Dir(p.logPath)
	cmd.Env = append(Environment(), p.spec.Env...)
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = childAttributes()
	r, err := startRun(cmd)
	if err != nil {
		return err
	}
	p.last = r
	return nil
}

// startRun starts a command from a goroutine that keeps its thread until the child has ended.
func startRun(cmd *exec.Cmd) (*run, error) {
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
	return r, <-started
}
