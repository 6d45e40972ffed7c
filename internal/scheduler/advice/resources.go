package advice

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// crowd is a node with all that takes room there.
type crowd struct {
	// all has the pods, the nominated pods and the seats.
	all fwk.NodeInfo
	// running are the pods that a user would find there, and holders names the rest.
	running []fwk.PodInfo
	holders []string
}

func (in *inspector) crowdOn(info fwk.NodeInfo) crowd {
	c := crowd{all: info}
	for _, other := range info.GetPods() {
		switch {
		case slices.Contains(in.siblings, other):
			c.holders = append(c.holders, refusal.SiblingHolders)
		case in.Simulated != nil && in.Simulated(other.GetPod()):
			c.holders = append(c.holders, other.GetPod().Name)
		default:
			c.running = append(c.running, other)
		}
	}
	for _, nominated := range in.Handle.NominatedPodsForNode(info.Node().Name) {
		pod := nominated.GetPod()
		if pod.UID != in.Pod.UID && corev1helpers.PodPriority(pod) >= corev1helpers.PodPriority(in.Pod) {
			c.all = c.all.Snapshot()
			c.all.AddPodInfo(nominated)
			c.holders = append(c.holders, refusal.NominatedHolders)
		}
	}
	if seats := in.seatsOn(info); len(seats) > 0 {
		c.all = promises.WithSeats(c.all, seats)
		c.holders = append(c.holders, refusal.SeatHolders)
	}
	c.holders = slices.Compact(c.holders)
	return c
}

// resourceObstacles asks NodeResourcesFit what a node lacks, with all that is promised there taken.
func (in *inspector) resourceObstacles(info fwk.NodeInfo) []refusal.Obstacle {
	c := in.crowdOn(info)
	var obstacles []refusal.Obstacle
	for _, lack := range in.insufficient(c.all) {
		var running, ofNode int64
		for _, other := range c.running {
			amount := requestOf(other, lack.ResourceName)
			running += amount
			if belongsToNode(other.GetPod()) {
				ofNode += amount
			}
		}
		promised := lack.Used - running
		obstacles = append(obstacles, refusal.Resource{
			Name:      lack.ResourceName,
			Requested: lack.Requested,
			Used:      lack.Used,
			Capacity:  lack.Capacity,
			Promised:  quantityOf(lack.ResourceName, promised),
			Holders:   c.holders,
			Fixed:     promised + ofNode,
		}.OnNode(info.Node().Name))
	}
	return obstacles
}

// insufficient returns the resources that a node lacks for the pod, but for those that the profile ignores.
func (a *Advisor) insufficient(info fwk.NodeInfo) []noderesources.InsufficientResource {
	minded := a.State.Promises.FiltersOf(a.Pod).LackingResources(a.Pod, info)
	return slices.DeleteFunc(promises.Insufficient(a.Pod, info), func(lack noderesources.InsufficientResource) bool {
		return !slices.Contains(minded, lack.ResourceName)
	})
}

// belongsToNode reports whether a pod is a DaemonSet's or a kubelet's, and so cannot be moved.
func belongsToNode(pod *v1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
}

// outranking reports whether a higher priority would get the pod a node on which it lacks only resources. It counts on
// evicting no member, since a group may not be able to spare one.
func (a *Advisor) outranking(info fwk.NodeInfo) bool {
	own := corev1helpers.PodPriority(a.Pod)
	neverPreempts := a.Pod.Spec.PreemptionPolicy != nil && *a.Pod.Spec.PreemptionPolicy == v1.PreemptNever
	if own >= scheduling.HighestUserDefinablePriority || neverPreempts || len(a.Handle.NominatedPodsForNode(info.Node().Name)) > 0 {
		return false
	}
	staying := framework.NewNodeInfo()
	staying.SetNode(info.Node())
	for _, other := range info.GetPods() {
		_, isMember := a.State.Objects.Identify(other.GetPod())
		if isMember || corev1helpers.PodPriority(other.GetPod()) >= scheduling.HighestUserDefinablePriority {
			staying.AddPodInfo(other)
		}
	}
	return len(a.insufficient(staying)) == 0
}

func requestOf(pod fwk.PodInfo, name v1.ResourceName) int64 {
	requests := pod.CalculateResource().Resource
	switch name {
	case v1.ResourcePods:
		return 1
	case v1.ResourceCPU:
		return requests.GetMilliCPU()
	case v1.ResourceMemory:
		return requests.GetMemory()
	case v1.ResourceEphemeralStorage:
		return requests.GetEphemeralStorage()
	default:
		return requests.GetScalarResources()[name]
	}
}

func quantityOf(name v1.ResourceName, amount int64) resource.Quantity {
	if name == v1.ResourceCPU {
		return *resource.NewMilliQuantity(amount, resource.DecimalSI)
	}
	return *resource.NewQuantity(amount, resource.BinarySI)
}
