package replica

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

	"berth.dev/berth/internal/kube/fence"
)

// Election is a replica's bid for the lease. A nil one is that of a replica which runs without.
type Election struct {
	config leaderelection.LeaderElectionConfig
	fence  *fence.Fence
}

// NewElection makes a bid for the lease that the settings name. It returns nil if they turn the election off.
func NewElection(server *rest.Config, settings componentbaseconfig.LeaderElectionConfiguration) (*Election, error) {
	if !settings.LeaderElect {
		return nil, nil //nolint:nilnil // There is no election.
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("naming this replica: %w", err)
	}
	holder := resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())}
	lock, err := resourcelock.NewFromKubeconfig(
		resourcelock.LeasesResourceLock, settings.ResourceNamespace, settings.ResourceName, holder, server, settings.RenewDeadline.Duration)
	if err != nil {
		return nil, err
	}
	e := &Election{
		config: leaderelection.LeaderElectionConfig{
			Name:          settings.ResourceName,
			Lock:          lock,
			LeaseDuration: settings.LeaseDuration.Duration,
			RenewDeadline: settings.RenewDeadline.Duration,
			RetryPeriod:   settings.RetryPeriod.Duration,
		},
		fence: fence.New(),
	}
	return e, e.fence.Patient(&e.config)
}

// Configure has a manager take part.
func (e *Election) Configure(options *manager.Options) {
	if e == nil {
		return
	}
	options.LeaderElection = true
	options.LeaderElectionID = e.config.Name
	options.LeaderElectionReleaseOnCancel = true
	options.LeaderElectionResourceLockInterface = e.config.Lock
	options.LeaseDuration = &e.config.LeaseDuration
	options.RenewDeadline = &e.config.RenewDeadline
	options.RetryPeriod = &e.config.RetryPeriod
}

// LeadersClient returns the reconcilers' client, which writes only under a live lease, and has the manager stop when that is
// lost. The manager's own client stays for what a standby writes too.
func (e *Election) LeadersClient(mgr manager.Manager) (client.Client, error) {
	if e == nil {
		return mgr.GetClient(), nil
	}
	if err := mgr.Add(Every(e.failIfLost)); err != nil {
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

func (e *Election) failIfLost(ctx context.Context) error {
	select {
	case <-e.fence.Lost():
		return errors.New("another replica has taken the lease")
	case <-ctx.Done():
		return nil
	}
}
