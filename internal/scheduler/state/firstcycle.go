package state

import (
	"context"
	"sync"

	fwk "k8s.io/kube-scheduler/framework"
)

// FirstCycle is the work that a scheduler owes before it places any pod, and that needs a cycle's snapshot of the nodes. A
// standby runs no cycle, so it does that work when it comes to lead.
type FirstCycle struct {
	tasks []func(context.Context, []fwk.NodeInfo)
	once  sync.Once
}

// Add adds a task. Call it from a plugin's factory.
func (f *FirstCycle) Add(task func(context.Context, []fwk.NodeInfo)) { f.tasks = append(f.tasks, task) }

// Run runs the tasks of all profiles, the first time that it is called. Call it from PreFilter, and never from a probe.
func (f *FirstCycle) Run(ctx context.Context, nodes []fwk.NodeInfo) {
	f.once.Do(func() {
		for _, task := range f.tasks {
			task(ctx, nodes)
		}
	})
}
