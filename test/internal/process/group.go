package process

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
)

var errClosed = errors.New("its cluster is closed")

// Group is the processes of one cluster.
type Group struct {
	logDir string

	mu        sync.Mutex
	processes []*Process
	closed    bool
}

// NewGroup returns a group whose processes run in logDir, and each add to the file NAME.log there.
func NewGroup(logDir string) *Group { return &Group{logDir: logDir} }

// Start starts a process that Close will end, and waits until it is ready. If it exits instead, the error ends with its log.
func (g *Group) Start(ctx context.Context, spec Spec) (*Process, error) {
	p := &Process{spec: spec, logPath: filepath.Join(g.logDir, spec.Name+".log")}
	g.mu.Lock()
	p.closed = g.closed
	g.processes = append(g.processes, p)
	g.mu.Unlock()
	return p, p.start(ctx)
}

// All returns every process that the group has started, running or not.
func (g *Group) All() []*Process {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.processes)
}

// Close kills the processes for good, the newest first. Their data is about to be thrown away, so nothing is gained by
// a graceful stop.
func (g *Group) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	for _, p := range slices.Backward(g.processes) {
		p.close()
	}
}
