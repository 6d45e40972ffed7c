package controllertest

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"
	"k8s.io/utils/clock"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"
	fakeelection "sigs.k8s.io/controller-runtime/pkg/leaderelection/fake"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/controller/autoscaler"
	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/source/config"
)

// prepareProcess sets what the libraries keep in globals.
var prepareProcess = sync.OnceFunc(func() {
	// controller-runtime complains if it has no logger. A replica's own lines go to its test.
	log.SetLogger(klog.Background())
	// The default handlers pace errors by the time since the last one, on the real clock. In a bubble, whose clock begins in
	// the year 2000, the first error would sleep for decades.
	utilruntime.ErrorHandlers = []utilruntime.ErrorHandler{logError}
})

func logError(ctx context.Context, err error, message string, keysAndValues ...any) {
	klog.FromContext(ctx).Error(err, message, keysAndValues...)
}

// Replica is one process of berth-controller.
type Replica struct {
	// Dependencies are for the controllers under test. The clock is the bubble's.
	controller.Dependencies
	Manager manager.Manager
	// Registry has the metrics of this replica alone.
	Registry *prometheus.Registry

	t       *testing.T
	logger  klog.Logger
	lease   fakeelection.ControllableResourceLockInterface
	ctx     context.Context //nolint:containedctx // It is the life of the replica, which spans several calls.
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// NewReplica returns one that has not started. placementArgs are those of the scheduler's plugin, as a YAML mapping on one
// line without its braces: "seatTimeout: 1m". The replica stops when the test ends.
func (c *Cluster) NewReplica(placementArgs string) *Replica {
	t := c.t
	t.Helper()
	prepareProcess()
	r := &Replica{t: t, Registry: prometheus.NewRegistry()}
	r.logger = ktesting.NewLogger(t, ktesting.NewConfig(ktesting.Verbosity(4), ktesting.BufferLogs(true)))
	r.ctx, r.cancel = context.WithCancel(klog.NewContext(t.Context(), r.logger))
	t.Cleanup(r.Stop)

	lease, err := fakeelection.NewResourceLock(nil, nil, leaderelection.Options{})
	Must(t, err)
	r.lease = lease.(fakeelection.ControllableResourceLockInterface)
	r.Manager, err = c.newManager(r)
	Must(t, err)
	model, err := groups.New(r.ctx, r.Manager, settings(t, placementArgs))
	Must(t, err)

	r.Dependencies = controller.Dependencies{
		Client:   c.replicaClient(r.Manager.GetCache()),
		Reader:   c.Client,
		Groups:   model,
		Clock:    clock.RealClock{},
		Recorder: recorder{cluster: c},
		Metrics:  r.Registry,
	}
	return r
}

func (c *Cluster) newManager(r *Replica) (manager.Manager, error) {
	mapper := testrestmapper.TestOnlyStaticRESTMapper(c.Client.Scheme())
	server := &rest.Config{Host: "http://cluster.invalid", QPS: -1, Transport: transport{cluster: c, mapper: mapper}}
	return manager.New(server, manager.Options{
		Scheme:                              c.Client.Scheme(),
		Logger:                              r.logger,
		MapperProvider:                      func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mapper, nil },
		LeaderElection:                      true,
		LeaderElectionResourceLockInterface: r.lease,
		Metrics:                             metricsserver.Options{BindAddress: "0"},
		Controller:                          ctrlconfig.Controller{SkipNameValidation: new(true)},
	})
}

// parsedSettings has them by their arguments. Compiling the recognisers takes longer than most tests do.
var parsedSettings sync.Map

func settings(t *testing.T, placementArgs string) *config.Settings {
	t.Helper()
	if parsed, isParsed := parsedSettings.Load(placementArgs); isParsed {
		return parsed.(*config.Settings)
	}
	path := filepath.Join(t.TempDir(), "config.yaml")
	Must(t, os.WriteFile(path, []byte(`
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: berth
    pluginConfig: [{name: BerthPlacement, args: {`+placementArgs+`}}]`), 0o600))
	parsed, err := config.FromFile(path)
	Must(t, err)
	parsedSettings.Store(placementArgs, parsed)
	return parsed
}

// Start starts the replica as the leader. When it returns, one second has passed and the caches have synced.
func (r *Replica) Start(controllers ...controller.Controller) {
	r.t.Helper()
	for _, c := range controllers {
		Must(r.t, c.SetupWithManager(r.ctx, r.Manager))
	}
	r.running.Go(func() {
		if err := r.Manager.Start(r.ctx); err != nil {
			r.t.Errorf("the manager failed: %v", err)
		}
	})
	Advance(time.Second)
}

// StartAsStandby is like Start, but the replica does not get the lease until Lead is called.
func (r *Replica) StartAsStandby(controllers ...controller.Controller) {
	r.t.Helper()
	r.lease.BlockLeaderElection()
	r.Start(controllers...)
}

// Lead lets a standby take over, and returns a second after it has.
func (r *Replica) Lead() {
	r.lease.UnblockLeaderElection()
	<-r.Manager.Elected()
	Advance(time.Second)
}

// Stop returns when the replica has stopped.
func (r *Replica) Stop() {
	r.cancel()
	r.running.Wait()
}

// Log returns what the replica has logged, up to verbosity 4.
func (r *Replica) Log() string {
	return r.logger.GetSink().(ktesting.Underlier).GetBuffer().String()
}

// Gauge returns the value of a series, or -1 if there is none. The values of its labels are in the order of their names.
func (r *Replica) Gauge(name string, labelValues ...string) float64 {
	r.t.Helper()
	families, err := r.Registry.Gather()
	Must(r.t, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			var values []string
			for _, label := range series.GetLabel() {
				values = append(values, label.GetValue())
			}
			if family.GetName() == name && slices.Equal(values, labelValues) {
				return series.GetGauge().GetValue()
			}
		}
	}
	return -1
}

// Detect returns the replica's view of the cluster's autoscalers. Call it before the replica starts.
func (r *Replica) Detect(mode autoscaler.Mode) *autoscaler.Detector {
	r.t.Helper()
	detector, err := autoscaler.Detect(r.ctx, mode, r.Manager.GetConfig(), r.Groups, r.Clock)
	Must(r.t, err)
	return detector
}
