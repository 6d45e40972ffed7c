package state

import (
	"context"
	"errors"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/state/gate"
	"berth.dev/berth/internal/scheduler/state/profiles"
)

// Premise is what a cycle takes to be asked of a new member.
//
// A member can be placed long after it has passed the gate, and by then a policy may have come that the watch has not
// delivered. Catching up before each cycle would cost a list for every try of every waiting pod. So it is done once more
// when a node has been found, before anything is written.
type Premise struct {
	pod   *v1.Pod
	key   group.Key
	terms profiles.Terms
	moves []string
	pass  gate.Pass
}

// PremiseOf returns nil unless a pod is a new member, and the watches can be behind. Call it before the cycle reads the
// policies or the database: a change in between then costs another cycle, and not a wrong placement.
func (s *State) PremiseOf(pod *v1.Pod) *Premise {
	if !s.Profiles.Resources.Watched() || !s.placeIsOpen(pod) || s.HasVolumes(pod) {
		return nil
	}
	key := s.Objects.KeyOf(pod)
	return &Premise{pod: pod, key: key, terms: s.Profiles.Terms(key, pod), moves: s.movesUnderWay(key), pass: s.Gate.TakePass(pod.UID)}
}

// IsFresh reports whether the pod has come straight from the gate, so that the API server need not be asked again.
func (p *Premise) IsFresh() bool { return p.pass.IsFresh() }

// Confirm returns why a member must not be placed as its cycle has decided, or nil. It waits for the API server, and so
// belongs to the binding. If it cannot tell, the member goes back to wait at the gate.
func (s *State) Confirm(ctx context.Context, premise *Premise) refusal.Refusal {
	if !premise.IsFresh() {
		err := s.Gate.Recheck(ctx, premise.pod)
		if failure, ok := errors.AsType[*unread](err); ok {
			return failure.why
		}
	}
	sameTerms := s.Profiles.Terms(premise.key, premise.pod).Equal(premise.terms)
	if !sameTerms || !slices.Equal(s.movesUnderWay(premise.key), premise.moves) {
		return refusal.TermsChanged{}
	}
	return nil
}
