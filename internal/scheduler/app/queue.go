package app

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/scheduler/requeue"
)

// An event's subject is what it is about, where that limits which pods it can help. A subject is either the key of a claim,
// for an event of the claim or of its volume, or newPod. A pod's interests are the subjects that may help it.
const (
	// newPod is the subject of any pod's arrival on a node. It has no slash, so it is no claim's key.
	newPod = "pod"
	// anything is the subject of an event that may help any pod.
	anything = ""

	// byInterest indexes pending pods by their interests.
	byInterest = "berth.dev/interest"
)

// screenedQueue keeps waiting pods from slowing the others. Upstream's queue puts each event to every waiting pod, and
// placing one member with a volume causes some ten events. Its own remedy, SchedulerPreQueueingHints, is alpha.
type screenedQueue struct {
	queue.SchedulingQueue
	pods cache.Indexer
	// helpedBy, if set, tells which waiting pods may gain by a pod's leaving its node.
	helpedBy func(gone *v1.Pod) func(waiting *v1.Pod) bool
	// leading, if set, is closed before the first cycle.
	leading <-chan struct{}
}

// screen wraps a queue, and adds its index to the store of the scheduler's pod informer.
func screen(inner queue.SchedulingQueue, pods cache.Indexer, profiles []config.KubeSchedulerProfile) (screenedQueue, error) {
	allSpread := slices.ContainsFunc(profiles, spreadsByDefault)
	index := func(obj any) ([]string, error) { return interests(obj.(*v1.Pod), allSpread), nil }
	err := pods.AddIndexers(cache.Indexers{byInterest: index})
	return screenedQueue{SchedulingQueue: inner, pods: pods}, err
}

// spreadsByDefault reports whether a profile gives a hard spread to pods that have none of their own.
func spreadsByDefault(profile config.KubeSchedulerProfile) bool {
	isHard := func(c v1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == v1.DoNotSchedule }
	for _, plugin := range profile.PluginConfig {
		args, ok := plugin.Args.(*config.PodTopologySpreadArgs)
		if ok && slices.ContainsFunc(args.DefaultConstraints, isHard) {
			return true
		}
	}
	return false
}

// MoveAllToActiveOrBackoffQueue is how the scheduler's handlers tell the queue of an event. An event with a subject is put
// only to the pods that wait for it, and is dropped if there are none.
func (q screenedQueue) MoveAllToActiveOrBackoffQueue(
	logger klog.Logger, event fwk.ClusterEvent, oldObj, newObj any, check queue.PreEnqueueCheck,
) {
	if q.isStandingBy() && isAboutRoom(event, cmp.Or(newObj, oldObj)) {
		return
	}
	if subject := subjectOf(event, newObj); subject != anything {
		waiting := q.waitingFor(subject)
		if waiting.Len() == 0 {
			return
		}
		if check == nil {
			check = func(pod *v1.Pod) bool { return waiting.Has(pod.UID) }
		}
	}
	gone, isPod := oldObj.(*v1.Pod)
	isDeparture := isPod && event.Resource == fwk.AssignedPod && event.ActionType == fwk.Delete
	if isDeparture && check == nil && q.helpedBy != nil {
		check = q.helpedBy(gone)
	}
	q.SchedulingQueue.MoveAllToActiveOrBackoffQueue(logger, event, oldObj, newObj, check)
}

func (q screenedQueue) isStandingBy() bool {
	select {
	case <-q.leading:
		return false
	default:
		return q.leading != nil
	}
}

// isAboutRoom reports whether an event can help only a pod that has been refused, and none that is held before the queue.
//
// A standby has refused none, but holds every new member. At its start it has an event for each object of the cluster, and
// putting them all to a few thousand members would keep it from its lease for minutes.
func isAboutRoom(event fwk.ClusterEvent, obj any) bool {
	switch event.Resource { //nolint:exhaustive // Any other may be what a pod is held for.
	case fwk.Node, fwk.CSINode, fwk.CSIStorageCapacity, fwk.PersistentVolume, fwk.VolumeAttachment:
		return true
	case fwk.AssignedPod:
		pod, isPod := obj.(*v1.Pod)
		return isPod && pod.Spec.SchedulingGroup == nil // A native gang is held until it has enough pods.
	default:
		return false
	}
}

// waitingFor returns the pods that are interested in a subject, and are being scheduled or are queued. That leaves out
// those that are being bound, whose own volumes cause most events.
//
// It looks at the pods in a cycle first, and then at the queue. One that moves from the queue into a cycle between the two
// looks needs no event: the cycle sees what has happened. Upstream offers both methods "only for testing or debugging".
func (q screenedQueue) waitingFor(subject string) sets.Set[types.UID] {
	inCycle := sets.New[types.UID]()
	for _, pod := range q.InFlightPods() {
		inCycle.Insert(pod.UID)
	}

	waiting := sets.New[types.UID]()
	interested, _ := q.pods.ByIndex(byInterest, subject) // It fails only for an index that was not added.
	for _, obj := range interested {
		pod := obj.(*v1.Pod)
		_, queued := q.GetPod(pod.Name, pod.Namespace, nil)
		// The queue may keep a pod of a native gang under its group, so that always counts as waiting.
		inGang := pod.Spec.SchedulingGroup != nil
		if queued || inGang || inCycle.Has(pod.UID) {
			waiting.Insert(pod.UID)
		}
	}
	return waiting
}

// subjectOf returns what an event is about, or anything if a hint of a compiled-in plugin may accept it for any pod.
func subjectOf(event fwk.ClusterEvent, newObj any) string {
	switch object := newObj.(type) {
	case *v1.PersistentVolumeClaim:
		return object.Namespace + "/" + object.Name
	case *v1.PersistentVolume:
		if ref := object.Spec.ClaimRef; ref != nil {
			return ref.Namespace + "/" + ref.Name
		}
	case *v1.Pod:
		if event.Resource == fwk.AssignedPod && event.ActionType == fwk.Add {
			return newPod
		}
	}
	return anything
}

// interests returns the subjects that may help a pod. allSpread is true if a profile gives every pod a hard spread.
func interests(pod *v1.Pod, allSpread bool) []string {
	if pod.Spec.NodeName != "" {
		return nil
	}
	subjects := group.ClaimKeys(pod)
	if allSpread || pod.Spec.SchedulingGroup != nil || requeue.DependsOnOtherPods(pod) {
		subjects = append(subjects, newPod)
	}
	return subjects
}
