package app

import (
	"context"
	"errors"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	componentbaseconfig "k8s.io/component-base/config"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/kube/fence"
)

// RBAC cannot limit a create to one name.
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=create,namespace=berth-system
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=berth-controller,verbs=get;update,namespace=berth-system

// election is a replica's bid for the lease. A nil one is that of a replica which runs without.
type election struct {
	config leaderelection.LeaderElectionConfig
	fence  *fence.Fence
}

// newElection takes the timings of the scheduler's lease, so that one setting suits both to a control plane.
func (o *options) newElection(server *rest.Config, timings componentbaseconfig.LeaderElectionConfiguration) (*election, error) {
	if !o.leaderElect {
		return nil, nil //nolint:nilnil // There is no election.
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("naming this replica: %w", err)
	}
	holder := resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())}
	lock, err := resourcelock.NewFromKubeconfig(
		resourcelock.LeasesResourceLock, o.namespace, program, holder, server, timings.RenewDeadline.Duration)
	if err != nil {
		return nil, err
	}
	e := &election{
		config: leaderelection.LeaderElectionConfig{
			Lock:          lock,
			LeaseDuration: timings.LeaseDuration.Duration,
			RenewDeadline: timings.RenewDeadline.Duration,
			RetryPeriod:   timings.RetryPeriod.Duration,
		},
		fence: fence.New(),
	}
	return e, e.fence.Patient(&e.config)
}

// configure has a manager take part.
func (e *election) configure(options *manager.Options) {
	if e == nil {
		return
	}
	options.LeaderElection = true
	options.LeaderElectionID = program
	options.LeaderElectionReleaseOnCancel = true
	options.LeaderElectionResourceLockInterface = e.config.Lock
	options.LeaseDuration = &e.config.LeaseDuration
	options.RenewDeadline = &e.config.RenewDeadline
	options.RetryPeriod = &e.config.RetryPeriod
}

// leadersClient returns the reconcilers' client, which writes only under a live lease, and has the manager stop when that is
// lost. The manager's own client stays for what a standby writes too: the certificate.
func (e *election) leadersClient(mgr manager.Manager) (client.Client, error) {
	if e == nil {
		return mgr.GetClient(), nil
	}
	if err := mgr.Add(controller.EveryReplica(e.failIfLost)); err != nil {
		return nil, err
	}
	fenced := *mgr.GetHTTPClient()
	fenced.Transport = e.fence.Transport(fenced.Transport)
	return client.New(mgr.GetConfig(), client.Options{
		HTTPClient: &fenced,
		Scheme:     mgr.GetScheme(),
		Mapper:     mgr.GetRESTMapper(),
		Cache:      &client.CacheOptions{Reader: mgr.GetCache()},
	})
}

func (e *election) failIfLost(ctx context.Context) error {
	select {
	case <-e.fence.Lost():
		return errors.New("another replica has taken the lease")
	case <-ctx.Done():
		return nil
	}
}
