package storage

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// An expansion has three steps:
//
//  1. The claim asks for more than its volume has.
//  2. The resizer writes the new size into the volume.
//  3. The node does its part, and the claim's status catches up. This waits for a pod to mount the volume.
//
// A driver may take the space at the second step or at the third.

// GrowthAsked returns the bytes that a claim asks for beyond its volume's size: the growth that waits for the second
// step. It is 0 if there is none, or the resizer has given up.
func GrowthAsked(claim *v1.PersistentVolumeClaim, pv *v1.PersistentVolume) int64 {
	if resizeStatus(claim) == v1.PersistentVolumeClaimControllerResizeInfeasible {
		return 0
	}
	return max(Size(claim)-BytesOf(pv.Spec.Capacity), 0)
}

// JustGrown reports whether a volume has the size that its claim asks for, and the claim's status does not say so yet.
func JustGrown(claim *v1.PersistentVolumeClaim, pv *v1.PersistentVolume) bool {
	asked := Size(claim)
	return asked <= BytesOf(pv.Spec.Capacity) && BytesOf(claim.Status.Capacity) < asked
}

// GrowthAwaitingNode returns the bytes that a volume shows beyond its claim's status: the growth that waits for the third
// step. It is 0 if there is none, or the node has given up.
func GrowthAwaitingNode(claim *v1.PersistentVolumeClaim, pv *v1.PersistentVolume) int64 {
	if !awaitsNode(claim) {
		return 0
	}
	return max(BytesOf(pv.Spec.Capacity)-BytesOf(claim.Status.Capacity), 0)
}

func awaitsNode(claim *v1.PersistentVolumeClaim) bool {
	status := resizeStatus(claim)
	if status != "" {
		return status == v1.PersistentVolumeClaimNodeResizePending || status == v1.PersistentVolumeClaimNodeResizeInProgress
	}
	// An older resizer sets only a condition.
	return slices.ContainsFunc(claim.Status.Conditions, func(c v1.PersistentVolumeClaimCondition) bool {
		return c.Type == v1.PersistentVolumeClaimFileSystemResizePending && c.Status == v1.ConditionTrue
	})
}

func resizeStatus(claim *v1.PersistentVolumeClaim) v1.ClaimResourceStatus {
	return claim.Status.AllocatedResourceStatuses[v1.ResourceStorage]
}
