// Package hint has the queueing hints that Berth's plugins share. Hints run under the queue's lock, so they look only
// at the pod and the event.
package hint

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"berth.dev/berth/internal/group"
)

// On registers an event. Without a hint, it always retries the pod.
func On(resource fwk.EventResource, actions fwk.ActionType, hint fwk.QueueingHintFn) fwk.ClusterEventWithHint {
	return fwk.ClusterEventWithHint{Event: fwk.ClusterEvent{Resource: resource, ActionType: actions}, QueueingHintFn: hint}
}

// If retries the pod if the condition holds.
func If(condition bool) fwk.QueueingHint {
	if condition {
		return fwk.Queue
	}
	return fwk.QueueSkip
}

// OwnClaim retries a pod when a claim that it mounts changes.
func OwnClaim(_ klog.Logger, pod *v1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	_, claim, err := schedutil.As[*v1.PersistentVolumeClaim](oldObj, newObj)
	if err != nil {
		return fwk.Queue, err
	}
	return If(mounts(pod, claim.Namespace, claim.Name)), nil
}

// UsableVolume retries a pod when a volume changes that is free, or is for one of its claims.
func UsableVolume(_ klog.Logger, pod *v1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	_, pv, err := schedutil.As[*v1.PersistentVolume](oldObj, newObj)
	if err != nil {
		return fwk.Queue, err
	}
	return If(pv.Spec.ClaimRef == nil || mounts(pod, pv.Spec.ClaimRef.Namespace, pv.Spec.ClaimRef.Name)), nil
}

func mounts(pod *v1.Pod, namespace, claim string) bool {
	return pod.Namespace == namespace &&
		slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return group.ClaimName(pod, &v) == claim })
}
