package integration

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/test/sandbox"
)

const (
	// defaultParallelism replaces go test's one test a core, because these tests mostly wait.
	defaultParallelism = "12"
	maxPrivateClusters = 2
)

var (
	// busyCluster runs many worlds at once.
	busyCluster sharedCluster
	// quietCluster runs one world at a time: that of the test that holds quietTurn.
	quietCluster = sharedCluster{alone: true}
	quietTurn    sync.Mutex
	// controlledCluster is like busyCluster, with all of berth-controller.
	controlledCluster = sharedCluster{options: sandbox.Options{SkipInstall: true}}
	// privateSlots bounds how many private clusters run at once.
	privateSlots = make(chan struct{}, maxPrivateClusters)
)

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", defaultParallelism); err != nil { // The command line is parsed later, and wins.
		panic(err)
	}
	klog.SetLogger(klog.Logger{}) // Clients complain whenever a test stops a server.
	code := m.Run()
	if err := errors.Join(busyCluster.close(), quietCluster.close(), controlledCluster.close(), movingCluster.close()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// cluster is a sandbox with caches, so that waiting costs the API server nothing.
type cluster struct {
	*sandbox.Cluster
	stopCaches func()
	// alone is set if only one test at a time runs on the cluster.
	alone bool
	// sentinelOnce makes the pods of awaitHeldWakeUps.
	sentinelOnce sync.Once

	pods       corelisters.PodLister
	liveNodes  corelisters.NodeLister
	claims     corelisters.PersistentVolumeClaimLister
	events     corelisters.EventLister
	capacities storagelisters.CSIStorageCapacityLister
}

func startCluster(options sandbox.Options, alone bool) (*cluster, error) {
	ctx, cancel := context.WithCancel(context.Background())
	box, err := sandbox.Start(ctx, options)
	if err != nil {
		cancel()
		return nil, err
	}
	factory := informers.NewSharedInformerFactory(box.Client, 0)
	c := &cluster{
		Cluster:    box,
		stopCaches: cancel,
		alone:      alone,
		pods:       factory.Core().V1().Pods().Lister(),
		liveNodes:  factory.Core().V1().Nodes().Lister(),
		claims:     factory.Core().V1().PersistentVolumeClaims().Lister(),
		events:     factory.Core().V1().Events().Lister(),
		capacities: factory.Storage().V1().CSIStorageCapacities().Lister(),
	}
	if err := c.AddNode(ctx, bystander); err != nil {
		return nil, errors.Join(err, c.close())
	}
	factory.StartWithContext(ctx)
	if err := factory.WaitForCacheSyncWithContext(ctx).AsError(); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *cluster) close() error {
	c.stopCaches()
	return c.Close()
}

// sharedCluster starts a cluster, and Berth on it, when a test first needs them.
type sharedCluster struct {
	options sandbox.Options
	alone   bool

	clusterOnce, berthOnce sync.Once
	clusterErr, berthErr   error
	cluster                *cluster
	berth                  *sandbox.Scheduler
	controller             *sandbox.Controller
}

func (s *sharedCluster) get(t *testing.T) *cluster {
	t.Helper()
	s.clusterOnce.Do(func() { s.cluster, s.clusterErr = startCluster(s.options, s.alone) })
	if s.clusterErr != nil {
		t.Fatal(s.clusterErr)
	}
	return s.cluster
}

func (s *sharedCluster) getBerth(t *testing.T) *sandbox.Scheduler {
	t.Helper()
	c := s.get(t)
	s.berthOnce.Do(func() { s.berth, s.berthErr = c.StartBerth(t.Context(), sandbox.BerthOptions{}) })
	if s.berthErr != nil {
		t.Fatal(s.berthErr)
	}
	return s.berth
}

func (s *sharedCluster) close() error {
	if s.cluster == nil {
		return nil
	}
	return s.cluster.close()
}

// privateCluster returns a cluster that ends with the test.
func privateCluster(t *testing.T, options sandbox.Options) *cluster {
	t.Helper()
	takePrivateSlot(t)
	return clusterUntilEnd(t, options)
}

// clusterUntilEnd is privateCluster for a test that has its turn already.
func clusterUntilEnd(t *testing.T, options sandbox.Options) *cluster {
	t.Helper()
	const alone = true
	c, err := startCluster(options, alone)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func takePrivateSlot(t *testing.T) {
	t.Helper()
	privateSlots <- struct{}{}
	t.Cleanup(func() { <-privateSlots })
}

// trackSources lists the scheduler's source directories. The tests run the scheduler without importing it, and go
// test reuses a cached result unless something that the tests imported or read has changed.
var trackSources = sync.OnceValue(func() error {
	var errs []error
	for _, dir := range []string{"cmd", "internal", "pkg"} {
		errs = append(errs, filepath.WalkDir(filepath.Join("..", "..", dir),
			func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	return errors.Join(errs...)
})
