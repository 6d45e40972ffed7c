// Package seats is the BerthSeats plugin. It keeps this scheduler's pods from all that planned and absent members
// will need, and checks a pod's node once more just before binding. BerthPlacement gives out the seats.
package seats

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/scheduler/state/filters"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Name is the plugin's name in a profile. List it after BerthVolumes, so that its PreBind runs after volumes are made.
const Name = berthconfig.BerthSeats

const stateKey fwk.StateKey = Name

type plugin struct {
	state *state.State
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
	return Factory(state.Default)(ctx, args, handle)
}

// Factory is New for Berth's own programs, which say where the plugins' shared state comes from.
func Factory(provider *state.Provider) frameworkruntime.PluginFactory {
	return func(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		if args != nil {
			return nil, fmt.Errorf("%s takes no args; seatTimeout is in those of BerthPlacement", Name)
		}
		s, err := provider.For(ctx, handle)
		if err != nil {
			return nil, err
		}
		return &plugin{state: s}, nil
	}
}

// Name implements fwk.Plugin.
func (pl *plugin) Name() string { return Name }

// PreFilter starts the pod's check.
func (pl *plugin) PreFilter(
	ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, _ []fwk.NodeInfo,
) (*fwk.PreFilterResult, *fwk.Status) {
	candidate, err := cycle.Begin(ctx, pl.state, cycleState, pod)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	// A pod that has a node is here to be resized in place.
	if pod.Spec.NodeName != "" {
		return nil, fwk.NewStatus(fwk.Skip)
	}
	cycleState.Write(stateKey, candidate.CheckSeats(pod))
	return nil, nil
}

// PreFilterExtensions is nil, because Filter reads the pods of the node that it is given.
func (pl *plugin) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

// Filter refuses a node on which the pod fits only by taking from a seat. A member with data is refused only its growth.
func (pl *plugin) Filter(_ context.Context, cycleState fwk.CycleState, _ *v1.Pod, info fwk.NodeInfo) *fwk.Status {
	check, err := cycleState.Read(stateKey)
	if err != nil {
		return fwk.AsStatus(fmt.Errorf("%s is enabled for Filter but not for PreFilter", Name))
	}
	switch what := check.(*cycle.SeatCheck).Takes(info); what {
	case "":
		return nil
	case filters.Distance:
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, refusal.SummaryOfDistance)
	default:
		// Preempting other pods can leave room beside the seat.
		return fwk.NewStatus(fwk.Unschedulable, refusal.SummaryOfSeat(what))
	}
}

// PostFilter notes what a member with data waits for, and says in the pod's event what one of the seats is for.
func (pl *plugin) PostFilter(
	_ context.Context, cycleState fwk.CycleState, _ *v1.Pod, statuses fwk.NodeToStatusReader,
) (*fwk.PostFilterResult, *fwk.Status) {
	candidate := cycle.In(cycleState)
	if candidate != nil && candidate.Storage.Pinned {
		pl.state.Promises.AwaitsRoom(candidate.Subject, statuses)
	}
	if candidate == nil || candidate.Seat() == nil {
		return nil, fwk.NewStatus(fwk.Unschedulable)
	}
	return nil, candidate.Hint(fwk.Unschedulable, *candidate.Seat())
}

// PreBindPreFlight implements fwk.PreBindPlugin.
func (pl *plugin) PreBindPreFlight(
	_ context.Context, cycleState fwk.CycleState, _ *v1.Pod, _ string,
) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	return cycle.In(cycleState).RecheckPreFlight()
}

// PreBind checks that the node still fits. Provisioning can take minutes, in which the default scheduler sees it empty.
func (pl *plugin) PreBind(_ context.Context, cycleState fwk.CycleState, _ *v1.Pod, _ string) *fwk.Status {
	return cycle.In(cycleState).Recheck()
}

// SignPod adds what decides, besides its requests, which seats hold against a pod.
func (pl *plugin) SignPod(_ context.Context, pod *v1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	return []fwk.SignFragment{{Key: "v1.Pod.Spec.Priority", Value: pod.Spec.Priority}}, nil
}

// EventsToRegister lists what can leave room beside the seats. The end of a seat wakes the pod directly.
func (pl *plugin) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	return []fwk.ClusterEventWithHint{
		// Another pod may have left room.
		requeue.On(fwk.AssignedPod, fwk.Delete|fwk.UpdatePodScaleDown, nil),
		// The pod may now ask for less, or have labels that no seat is against.
		requeue.On(fwk.TargetPod, fwk.UpdatePodScaleDown|fwk.UpdatePodLabel, nil),
		// A node may have more attach slots.
		requeue.On(fwk.CSINode, fwk.Update, nil),
		requeue.On(fwk.VolumeAttachment, fwk.Delete, nil),
		// There may be a new node, or a larger one.
		requeue.On(fwk.Node, fwk.Add|fwk.UpdateNodeAllocatable, nil),
	}, nil
}
