// Package simulate runs Berth's real profile, in process, on a snapshot. It has no connection to a cluster.
//
// The scheduler is built as in production but never run. Its informers list the snapshot once, and from then on the
// simulation alone changes their stores, between cycles, so a result does not depend on timing. A pod's cycle ends
// after Permit: its reservation is kept for good, and stands for the binding and the volumes.
package simulate

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/scheduler/registry"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/source/declared"
	"berth.dev/berth/internal/source/objects"
	"berth.dev/berth/internal/source/snapshot"
)

// Simulation is a scheduler, and the controllers that feed it, on a snapshot. It is not safe for concurrent use.
type Simulation struct {
	// State is the plugins' own, and Cluster is its Objects: the cluster as the simulation has made it so far.
	State   *state.State
	Cluster *objects.Cache
	// Objects is the snapshot that it began with.
	Objects *snapshot.Snapshot

	scheduler *scheduler.Scheduler
	nodes     *schedulercache.Snapshot
	admission admission
	// seatTimeout is how long a set whose pod is not ready is expected to go on.
	seatTimeout time.Duration

	queue []*entry
	sets  []*controller
	// placed has the last attempt of each pod that has been given a node, and atPermit those that still wait there.
	placed   map[types.UID]*Attempt
	atPermit []*entry
	// created are the pods that it has made, and refused, by "namespace/name", those that it could not.
	created sets.Set[types.UID]
	refused map[string]*Refusal
}

// Start loads a snapshot, which it does not change. The simulation ends with ctx.
func Start(ctx context.Context, snap *snapshot.Snapshot, profiles Profiles) (*Simulation, error) {
	ctx = quiet(ctx)
	s := &Simulation{
		Objects: snap, nodes: schedulercache.NewEmptySnapshot(), admission: newAdmission(snap),
		seatTimeout: profiles.seatTimeout(), placed: map[types.UID]*Attempt{},
		created: sets.New[types.UID](), refused: map[string]*Refusal{},
	}
	client, err := s.newClient(snap)
	if err != nil {
		return nil, err
	}
	provider := &state.Provider{Clock: stoppedClock(time.Now()), Resources: declared.Fixed(customResources(snap))}
	factory := scheduler.NewInformerFactory(client, 0, nil)
	s.scheduler, err = scheduler.New(ctx, client, factory, nil,
		func(string) events.EventRecorderLogger { return &events.FakeRecorder{} },
		scheduler.WithProfiles(profiles...), scheduler.WithFrameworkOutOfTreeRegistry(registry.New(provider)),
		scheduler.WithNodeInfoSnapshot(s.nodes), scheduler.WithParallelism(1),
		scheduler.WithPercentageOfNodesToScore(new(int32(100))))
	if err != nil {
		return nil, fmt.Errorf("building the scheduler: %w", err)
	}
	s.State, err = provider.For(ctx, s.scheduler.Profiles[profiles[0].SchedulerName])
	if err != nil {
		return nil, err
	}
	s.Cluster = s.State.Objects
	factory.StartWithContext(ctx)
	err = errors.Join(factory.WaitForCacheSyncWithContext(ctx).AsError(), s.scheduler.WaitForHandlersSync(ctx), s.State.Sync(ctx))
	if err != nil {
		return nil, err
	}
	s.fillQueue()
	return s, nil
}

// Create adds a copy of a manifest's pod for Berth, unless one of its name exists.
func (s *Simulation) Create(pod *v1.Pod, profiles Profiles) {
	if s.Cluster.Index.Pod(pod.Namespace, pod.Name) == nil {
		pod = pod.DeepCopy()
		pod.CreationTimestamp.Reset()
		pod.DeletionTimestamp, pod.Status, pod.Spec.SchedulerName = nil, v1.PodStatus{}, profiles.For(pod.Spec.SchedulerName)
		s.create(pod, s.admission.last.Add(time.Microsecond))
	}
}

// stoppedClock keeps seats and waits from timing out, however long a simulation takes.
type stoppedClock time.Time

func (c stoppedClock) Now() time.Time                  { return time.Time(c) }
func (c stoppedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// quiet drops the scheduler's log, which is about a cluster that does not exist.
func quiet(ctx context.Context) context.Context { return klog.NewContext(ctx, klog.Logger{}) }

// newClient returns a client that serves the snapshot, and refuses every write. Preemption would otherwise delete its
// victims from another goroutine.
func (s *Simulation) newClient(snap *snapshot.Snapshot) (*fake.Clientset, error) {
	client := fake.NewSimpleClientset() // NewClientset tracks field owners, which is slow and unused here.
	for _, verb := range []string{"create", "update", "patch", "delete"} {
		client.PrependReactor(verb, "*", func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, errors.New("a simulation does not write")
		})
	}
	for object := range s.admission.stored(snap) {
		if err := client.Tracker().Add(object); err != nil {
			return nil, fmt.Errorf("loading the snapshot: %w", err)
		}
	}
	return client, nil
}

// profileOf returns the profile that a pod's spec names, or nil.
func (s *Simulation) profileOf(spec *v1.PodSpec) framework.Framework {
	return s.scheduler.Profiles[spec.SchedulerName]
}

// NodeOf returns where a pod is, or has been placed, or "".
func (s *Simulation) NodeOf(pod *v1.Pod) string {
	if attempt := s.placed[pod.UID]; attempt != nil {
		return attempt.Node
	}
	return pod.Spec.NodeName
}

// Placed returns the attempt in which the simulation has placed a pod, or nil.
func (s *Simulation) Placed(pod *v1.Pod) *Attempt { return s.placed[pod.UID] }
