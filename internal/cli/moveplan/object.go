package moveplan

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Object returns the MemberMove to create. It names the claims that the plan has seen, so the controller refuses it if the member
// has been rebuilt since.
func (s *Step) Object() *berth.MemberMove {
	return &berth.MemberMove{
		TypeMeta: metav1.TypeMeta{APIVersion: berth.GroupVersion.String(), Kind: "MemberMove"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace:    s.Namespace,
			GenerateName: s.Pod + "-",
			Annotations:  map[string]string{move.AnnotationBound: move.Binding(s.claims)},
		},
		Spec: berth.MemberMoveSpec{Pod: s.Pod, To: move.SelectorOf(s.To)},
	}
}

// Tracked is a MemberMove, as it was last seen.
type Tracked struct {
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	UID       types.UID       `json:"uid,omitempty"`
	Pod       string          `json:"pod"`
	Phase     berth.MovePhase `json:"phase,omitempty"`
	// Reason and Message are those of its condition Progressing.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Node is the one that it goes to, once the scheduler has chosen.
	Node string `json:"node,omitempty"`
	// Deleted is true if somebody has deleted it before it had ended.
	Deleted bool `json:"deleted,omitempty"`
}

// Track returns how a MemberMove stands.
func Track(m *berth.MemberMove) *Tracked {
	tracked := &Tracked{Namespace: m.Namespace, Name: m.Name, UID: m.UID, Pod: m.Spec.Pod, Phase: m.Status.Phase, Node: m.Status.To}
	if progressing := meta.FindStatusCondition(m.Status.Conditions, berth.ConditionProgressing); progressing != nil {
		tracked.Reason = progressing.Reason
		tracked.Message = progressing.Message
	}
	return tracked
}

// Standing gives "Waiting (Unsettled): db-1 is not ready".
func (t *Tracked) Standing() string {
	switch {
	case t.Deleted:
		return "deleted before it had ended"
	case t.Phase == "":
		return "not yet seen by the controller"
	}
	words := string(t.Phase)
	if t.Reason != "" && t.Reason != words {
		words += " (" + t.Reason + ")"
	}
	if t.Message != "" {
		words += ": " + t.Message
	}
	return words
}

// Followed returns the MemberMoves that a plan has found or created.
func (p *Plan) Followed() []*Tracked {
	followed := append([]*Tracked{}, p.Existing...)
	for _, step := range p.Moves {
		if step.Created != nil {
			followed = append(followed, step.Created)
		}
	}
	if p.Undo != nil {
		followed = append(followed, &p.Undo.Tracked)
	}
	return followed
}

// HasEnded reports whether the move will do nothing more to its member.
func (t *Tracked) HasEnded() bool {
	return t.Deleted || move.Ended(&berth.MemberMove{Status: berth.MemberMoveStatus{Phase: t.Phase}})
}
