// Package seats is the BerthSeats plugin. It keeps this scheduler's pods out of the CPU and memory that planned and
// absent members will need, and checks a pod's node once more just before binding. BerthPlacement gives out the seats.
package seats

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Name is the plugin's name in a profile. List it after BerthVolumes, so that its PreBind runs after volumes are made.
const Name = berthconfig.BerthSeats

const stateKey fwk.StateKey = Name

type plugin struct {
	cluster *state.Cluster
}

var (
	_ fwk.PreFilterPlugin   = (*plugin)(nil)
	_ fwk.FilterPlugin      = (*plugin)(nil)
	_ fwk.PostFilterPlugin  = (*plugin)(nil)
	_ fwk.PreBindPlugin     = (*plugin)(nil)
	_ fwk.EnqueueExtensions = (*plugin)(nil)
	_ fwk.SignPlugin        = (*plugin)(nil)
)

// New makes the plugin. It takes no arguments.
func New(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	if args != nil {
		return nil, fmt.Errorf("%s takes no args; seatTimeout is in those of BerthPlacement", Name)
	}
	c, err := state.For(ctx, handle)
	if err != nil {
		return nil, err
	}
	return &plugin{c}, nil
}

func (pl *plugin) Name() string { return Name }

// preFilterState needs no update for preemption, since Filter reads the pods of the node that it is given.
type preFilterState struct {
	candidate *state.Candidate
	requests  state.Resources
}

func (s *preFilterState) Clone() fwk.StateData { return s }

func (pl *plugin) PreFilter(
	ctx context.Context, cycle fwk.CycleState, pod *v1.Pod, _ []fwk.NodeInfo,
) (*fwk.PreFilterResult, *fwk.Status) {
	candidate, err := pl.cluster.Candidate(ctx, cycle, pod)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	// A pod that has a node is here to be resized in place.
	if pod.Spec.NodeName != "" {
		return nil, fwk.NewStatus(fwk.Skip)
	}
	cycle.Write(stateKey, &preFilterState{candidate, state.RequestsOf(pod)})
	return nil, nil
}

func (pl *plugin) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

// Filter refuses a node on which the pod fits only by taking a seat. A member with data is never refused.
func (pl *plugin) Filter(_ context.Context, cycle fwk.CycleState, _ *v1.Pod, info fwk.NodeInfo) *fwk.Status {
	data, err := cycle.Read(stateKey)
	if err != nil {
		return fwk.AsStatus(err)
	}
	s := data.(*preFilterState)
	if s.candidate.Storage.Pinned {
		return nil
	}
	if short := pl.cluster.Unseats(s.candidate, &s.requests, info); short != "" {
		return fwk.NewStatus(fwk.Unschedulable,
			fmt.Sprintf("node(s) kept their %s as a seat for a database member that is planned or restarting", short))
	}
	return nil
}

// PostFilter says in the pod's event what one of the seats is for.
func (pl *plugin) PostFilter(
	_ context.Context, cycle fwk.CycleState, _ *v1.Pod, _ fwk.NodeToStatusReader,
) (*fwk.PostFilterResult, *fwk.Status) {
	if candidate := state.CandidateIn(cycle); candidate != nil {
		if seat := candidate.Seat(); seat != "" {
			return nil, fwk.NewStatus(fwk.Unschedulable, seat)
		}
	}
	return nil, fwk.NewStatus(fwk.Unschedulable)
}

func (pl *plugin) PreBindPreFlight(
	_ context.Context, cycle fwk.CycleState, _ *v1.Pod, _ string,
) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	return state.CandidateIn(cycle).RecheckPreFlight()
}

// PreBind checks that the node still fits. Provisioning can take minutes, in which the default scheduler sees it empty.
func (pl *plugin) PreBind(_ context.Context, _ fwk.CycleState, pod *v1.Pod, _ string) *fwk.Status {
	return pl.cluster.Recheck(pod)
}

// SignPod adds what decides, besides its requests, which seats hold against a pod.
func (pl *plugin) SignPod(_ context.Context, pod *v1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	return []fwk.SignFragment{{Key: "v1.Pod.Spec.Priority", Value: pod.Spec.Priority}}, nil
}

// EventsToRegister lists what can leave room beside the seats. The end of a seat wakes the pod directly.
func (pl *plugin) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	return []fwk.ClusterEventWithHint{
		requeue.On(fwk.AssignedPod, fwk.Delete|fwk.UpdatePodScaleDown, nil),
		requeue.On(fwk.TargetPod, fwk.UpdatePodScaleDown, nil),
		requeue.On(fwk.Node, fwk.Add|fwk.UpdateNodeAllocatable, nil),
	}, nil
}
