package app

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// keepingQueue puts back a pod that upstream's queue has dropped.
//
// When a pod is rejected at Permit, upstream first queues it again, and then marks its last cycle as done. If the scheduler
// pops the pod in between, the queue takes it for a duplicate and discards it. Only an update of the pod would bring it
// back, and none comes if the report of the rejection fails or says nothing new. Berth rejects at Permit whenever it
// withdraws a plan, and the next plan would wait for that pod.
type keepingQueue struct {
	queue.SchedulingQueue
	// isPending reports whether a pod still exists, and has no node.
	isPending func(*v1.Pod) bool
}

// AddUnschedulablePodIfNotPresent is how the scheduler gives back a pod that it could not place.
func (q keepingQueue) AddUnschedulablePodIfNotPresent(logger klog.Logger, info *framework.QueuedPodInfo, cycle int64) error {
	pod := info.Pod // Once it is queued, info belongs to the next cycle.
	if err := q.SchedulingQueue.AddUnschedulablePodIfNotPresent(logger, info, cycle); err != nil {
		return err
	}
	// Upstream takes the two steps in the safe order for a pod of a native gang.
	inGang := pod.Spec.SchedulingGroup != nil
	if inGang || q.holds(pod) || !q.isPending(pod) {
		return nil
	}
	// The pod may only have been quick, and be past Permit already. The scheduler skips such a pod when it pops it.
	logger.V(2).Info("Queueing a pod that the queue has dropped", "pod", klog.KObj(pod))
	q.Add(klog.NewContext(context.Background(), logger), pod)
	return nil
}

// holds reports whether a pod is queued or in a cycle. It may move between the two, so the queue is asked twice.
func (q keepingQueue) holds(pod *v1.Pod) bool {
	isThePod := func(other *v1.Pod) bool { return other.UID == pod.UID }
	return q.isQueued(pod) || slices.ContainsFunc(q.InFlightPods(), isThePod) || q.isQueued(pod)
}

func (q keepingQueue) isQueued(pod *v1.Pod) bool {
	_, queued := q.GetPod(pod.Name, pod.Namespace, nil)
	return queued
}
