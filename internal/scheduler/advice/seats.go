package advice

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/state/filters"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// closedBySeats returns the domains that an anti-affinity keeps for a member to come. None is closed to a member with data.
func (a *Advisor) closedBySeats() map[promises.Domain]promises.Taking {
	if a.candidate.Storage.Pinned {
		return nil
	}
	return a.State.Promises.Closed(a.candidate.Newcomer(a.Pod))
}

// seatsOn returns the seats that hold against the pod. Against a member with data they hold only if it has grown into them.
func (in *inspector) seatsOn(info fwk.NodeInfo) []promises.HeldSeat {
	if in.aside.Storage.Pinned && in.State.Promises.TakenOn(in.candidate.Newcomer(in.Pod), info) == nil {
		return nil
	}
	return in.aside.HeldSeats(info)
}

// seatObstacles returns all that seats keep from the pod on a node. The filter stops at the first.
func (in *inspector) seatObstacles(info fwk.NodeInfo) []refusal.Obstacle {
	obstacles := in.resourceObstacles(info)
	labels := info.Node().Labels
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if taking, isClosed := in.closed()[promises.Domain{Key: key, Value: labels[key]}]; isClosed {
			return append(obstacles, in.seatOf(&taking).Repelling(key, in.couldOutrank(&taking)))
		}
	}

	taking := in.takenBesidesResources(info)
	switch {
	case taking == nil:
		return obstacles
	case taking.What == filters.Distance:
		return append(obstacles, in.seatOf(taking).Repelling(v1.LabelHostname, in.couldOutrank(taking)))
	default:
		return append(obstacles, in.seatOf(taking).OnNode(taking.What, in.couldOutrank(taking)))
	}
}

// takenBesidesResources returns a host port, a distance or an attach slot that the pod would take from a seat, or nil.
func (in *inspector) takenBesidesResources(info fwk.NodeInfo) *promises.Taking {
	bare := in.Pod.DeepCopy()
	bare.Spec.Overhead = nil
	bare.Spec.Resources = nil
	for _, containers := range [][]v1.Container{bare.Spec.InitContainers, bare.Spec.Containers} {
		for i := range containers {
			containers[i].Resources = v1.ResourceRequirements{}
		}
	}
	// A port that a pod on the node has is no seat's doing. Those pods still fill their own seats, and have their volumes.
	portless := framework.NewNodeInfo()
	portless.SetNode(info.Node())
	for _, other := range info.GetPods() {
		pod := other.GetPod()
		portless.AddPod(&v1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
			Spec:       v1.PodSpec{Volumes: pod.Spec.Volumes},
		})
	}

	taking := in.State.Promises.TakenOn(in.candidate.Newcomer(bare), portless)
	if taking == nil || taking.What == v1.ResourcePods {
		return nil
	}
	return taking
}

// seatOf names no database of another namespace.
func (a *Advisor) seatOf(taking *promises.Taking) refusal.Seat {
	if taking.Key.Namespace != a.Pod.Namespace {
		return refusal.Seat{}
	}
	return refusal.Seat{Group: taking.Key.Name}
}

// couldOutrank reports whether the pod can get a higher priority than a seat. Its siblings would get that priority too.
func (a *Advisor) couldOutrank(taking *promises.Taking) bool {
	return taking.Key != a.candidate.Key && corev1helpers.PodPriority(a.Pod) < scheduling.HighestUserDefinablePriority
}
