package placement

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/requeue"
)

// PreEnqueue holds a new member until Berth knows its policies, its size, and where its siblings are.
func (pl *plugin) PreEnqueue(_ context.Context, pod *v1.Pod) *fwk.Status {
	if pl.state.MayEnqueue(pod) {
		return nil
	}
	return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, refusal.PoliciesUnread{Namespace: pod.Namespace}.Words().Message)
}

// EventsToRegister lists what can make room for a member. A pod that the planner refuses is retried only on this
// plugin's events, so they cover those of every filter that it runs. Changes to the group, its policies, seats and disk
// space wake the pod directly.
func (pl *plugin) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	const nodeChanges = fwk.Add | fwk.UpdateNodeAllocatable | fwk.UpdateNodeLabel | fwk.UpdateNodeTaint |
		fwk.UpdateNodeDeclaredFeature
	return pl.state.Waker.SparingFollowers([]fwk.ClusterEventWithHint{
		// A node may have become usable.
		requeue.On(fwk.Node, nodeChanges, nil),
		// A pod may have left room, a port or a volume attachment.
		requeue.On(fwk.AssignedPod, fwk.Delete, pl.leavesRoom),
		requeue.On(fwk.AssignedPod, fwk.UpdatePodScaleDown, nil),
		// Another pod may now satisfy the pod's own affinity or spread.
		requeue.On(fwk.AssignedPod, fwk.Add|fwk.UpdatePodLabel, ifPod(requeue.DependsOnOtherPods)),
		// The pod may have been corrected, shrunk or given a toleration.
		requeue.On(fwk.TargetPod, fwk.Update, requeue.Edited),
		// Its claims may have come, or been bound.
		requeue.On(fwk.PersistentVolumeClaim, fwk.Add|fwk.Update, requeue.OwnClaim),
		requeue.On(fwk.PersistentVolume, fwk.Add|fwk.Update, requeue.UsableVolume),
		// A node may be able to attach one more volume.
		requeue.On(fwk.CSINode, fwk.Add|fwk.Update, nil),
		requeue.On(fwk.VolumeAttachment, fwk.Delete, nil),
		// A device may have become available.
		requeue.On(fwk.ResourceClaim, fwk.Add|fwk.Update|fwk.Delete, ifPod(claimsDevices)),
		requeue.On(fwk.ResourceSlice, fwk.Add|fwk.Update, ifPod(claimsDevices)),
		requeue.On(fwk.DeviceClass, fwk.Add|fwk.Update, ifPod(claimsDevices)),
	}), nil
}

func (pl *plugin) leavesRoom(_ klog.Logger, pod *v1.Pod, oldObj, _ any) (fwk.QueueingHint, error) {
	gone, isPod := oldObj.(*v1.Pod)
	return requeue.If(!isPod || pl.state.HelpedBy(gone)(pod)), nil
}

func ifPod(concerned func(*v1.Pod) bool) fwk.QueueingHintFn {
	return func(_ klog.Logger, pod *v1.Pod, _, _ any) (fwk.QueueingHint, error) {
		return requeue.If(concerned(pod)), nil
	}
}

func claimsDevices(pod *v1.Pod) bool { return len(pod.Spec.ResourceClaims) > 0 }
