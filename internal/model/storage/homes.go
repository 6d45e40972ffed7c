package storage

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"
)

// Some drivers give a volume no node affinity, though its data is on one node: when its pod goes to another, they rebuild it
// there. The node that has the data is the volume's home.

// HomeKey is the annotation of a PersistentVolume that names its home.
const HomeKey = "berth.dev/home"

// Home returns a volume's home as far as the objects tell: the node that was last noted, or else the one that it was made on.
// It may be empty.
func Home(pv *v1.PersistentVolume, claim *v1.PersistentVolumeClaim) string {
	return cmp.Or(pv.Annotations[HomeKey], claim.Annotations[volume.AnnSelectedNode])
}

// MayFollow reports whether a volume is of a form that could follow its pod: a driver's, without node affinity, and for one
// node at a time. Whether it does is a matter of its class.
func MayFollow(pv *v1.PersistentVolume) bool {
	isDrivers := pv.Spec.CSI != nil || pv.Annotations[volume.AnnDynamicallyProvisioned] != ""
	if !isDrivers || len(affinityTerms(pv)) > 0 {
		return false
	}
	for _, mode := range pv.Spec.AccessModes {
		if mode == v1.ReadWriteMany || mode == v1.ReadOnlyMany {
			return false
		}
	}
	return true
}
