package profiles

import (
	"reflect"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/refusal"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Terms are all that the custom resources ask of one member, at one moment.
type Terms struct {
	policy    policy.Effective
	declared  []recognise.Declared
	minMember int
	inDoubt   bool
}

// Terms returns those of a pod in the given database.
func (p *Profiles) Terms(key group.Key, pod *v1.Pod) Terms {
	db := &group.Database{Key: key, Recogniser: p.recognisers.Named(key.Kind)}
	return Terms{
		policy:    p.Policy(db, pod),
		declared:  p.Resources.Declared(db.Recogniser, key),
		minMember: p.Resources.MinMember(pod),
		inDoubt:   p.Doubt(db, pod) != nil,
	}
}

// Equal reports whether both ask the same.
func (t Terms) Equal(other Terms) bool { return reflect.DeepEqual(t, other) }

// Doubt returns why a new member cannot be placed by the custom resources that have been seen, or nil: one that may be
// meant for it makes no sense.
func (p *Profiles) Doubt(db *group.Database, pod *v1.Pod) refusal.Refusal {
	if err := policy.Doubt(p.Resources.Policies(pod.Namespace), pod.Labels); err != nil {
		return refusal.InvalidInput{Problem: err.Error(), Remedy: "correct the policy, or delete it"}
	}
	if GivesSize(pod) {
		return nil
	}
	return p.Resources.Unreadable(pod, db.Recogniser, db.Key)
}

// GivesSize reports whether a pod says itself how many members its group has, which comes before any resource.
func GivesSize(pod *v1.Pod) bool { return pod.Annotations[berth.AnnotationMembers] != "" }
