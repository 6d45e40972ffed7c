package simulate

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/klog/v2"

	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/planner"
	"berth.dev/berth/internal/scheduler/planner/probe"
	"berth.dev/berth/internal/scheduler/state/moves"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// MoveResult is where a move would take its member.
type MoveResult struct {
	// Node is empty if there is no room, and Lacks then says why.
	Node  string
	Lacks string
	// DiskUnknown is true if a new volume is only taken to fit, since its class publishes no free space.
	DiskUnknown bool
}

// TryMove plans a move's successor as the scheduler does. m must have been described, and have status.claims. It is not changed.
//
// If there is a node, the simulation is left as after the move: the member is ready there, and its old volumes still use their
// disks. Otherwise the simulation is as it was.
func (s *Simulation) TryMove(ctx context.Context, m *berth.MemberMove) (MoveResult, error) {
	ctx = Quiet(ctx)
	if err := s.scheduler.Cache.UpdateSnapshot(klog.FromContext(ctx), s.nodes); err != nil {
		return MoveResult{}, err
	}
	nodes, err := s.nodes.NodeInfos().List()
	if err != nil {
		return MoveResult{}, err
	}
	s.State.FirstCycle.Run(ctx, nodes)

	tried := s.cleared(m)
	// A move of the cluster's that has the member's seat hands it over.
	earlier := move.Counting(s.State.Moves.Of(move.KeyOf(m)), m.Status.Member)
	if earlier != nil {
		tried.UID = earlier.UID
	}
	s.State.Moves.Observe(earlier, tried)
	result, err := s.carryOut(ctx, tried)

	s.State.Promises.UnseatMove(move.KeyOf(tried), tried.UID)
	s.State.Waker.Forget(moves.StandInUID(tried.UID))
	s.State.Moves.Observe(tried, nil)
	if earlier != nil && result.Node == "" && err == nil {
		s.State.Moves.Observe(nil, earlier)
		_, err = s.seat(ctx, planner.FindSuccessor(s.State, earlier))
	}
	return result, err
}

// cleared returns a copy of a move as the controller shows it to the scheduler.
func (s *Simulation) cleared(m *berth.MemberMove) *berth.MemberMove {
	tried := m.DeepCopy()
	tried.UID = uuid.NewUUID()
	if tried.Name == "" {
		tried.Name = "of " + m.Spec.Pod
	}
	if tried.CreationTimestamp.IsZero() {
		tried.CreationTimestamp = metav1.NewTime(s.admission.nextTime())
	}
	tried.Status.Phase = berth.MoveWaiting
	tried.Status.Conditions = []metav1.Condition{{Type: berth.ConditionCleared, Status: metav1.ConditionTrue}}
	return tried
}

func (s *Simulation) carryOut(ctx context.Context, m *berth.MemberMove) (MoveResult, error) {
	successor := planner.FindSuccessor(s.State, m)
	seating, err := s.seat(ctx, successor)
	if err != nil {
		return MoveResult{}, err
	}
	if seating.Node == "" {
		return MoveResult{Lacks: seating.Refusal.Words().Message}, nil
	}

	released := m.DeepCopy()
	released.Status.Phase = berth.MoveRebuilding
	released.Status.To = seating.Node
	s.State.Moves.Observe(m, released)
	node, lacks, err := s.remake(ctx, successor)
	if node == "" {
		return MoveResult{Lacks: lacks}, err
	}
	return MoveResult{Node: node, DiskUnknown: slices.ContainsFunc(successor.Model.Claims, s.isDiskUnknown)}, err
}

func (s *Simulation) seat(ctx context.Context, successor *planner.Successor) (planner.Seating, error) {
	if successor.Model.Pod == nil {
		return planner.Seating{Refusal: refusal.SuccessorUnknown{Member: successor.Move.Status.Member}}, nil
	}
	name := s.profiles.For(successor.Model.Pod.Spec.SchedulerName)
	if s.probes[name] == nil {
		probes, err := probe.NewProfile(ctx, s.scheduler.Profiles[name], s.State)
		if err != nil {
			return planner.Seating{}, fmt.Errorf("probing profile %s: %w", name, err)
		}
		s.probes[name] = probes
	}
	if err := s.scheduler.Cache.UpdateSnapshot(klog.FromContext(ctx), s.nodes); err != nil {
		return planner.Seating{}, err
	}
	nodes, err := s.nodes.NodeInfos().List()
	if err != nil {
		return planner.Seating{}, err
	}
	return successor.Seat(ctx, s.probes[name], nodes)
}

func (s *Simulation) isDiskUnknown(claim *v1.PersistentVolumeClaim) bool {
	class := s.Cluster.ClassOf(claim)
	if !storage.Unplaced(claim) || class == nil || class.Provisioner == volume.NotSupportedProvisioner {
		return false
	}
	return !s.State.Ledger.Tracks(class) || !storage.Delayed(class)
}
