package app

import (
	"context"
	"errors"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	serverconfig "k8s.io/kubernetes/cmd/kube-scheduler/app/config"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"

	"berth.dev/berth/internal/kube/fence"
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

// fenceWrites lets the scheduler's client write only under a live lease, if it has one to take. The process then
// outlasts an outage, and exits as soon as it sees a successor. Call it before the client is first used.
//
// Upstream's set-up makes the client and hands it to the plugins in one step. But all its API groups share one HTTP client,
// whose transport can still be replaced. Events and the lease itself have clients of their own.
func fenceWrites(ctx context.Context, f *fence.Fence, completed *serverconfig.CompletedConfig) error {
	election := completed.LeaderElection
	if election == nil {
		return nil
	}
	client, ok := completed.Client.CoreV1().RESTClient().(*rest.RESTClient)
	if !ok || client.Client == nil {
		return errors.New("the scheduler's client has no transport in which to fence its writes")
	}
	if err := f.Patient(election); err != nil {
		return err
	}
	client.Client.Transport = f.Transport(client.Client.Transport)
	go func() {
		select {
		case <-f.Lost():
			klog.FlushAndExit(klog.ExitFlushTimeout, 1)
		case <-ctx.Done():
		}
	}()
	return nil
}
