package app

import (
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"
)

// leadersQueue tells when the scheduler has taken the lease. Upstream tells a plugin nothing of that, but it runs its
// queue only then, and only once: a leader that loses the lease exits.
type leadersQueue struct {
	queue.SchedulingQueue
	leading chan<- struct{}
}

// Run implements queue.SchedulingQueue.
func (q leadersQueue) Run(logger klog.Logger) {
	close(q.leading)
	q.SchedulingQueue.Run(logger)
}
