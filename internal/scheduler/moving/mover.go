package moving

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"

	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/scheduler/planner/probe"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/scheduler/state/moves"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// recheck is how often a move that wants room is looked at unasked. Nothing announces that a pod has left room or taken it.
	recheck = 2 * time.Second
	// workers is how many writes can be under way. One move is planned at a time.
	workers = 4
	// restFactor leaves the pods most of the time: after planning, a worker rests for so many times as long.
	restFactor = 4 * workers
)

type mover struct {
	state    *state.State
	cache    schedulercache.Cache
	snapshot *schedulercache.Snapshot
	turn     turn
	// profiles are by scheduler name.
	profiles map[string]profile
	write    WriteFn
}

type profile struct {
	handle fwk.Handle
	probes *probe.Profile
}

// Install has a scheduler answer moves from when leading is closed until ctx ends. Call it before the informers start.
func Install(ctx context.Context, sched *scheduler.Scheduler, s *state.State, write WriteFn, leading <-chan struct{}) error {
	mv, err := newMover(ctx, sched, s, write)
	if err != nil {
		return err
	}
	sched.NextEntity = mv.turn.around(ctx, sched.NextEntity)
	for range workers {
		go mv.work(ctx, leading)
	}
	return nil
}

func newMover(ctx context.Context, sched *scheduler.Scheduler, s *state.State, write WriteFn) (*mover, error) {
	mv := &mover{state: s, cache: sched.Cache, turn: newTurn(), profiles: map[string]profile{}, write: write}
	for name, handle := range sched.Profiles {
		snapshot, isUpstreams := handle.SnapshotSharedLister().(*schedulercache.Snapshot)
		if !isUpstreams {
			return nil, errors.New("this scheduler framework has no snapshot that can be updated between cycles")
		}
		probes, err := probe.NewProfile(ctx, handle, s)
		if err != nil {
			return nil, err
		}
		mv.snapshot = snapshot // All profiles share one.
		mv.profiles[name] = profile{handle: handle, probes: probes}
	}
	return mv, nil
}

func (mv *mover) work(ctx context.Context, leading <-chan struct{}) {
	select {
	case <-leading:
	case <-ctx.Done():
		return
	}
	due := mv.state.Moves.Due
	for {
		ref, shutdown := due.Get()
		if shutdown {
			return
		}
		planning := mv.look(ctx, ref)
		due.Done(ref)
		select {
		case <-time.After(restFactor * planning):
		case <-ctx.Done():
		}
	}
}

// look brings a move's seat and status up to date, and returns for how long that has kept the pods waiting.
func (mv *mover) look(ctx context.Context, ref moves.Ref) time.Duration {
	if mv.state.Sync(ctx) != nil || !mv.turn.take(ctx) {
		return 0 // The scheduler is stopping.
	}
	began := time.Now()
	m := mv.state.Moves.Get(ref)
	status, err := mv.answer(ctx, ref, m)
	planning := time.Since(began)
	mv.turn.give()

	if m == nil {
		return planning
	}
	if err == nil {
		err = mv.writeIfChanged(ctx, m, status)
	}
	// After a conflict the watch is about to deliver the version that has won.
	isOutdated := apierrors.IsConflict(err) || apierrors.IsNotFound(err)
	if err != nil && !isOutdated && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Could not answer a move", "move", klog.KObj(m), "group", ref.Database)
	}
	if err != nil || move.WantsRoom(m) {
		mv.state.Moves.Due.AddAfter(ref, wait.Jitter(recheck, 0.2))
	}
	return planning
}

// nodes brings the snapshot up to date, as a cycle does first.
func (mv *mover) nodes(ctx context.Context, m *berth.MemberMove) ([]fwk.NodeInfo, error) {
	if err := mv.cache.UpdateSnapshot(klog.FromContext(ctx), mv.snapshot); err != nil {
		return nil, fmt.Errorf("updating the snapshot for %s: %w", m.Name, err)
	}
	nodes, err := mv.snapshot.NodeInfos().List()
	if err != nil {
		return nil, err
	}
	mv.state.FirstCycle.Run(ctx, nodes)
	return nodes, nil
}
