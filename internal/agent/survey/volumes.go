package survey

import (
	v1 "k8s.io/api/core/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/storage"
)

// Volume is a PersistentVolume that may be a directory on the node.
type Volume struct {
	Class string
	Path  string
	// Size is the volume's, or that of its claim if that has grown.
	Size int64
	// Provisioned is true if it was made for a claim. The size of one that somebody wrote by hand is often made up.
	Provisioned bool
	// Anywhere is true if it names no node, so that only its directory shows where it is.
	Anywhere bool
}

// VolumeOn returns nil unless a volume is a directory that may be on the node. One without a claim counts too: whoever
// binds it may fill it, and takes nothing from the figure then.
func VolumeOn(node *v1.Node, pv *v1.PersistentVolume) *Volume {
	path := PathOf(pv)
	if path == "" {
		return nil
	}
	anywhere := pv.Spec.NodeAffinity == nil || pv.Spec.NodeAffinity.Required == nil
	if !anywhere {
		isHere, _ := corehelpers.MatchNodeSelectorTerms(node, pv.Spec.NodeAffinity.Required) // A bad term matches no node.
		if !isHere {
			return nil
		}
	}
	return &Volume{
		Class:       volume.GetPersistentVolumeClass(pv),
		Path:        path,
		Size:        storage.BytesOf(pv.Spec.Capacity),
		Provisioned: pv.Annotations[volume.AnnDynamicallyProvisioned] != "",
		Anywhere:    anywhere,
	}
}

// GrowTo allows for a claim that has been expanded. Nothing resizes a directory, so its volume never shows that.
func (v *Volume) GrowTo(claim *v1.PersistentVolumeClaim) {
	v.Size = max(v.Size, storage.Size(claim))
}

// PathOf returns the directory of a volume, or "" if it is of another kind.
func PathOf(pv *v1.PersistentVolume) string {
	switch {
	case ptr.Deref(pv.Spec.VolumeMode, "") == v1.PersistentVolumeBlock:
		return ""
	case pv.Spec.Local != nil:
		return pv.Spec.Local.Path
	case pv.Spec.HostPath != nil:
		return pv.Spec.HostPath.Path
	default:
		return ""
	}
}
