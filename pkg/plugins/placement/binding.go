package placement

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/metrics"
	"berth.dev/berth/internal/scheduler/state"
)

// Reserve counts a member on its node. It writes nothing to the API.
func (pl *plugin) Reserve(_ context.Context, cycle fwk.CycleState, _ *v1.Pod, node string) *fwk.Status {
	return pl.cluster.Reserve(state.CandidateIn(cycle), node)
}

// Unreserve lets go of the member, and of its siblings at Permit.
func (pl *plugin) Unreserve(_ context.Context, cycle fwk.CycleState, _ *v1.Pod, _ string) {
	pl.cluster.Unreserve(state.CandidateIn(cycle))
}

// Permit holds a member of a new group until every planned member that exists is reserved. Volumes are created only
// after it.
func (pl *plugin) Permit(
	ctx context.Context, cycle fwk.CycleState, pod *v1.Pod, _ string,
) (*fwk.Status, time.Duration) {
	s := stateOf(cycle)
	if s == nil {
		return nil, 0
	}
	timeout := pl.permitTimeout
	if seconds := pl.cluster.PodGroup(pod).ScheduleTimeoutSeconds; seconds != nil && *seconds > 0 {
		timeout = min(time.Duration(*seconds)*time.Second, maxPermitTimeout)
	}
	switch verdict := pl.cluster.Permit(Name, pod, s.Gated, timeout); {
	case verdict.Withdrawn != "":
		return fwk.NewStatus(fwk.Unschedulable, verdict.Withdrawn), 0
	case len(verdict.WaitFor) == 0:
		return nil, 0
	default:
		klog.FromContext(ctx).V(5).Info("Waiting for planned members", "pod", klog.KObj(pod), "members", verdict.WaitFor)
	}
	return fwk.NewStatus(fwk.Wait), timeout
}

func (pl *plugin) PreBindPreFlight(
	_ context.Context, cycle fwk.CycleState, _ *v1.Pod, _ string,
) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	return state.CandidateIn(cycle).RecheckPreFlight()
}

// PreBind checks that the node still fits, just before volumes are created on it.
func (pl *plugin) PreBind(_ context.Context, _ fwk.CycleState, pod *v1.Pod, _ string) *fwk.Status {
	return pl.cluster.Recheck(pod)
}

// PostBind tells which losses the member's group will not survive.
func (pl *plugin) PostBind(_ context.Context, cycle fwk.CycleState, pod *v1.Pod, nodeName string) {
	pl.cluster.Bound(pod)
	s := stateOf(cycle)
	if s == nil {
		return
	}
	if node, ok := s.layout.Fleet.Index(nodeName); ok {
		if warning := s.layout.Warning(node); warning != "" {
			metrics.DegradedPlacements.Inc()
			pl.warn(pod, reasonDegraded, warning)
		}
	}
}
