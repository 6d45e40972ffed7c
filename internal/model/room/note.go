package room

import (
	"encoding/json"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
)

// NoteKey is the annotation of a PersistentVolume that holds a [Note].
const NoteKey = "berth.dev/admitted"

// Note is what a member's pod asked for when Berth last bound it. Its quota and its node both had that much.
type Note struct {
	// Claim is the UID of the claim that the volume had then.
	Claim         types.UID       `json:"claim"`
	Requests      v1.ResourceList `json:"requests,omitempty"`
	PriorityClass string          `json:"priorityClass,omitempty"`
	Priority      int32           `json:"priority,omitempty"`
}

// NewNote returns the note for the volume of one of a pod's claims.
func NewNote(pod *v1.Pod, claim *v1.PersistentVolumeClaim) Note {
	return Note{
		Claim:         claim.UID,
		Requests:      Admitted(pod),
		PriorityClass: pod.Spec.PriorityClassName,
		Priority:      corev1helpers.PodPriority(pod),
	}
}

// String returns the value of the annotation.
func (n Note) String() string {
	encoded, _ := json.Marshal(n) // Its fields always encode.
	return string(encoded)
}

// NoteOn returns the note on a claim's volume, which may be nil. One that is damaged, or is about another claim, does not
// count: a tenant can name any volume in a claim.
func NoteOn(pv *v1.PersistentVolume, claim *v1.PersistentVolumeClaim) (note Note, found bool) {
	if pv == nil || pv.Spec.ClaimRef == nil {
		return Note{}, false
	}
	err := json.Unmarshal([]byte(pv.Annotations[NoteKey]), &note)
	if err != nil || note.Claim != pv.Spec.ClaimRef.UID || note.Claim != claim.UID {
		return Note{}, false
	}
	return note, true
}
