package requeue

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"berth.dev/berth/internal/model/group"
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
	claim := pv.Spec.ClaimRef
	return If(claim == nil || mounts(pod, claim.Namespace, claim.Name)), nil
}

// mounts reports whether a pod mounts a claim.
func mounts(pod *v1.Pod, namespace, claim string) bool {
	return pod.Namespace == namespace &&
		slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return group.ClaimName(pod, &v) == claim })
}

// DependsOnOtherPods reports whether a pod's own rules may be met by the arrival of another.
func DependsOnOtherPods(pod *v1.Pod) bool {
	affinity := pod.Spec.Affinity
	if affinity != nil && affinity.PodAffinity != nil &&
		len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 {
		return true
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == v1.DoNotSchedule {
			return true
		}
	}
	return false
}

// Edited retries a pod that has been changed, but not for the condition that its own refusal has written.
func Edited(_ klog.Logger, _ *v1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
	before, after, err := schedutil.As[*v1.Pod](oldObj, newObj)
	if err != nil || before == nil || after == nil {
		return fwk.Queue, err
	}
	gotDeviceClaims := len(before.Status.ResourceClaimStatuses) != len(after.Status.ResourceClaimStatuses)
	return If(WasEdited(before, after) || gotDeviceClaims), nil
}

// WasEdited reports whether a pod's spec, labels or annotations differ between two versions, or it was orphaned or adopted.
func WasEdited(before, after *v1.Pod) bool {
	return before.Generation != after.Generation ||
		len(before.OwnerReferences) != len(after.OwnerReferences) ||
		!maps.Equal(before.Labels, after.Labels) ||
		!maps.Equal(before.Annotations, after.Annotations)
}
