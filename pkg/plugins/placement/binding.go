package placement

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/events"
	"berth.dev/berth/internal/scheduler/metrics"
	"berth.dev/berth/internal/scheduler/planner"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// briefWait is a delay of a binding that is like any other of a busy API server, and needs no second look at the node.
const briefWait = time.Second

// Reserve counts a member on its node. It writes nothing to the API.
func (pl *plugin) Reserve(_ context.Context, cycleState fwk.CycleState, _ *v1.Pod, node string) *fwk.Status {
	return cycle.In(cycleState).Reserve(node)
}

// Unreserve lets go of the member, and of its siblings at Permit.
func (pl *plugin) Unreserve(ctx context.Context, cycleState fwk.CycleState, _ *v1.Pod, _ string) {
	cycle.In(cycleState).Unreserve()
	pl.announcer.Retract(ctx, cycleState, cycle.In(cycleState).Subject)
}

// Permit holds a member of a new group until every planned member that exists is reserved. Volumes are created only
// after it.
func (pl *plugin) Permit(ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, node string) (*fwk.Status, time.Duration) {
	decision := planner.DecisionIn(cycleState)
	if decision == nil {
		return nil, 0
	}
	candidate := cycle.In(cycleState)
	permission := pl.state.Promises.Permit(pod, decision.PartOfStart, pl.timeoutFor(pod))
	if permission.Err != nil {
		return fwk.AsStatus(permission.Err), 0
	}
	if permission.Refusal != nil {
		return candidate.Refuse(fwk.Unschedulable, permission.Refusal), 0
	}
	if len(permission.WaitFor) == 0 {
		return nil, 0
	}
	klog.FromContext(ctx).V(3).Info("Waiting for planned members", "pod", klog.KObj(pod), "group", candidate.Key,
		"node", node, "members", permission.WaitFor)
	return fwk.NewStatus(fwk.Wait), promises.FrameworkTimeout
}

// timeoutFor returns how long a member may wait at Permit. Its PodGroup's timeout comes before the profile's.
func (pl *plugin) timeoutFor(pod *v1.Pod) time.Duration {
	seconds := pl.state.Profiles.Resources.PodGroup(pod).ScheduleTimeoutSeconds
	if seconds != nil && *seconds > 0 {
		return time.Duration(*seconds) * time.Second
	}
	return pl.permitTimeout
}

// PreBindPreFlight skips PreBind for a pod that waits for nothing, which saves a write of its nominated node.
//
// Most members of a backlog have only their premise to confirm. That is a read which they share, so it is done here.
func (pl *plugin) PreBindPreFlight(
	ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, node string,
) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	mayWaitForGang := pod.Spec.SchedulingGroup != nil && premiseIsStale(cycleState)
	if mayWaitForGang || settlesForLess(cycleState, node) {
		return &fwk.PreBindPreFlightResult{}, nil
	}
	candidate := cycle.In(cycleState)
	result, status := candidate.RecheckPreFlight()
	if !status.IsSkip() || !premiseIsStale(cycleState) {
		return result, status
	}

	asked := pl.state.Clock.Now()
	if refused := pl.confirmPremise(ctx, cycleState); refused != nil {
		return nil, refused
	}
	if pl.state.Clock.Since(asked) > briefWait {
		return result, nil // The node may have filled up meanwhile, which PreBind checks.
	}
	return result, status
}

// PreBind comes just before volumes are created. It checks that the policy still holds, has the room kept from the default
// scheduler, and checks that the node still fits.
func (pl *plugin) PreBind(ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	if status := pl.confirmPremise(ctx, cycleState); !status.IsSuccess() {
		return status
	}
	if status := pl.confirmFleet(ctx, cycleState, pod, node); !status.IsSuccess() {
		return status
	}
	pl.noteClaims(cycleState)
	pl.announcer.Announce(ctx, cycleState, cycle.In(cycleState).Subject, node)
	return cycle.In(cycleState).Recheck()
}

// PostBind ends the reservation, and tells a member which losses its group will not survive.
func (pl *plugin) PostBind(ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, nodeName string) {
	pl.noteClaims(cycleState)
	pl.state.Promises.Bound(pod)
	decision := planner.DecisionIn(cycleState)
	if decision == nil {
		return
	}
	if decision.DoublesUp {
		pl.doubledUp.add(pod)
	}
	p := decision.Problem
	pl.state.Notes.Bound(pod, nodeName, p.Database.Subject.Claims, p.Policy.Levels)
	warning := degradation(decision, nodeName)
	klog.FromContext(ctx).V(3).Info("Placed a member", "pod", klog.KObj(pod), "group", p.Database.Key, "node", nodeName,
		"reason", decision.Basis(), "warning", warning)
	if warning != "" {
		metrics.DegradedPlacements.Inc()
		pl.warn(pod, events.PlacementDegraded, warning)
	}
}
