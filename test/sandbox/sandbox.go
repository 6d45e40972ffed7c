package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"berth.dev/berth/test/internal/admin"
	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/internal/controlplane"
	"berth.dev/berth/test/internal/process"
	"berth.dev/berth/test/sandbox/csi"
	"berth.dev/berth/test/sandbox/kubelet"
)

// Options configures a Cluster. The zero value is ready to use.
type Options struct {
	// Progress, if set, is told of each step of the start, in words for a person.
	Progress func(step string)
	// SkipInstall leaves out manifests/install.yaml, for a caller that installs Berth itself.
	SkipInstall bool
	// SkipCRDs leaves out the manifest's CRDs, as on a cluster where only the scheduler is installed.
	SkipCRDs bool
	// CSI configures the simulated driver.
	CSI csi.Options
	// APIServerFlags, ControllerManagerFlags and StockSchedulerFlags come after the sandbox's own.
	APIServerFlags, ControllerManagerFlags, StockSchedulerFlags []string
}

// Cluster is a running sandbox. It starts with no nodes, no storage classes and no Berth: see AddNode,
// AddStorageClass and StartBerth.
type Cluster struct {
	// Dir holds the cluster's data, credentials and logs. Close removes it.
	Dir string
	// Admin acts as the cluster's administrator.
	*admin.Admin
	// CSI is the simulated driver.
	CSI *csi.Driver
	// APIServer keeps its address and its data across a Restart.
	APIServer *process.Process
	// StockScheduler is upstream's kube-scheduler, serving default-scheduler.
	StockScheduler *Scheduler

	options     Options
	root        string
	credentials *controlplane.Credentials
	processes   *process.Group

	// mu guards the fields below.
	mu sync.Mutex
	// started counts the replicas of each of Berth's programs, to number their files.
	started map[string]int
	closed  bool
	// stops end what is simulated in this process.
	stops []func()
}

// Start builds whatever is out of date and starts a cluster. ctx bounds only the start: the caller must call Close.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	root, err := build.Root(ctx)
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: options, root: root, started: map[string]int{}}
	if err := build.Update(ctx, root, options.Progress, build.ControlPlane()...); err != nil {
		return nil, err
	}
	c.Dir, err = os.MkdirTemp("", "berth-sandbox-")
	if err != nil {
		return nil, err
	}
	c.processes = process.NewGroup(c.Dir)
	c.progress("Starting the control plane")
	for _, step := range []func(context.Context) error{
		c.startAPIServer,
		c.installManifest,
		c.startControllerManager,
		c.startStockScheduler,
		c.startSimulators,
	} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

// Close ends every process of the cluster and removes its directory. It may be called more than once.
func (c *Cluster) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true
	for _, stop := range c.stops {
		stop()
	}
	c.processes.Close()
	return os.RemoveAll(c.Dir)
}

// Processes returns every child process that the cluster has started, running or not.
func (c *Cluster) Processes() []*process.Process { return c.processes.All() }

// launch starts a program as a child that Close will end, and waits until ready succeeds.
func (c *Cluster) launch(
	ctx context.Context, name string, prog build.Program, args []string, ready func(context.Context) error,
) (*process.Process, error) {
	spec := process.Spec{Name: name, Binary: prog.Path(c.root), Args: args, Ready: ready}
	if prog == build.APIServer {
		spec.Env = controlplane.APIServerEnvironment
	}
	return c.processes.Start(ctx, spec)
}

func (c *Cluster) startSimulators(startCtx context.Context) error {
	log, err := os.Create(c.path("simulators.log"))
	if err != nil {
		return err
	}
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(log), textlogger.Verbosity(2)))
	ctx, cancel := context.WithCancel(klog.NewContext(context.WithoutCancel(startCtx), logger))
	c.stops = append(c.stops, func() {
		cancel()
		_ = log.Close() // The file is about to be removed.
	})
	// They outlive startCtx, but give up with it while they are starting.
	detach := context.AfterFunc(startCtx, cancel)
	defer detach()

	if err := kubelet.Start(ctx, c.Client); err != nil {
		return fmt.Errorf("starting the kubelet: %w", err)
	}
	c.CSI, err = csi.Start(ctx, c.Client, c.options.CSI)
	if err != nil {
		return fmt.Errorf("starting the CSI driver: %w", err)
	}
	return nil
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }

func (c *Cluster) progress(step string) {
	if c.options.Progress != nil {
		c.options.Progress(step)
	}
}
