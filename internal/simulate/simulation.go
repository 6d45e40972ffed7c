package simulate

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/scheduler/registry"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/source/autoscalers"
	"berth.dev/berth/internal/source/declared"
	"berth.dev/berth/internal/source/objects"
	"berth.dev/berth/internal/source/snapshot"
)

// Simulation is a scheduler, and the controllers that feed it, on a snapshot. It is not safe for concurrent use.
type Simulation struct {
	// State is the plugins' own, and Cluster is its Snapshot: the cluster as the simulation has made it so far.
	State   *state.State
	Cluster *objects.Cache
	// Snapshot is what it began with.
	Snapshot *snapshot.Snapshot

	scheduler *scheduler.Scheduler
	// nodes is the scheduler's view of the nodes and their pods, as of the latest cycle.
	nodes     *schedulercache.Snapshot
	admission admission
	began     time.Time
	// seatTimeout is how long a set whose pod is not ready is expected to go on.
	seatTimeout time.Duration

	// queue has the pods that wait for a cycle, in no order.
	queue []*entry
	// sets are the StatefulSets that have pods still to create, the oldest first.
	sets []*controller
	// placed has the last attempt of each pod that has been given a node.
	placed map[types.UID]*Attempt
	// atPermit are the placed pods that may still wait at Permit, and so may yet lose their nodes.
	atPermit []*entry
	// created are the pods that it has made, and rejected, by "namespace/name", those that it could not.
	created  sets.Set[types.UID]
	rejected map[string]*Rejection
}

// Start loads a snapshot, which it does not change. The simulation ends with ctx.
func Start(ctx context.Context, snap *snapshot.Snapshot, profiles Profiles) (*Simulation, error) {
	ctx = Quiet(ctx)
	s := &Simulation{
		Snapshot:    snap,
		nodes:       schedulercache.NewEmptySnapshot(),
		admission:   newAdmission(snap),
		began:       time.Now(),
		seatTimeout: profiles.seatTimeout(),
		placed:      map[types.UID]*Attempt{},
		created:     sets.New[types.UID](),
		rejected:    map[string]*Rejection{},
	}
	client, err := s.newClient(snap)
	if err != nil {
		return nil, err
	}
	factory := scheduler.NewInformerFactory(client, 0, nil)
	provider := &state.Provider{
		Clock:       stoppedClock(s.began),
		Autoscalers: autoscalers.Fixed(snap.Others),
		Resources:   declared.Fixed(customResources(snap)),
	}
	s.scheduler, err = scheduler.New(ctx, client, factory, nil, discardEvents,
		scheduler.WithProfiles(profiles.exhaustive()...),
		scheduler.WithFrameworkOutOfTreeRegistry(registry.New(provider)),
		scheduler.WithNodeInfoSnapshot(s.nodes),
		// Every node is looked at, and in order, so that timing does not choose among them.
		scheduler.WithParallelism(1),
		scheduler.WithPercentageOfNodesToScore(new(int32(100))))
	if err != nil {
		return nil, fmt.Errorf("building the scheduler: %w", err)
	}

	// All profiles share one state, which their plugins have just built.
	s.State, err = provider.For(ctx, s.scheduler.Profiles[profiles[0].SchedulerName])
	if err != nil {
		return nil, err
	}
	s.Cluster = s.State.Objects
	s.State.Waker.ShareNothing()

	if err := s.load(ctx, factory); err != nil {
		return nil, err
	}
	s.fillQueue()
	return s, nil
}

// load starts the informers, and waits until the scheduler and the plugins have seen the whole snapshot.
func (s *Simulation) load(ctx context.Context, factory informers.SharedInformerFactory) error {
	factory.StartWithContext(ctx)
	if err := factory.WaitForCacheSyncWithContext(ctx).AsError(); err != nil {
		return err
	}
	if err := s.scheduler.WaitForHandlersSync(ctx); err != nil {
		return err
	}
	return s.State.Sync(ctx)
}

// Create adds a copy of a manifest's pod for Berth, unless one of its name exists. The pod is newer than all others.
func (s *Simulation) Create(pod *v1.Pod, profiles Profiles) {
	if s.Cluster.Pod(pod.Namespace, pod.Name) != nil {
		return
	}
	pod = pod.DeepCopy()
	pod.CreationTimestamp.Reset()
	pod.DeletionTimestamp = nil
	pod.Status = v1.PodStatus{}
	pod.Spec.SchedulerName = profiles.For(pod.Spec.SchedulerName)
	s.create(pod, s.admission.last.Add(time.Microsecond))
}

// stoppedClock keeps seats and waits from timing out, however long a simulation takes.
type stoppedClock time.Time

func (c stoppedClock) Now() time.Time                  { return time.Time(c) }
func (c stoppedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// Quiet drops the scheduler's log, which is about a cluster that does not exist.
func Quiet(ctx context.Context) context.Context { return klog.NewContext(ctx, klog.Logger{}) }

// discardEvents gives a profile a recorder that keeps nothing.
func discardEvents(string) events.EventRecorderLogger { return &events.FakeRecorder{} }

// newClient returns a client that serves the snapshot, and that no write changes. Preemption marks and deletes its victims
// from another goroutine, which logs a failure past any logger of ours, so those writes seem to succeed.
func (s *Simulation) newClient(snap *snapshot.Snapshot) (*fake.Clientset, error) {
	client := fake.NewSimpleClientset() // NewClientset tracks field owners, which is slow and unused here.
	for _, verb := range []string{"create", "update", "patch", "delete"} {
		client.PrependReactor(verb, "*", func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, errors.New("a simulation does not write")
		})
	}
	for _, verb := range []string{"patch", "delete"} {
		client.PrependReactor(verb, "pods", func(clienttesting.Action) (bool, runtime.Object, error) { return true, &v1.Pod{}, nil })
	}
	for object := range s.admission.stored(snap) {
		if pod, isPod := object.(*v1.Pod); isPod && pod.Spec.NodeName != "" {
			object = s.withOwnStartTime(pod)
		}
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

// Set returns the named StatefulSet, or nil.
func (s *Simulation) Set(namespace, name string) *appsv1.StatefulSet {
	return s.Cluster.StatefulSet(namespace, name)
}

// SetOf returns the StatefulSet that controls a pod, or nil.
func (s *Simulation) SetOf(pod *v1.Pod) *appsv1.StatefulSet {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != "StatefulSet" {
		return nil
	}
	return s.Set(pod.Namespace, owner.Name)
}
