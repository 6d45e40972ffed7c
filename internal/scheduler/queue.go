package scheduler

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"

	"berth.dev/berth/internal/hint"
)

// screenedQueue keeps waiting pods from slowing the others. Upstream's queue puts each event to the hints of every
// waiting pod, at about a microsecond each, and placing one member with a volume causes some ten events.
type screenedQueue struct {
	queue.SchedulingQueue
}

func (q screenedQueue) MoveAllToActiveOrBackoffQueue(
	logger klog.Logger, event fwk.ClusterEvent, oldObj, newObj any, check queue.PreEnqueueCheck,
) {
	if check == nil {
		check = concerned(event, newObj)
	}
	q.SchedulingQueue.MoveAllToActiveOrBackoffQueue(logger, event, oldObj, newObj, check)
}

// concerned returns a test that passes every pod for which a hint of a compiled-in plugin could accept the event, or
// nil if that may be any.
func concerned(event fwk.ClusterEvent, newObj any) queue.PreEnqueueCheck {
	switch object := newObj.(type) {
	case *v1.PersistentVolumeClaim:
		return func(pod *v1.Pod) bool { return hint.Mounts(pod, object.Namespace, object.Name) }
	case *v1.PersistentVolume:
		if ref := object.Spec.ClaimRef; ref != nil {
			return func(pod *v1.Pod) bool { return hint.Mounts(pod, ref.Namespace, ref.Name) }
		}
	case *v1.Pod:
		if event.Resource == fwk.AssignedPod && event.ActionType == fwk.Add {
			return func(pod *v1.Pod) bool { return pod.Spec.SchedulingGroup != nil || hint.DependsOnOtherPods(pod) }
		}
	}
	return nil
}
