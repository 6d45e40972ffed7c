package simulate

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/scheduler/planner/probe"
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
	// Replaced are the pods that rollouts have taken down, in that order, with those together that went at once. Lapses are the
	// moments at which a rollout or a scale-down has cost a group its quorum.
	Replaced [][]cache.ObjectName
	Lapses   []Lapse
	// Preempted are the members that preemption has evicted after a manifest was applied. Their controllers make them again.
	Preempted []*v1.Pod

	profiles  Profiles
	scheduler *scheduler.Scheduler
	// probes are by profile, and are made when a move first needs them.
	probes    map[string]*probe.Profile
	informers informers.SharedInformerFactory
	// nodes is the scheduler's view of the nodes and their pods, as of the latest cycle.
	nodes     *schedulercache.Snapshot
	admission admission
	limits    *limits
	began     time.Time

	// queue has the pods that wait for a cycle, in no order.
	queue []*entry
	// controllers are those with work still to do, the oldest first.
	controllers []*controller
	// placed has the last attempt of each pod that has been given a node.
	placed map[types.UID]*Attempt
	// atPermit are the placed pods that may still wait at Permit, and so may yet lose their nodes.
	atPermit []*entry

	// created are the pods that it has made, and rejected those that it could not.
	created  sets.Set[types.UID]
	rejected map[cache.ObjectName]*Rejection
	// former has the pods that it has taken down so that others of their names are made, and ailing those that were not ready.
	former map[cache.ObjectName]*v1.Pod
	ailing sets.Set[cache.ObjectName]
	// deletions counts the pods that it has deleted.
	deletions int
	// remakesVictims is true if it fills in Preempted.
	remakesVictims bool
	// unseenClaims are the former pods of which a claim was not found.
	unseenClaims sets.Set[cache.ObjectName]
	// neverPreempts is true if the pods that it makes may take only free room.
	neverPreempts bool
}

// Start loads a snapshot, which it does not change. The simulation ends with ctx.
func Start(ctx context.Context, snap *snapshot.Snapshot, profiles Profiles) (*Simulation, error) {
	s, err := load(ctx, snap, profiles)
	if err != nil {
		return nil, err
	}
	s.fillQueue()
	s.startSets(nil)
	s.advanceControllers()
	return s, nil
}

// load builds the scheduler, and has it see a snapshot. Nothing is queued yet.
func load(ctx context.Context, snap *snapshot.Snapshot, profiles Profiles) (*Simulation, error) {
	ctx = Quiet(ctx)
	s := &Simulation{
		Snapshot:     snap,
		profiles:     profiles,
		probes:       map[string]*probe.Profile{},
		nodes:        schedulercache.NewEmptySnapshot(),
		admission:    newAdmission(snap),
		began:        time.Now(),
		placed:       map[types.UID]*Attempt{},
		created:      sets.New[types.UID](),
		rejected:     map[cache.ObjectName]*Rejection{},
		former:       map[cache.ObjectName]*v1.Pod{},
		unseenClaims: sets.New[cache.ObjectName](),
		ailing:       sets.New[cache.ObjectName](),
	}
	client := newClient()
	s.informers = s.newInformers(client)
	provider := &state.Provider{
		Clock:       stoppedClock(s.began),
		Autoscalers: autoscalers.Fixed(snap.Others),
		Resources:   declared.Fixed(customResources(snap)),
	}
	var err error
	s.scheduler, err = scheduler.New(ctx, client, s.informers, nil, discardEvents,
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
	for _, m := range snap.MemberMoves() {
		s.State.Moves.Observe(nil, m)
	}

	if err := s.sync(ctx); err != nil {
		return nil, err
	}
	s.limits = newLimits(snap, s.Cluster)
	s.bindWaitingClaims()
	return s, nil
}

// sync starts the informers, and waits until the scheduler and the plugins have seen the whole snapshot.
func (s *Simulation) sync(ctx context.Context) error {
	s.informers.StartWithContext(ctx)
	if err := s.informers.WaitForCacheSyncWithContext(ctx).AsError(); err != nil {
		return err
	}
	if err := s.scheduler.WaitForHandlersSync(ctx); err != nil {
		return err
	}
	return s.State.Sync(ctx)
}

// stoppedClock keeps seats and waits from timing out, however long a simulation takes.
type stoppedClock time.Time

func (c stoppedClock) Now() time.Time                  { return time.Time(c) }
func (c stoppedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// Quiet drops the scheduler's log, which is about a cluster that does not exist.
func Quiet(ctx context.Context) context.Context { return klog.NewContext(ctx, klog.Logger{}) }

// discardEvents gives a profile a recorder that keeps nothing.
func discardEvents(string) events.EventRecorderLogger { return &events.FakeRecorder{} }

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
