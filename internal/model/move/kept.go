package move

import (
	"encoding/json"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/model/group"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// AnnotationKept on a volume holds a [Kept].
	AnnotationKept = "berth.dev/kept"
	// LabelKeptFor on such a volume has the namespace of its claim, so that people can list them.
	LabelKeptFor = "berth.dev/kept-for"
)

// Kept is the record on a volume that a move has made Retain. It has all that is needed to finish with the volume, since the
// MemberMove may be deleted at any time. A tenant cannot write one.
type Kept struct {
	Namespace string    `json:"namespace"`
	Move      string    `json:"move"`
	MoveUID   types.UID `json:"moveUID"`
	// Source and Group are the rest of its database's key.
	Source string `json:"source"`
	Group  string `json:"group"`

	// ReclaimPolicy is the one that the volume had, and gets back.
	ReclaimPolicy v1.PersistentVolumeReclaimPolicy `json:"reclaimPolicy"`
	// Claim is the one that it was bound to, as an undo makes it again.
	Claim v1.PersistentVolumeClaimTemplate `json:"claim"`
	// Together are all the claims that are given up with that one. Either all of them are deleted or none is.
	Together []berth.MovedClaim `json:"together"`

	// Asked is true once the member's operator may have been asked to delete the claims, which cannot be taken back.
	Asked bool `json:"asked,omitempty"`
	// Replaced is when the member had settled on other volumes. Until then this one may be its only copy.
	Replaced *metav1.Time `json:"replaced,omitempty"`
}

// Keep returns the record for the volume of a claim that a move gives up together with others.
func Keep(m *berth.MemberMove, claim *v1.PersistentVolumeClaim, pv *v1.PersistentVolume, together []berth.MovedClaim) Kept {
	saved := claim.DeepCopy()
	delete(saved.Annotations, v1.LastAppliedConfigAnnotation)
	delete(saved.Annotations, AnnotationMark)
	return Kept{
		Namespace:     m.Namespace,
		Move:          m.Name,
		MoveUID:       m.UID,
		Source:        m.Status.Source,
		Group:         m.Status.Group,
		ReclaimPolicy: pv.Spec.PersistentVolumeReclaimPolicy,
		Claim: v1.PersistentVolumeClaimTemplate{
			ObjectMeta: metav1.ObjectMeta{
				Name:            saved.Name,
				UID:             saved.UID,
				Labels:          saved.Labels,
				Annotations:     saved.Annotations,
				OwnerReferences: saved.OwnerReferences,
			},
			Spec: saved.Spec,
		},
		Together: together,
	}
}

// KeptOn returns the record on a volume, which may be nil. One that is damaged does not count, so its volume stays Retain.
func KeptOn(pv *v1.PersistentVolume) (kept Kept, found bool) {
	if pv == nil || pv.Annotations[AnnotationKept] == "" {
		return Kept{}, false
	}
	err := json.Unmarshal([]byte(pv.Annotations[AnnotationKept]), &kept)
	if err != nil || kept.Namespace == "" || kept.ReclaimPolicy == "" {
		return Kept{}, false
	}
	return kept, true
}

// Key returns the database whose member had the volume.
func (k Kept) Key() group.Key {
	return group.Key{Namespace: k.Namespace, Kind: k.Source, Name: k.Group}
}

// WriteTo puts the record on a volume, and makes that Retain.
func (k Kept) WriteTo(pv *v1.PersistentVolume) {
	encoded, _ := json.Marshal(k) // Its fields always encode.
	metav1.SetMetaDataAnnotation(&pv.ObjectMeta, AnnotationKept, string(encoded))
	metav1.SetMetaDataLabel(&pv.ObjectMeta, LabelKeptFor, k.Namespace)
	pv.Spec.PersistentVolumeReclaimPolicy = v1.PersistentVolumeReclaimRetain
}

// Forget takes the record off a volume, and leaves its reclaim policy as it is.
func Forget(pv *v1.PersistentVolume) {
	delete(pv.Annotations, AnnotationKept)
	delete(pv.Labels, LabelKeptFor)
}

// RestoreTo takes the record off a volume, and gives that its first reclaim policy. If it has no claim, it may then be deleted.
func (k Kept) RestoreTo(pv *v1.PersistentVolume) {
	Forget(pv)
	pv.Spec.PersistentVolumeReclaimPolicy = k.ReclaimPolicy
}
