package state

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/events"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/moves"
)

// wake has a pod tried again or, for a move's stand-in, the move looked at.
func (s *State) wake(pod *v1.Pod) {
	wasStandIn := s.Moves.Wake(pod)
	if !wasStandIn {
		s.Activate(pod)
	}
}

// moveChanged wakes the pods that a move may have held or steered.
func (s *State) moveChanged(key group.Key) { s.Waker.Wake(requeue.Database(key)) }

func (s *State) isMoving(key group.Key, uid types.UID) bool {
	m := s.Moves.Get(moves.Ref{Database: key, UID: uid})
	return m != nil && move.WantsRoom(m)
}

// movesUnderWay sums up all that a database's moves have to say of where a new member goes, for comparison.
func (s *State) movesUnderWay(key group.Key) []string {
	var facts []string
	for _, m := range s.Moves.Of(key) {
		if !move.UnderWay(m) {
			continue
		}
		facts = slices.Concat(facts, []string{string(m.UID)}, m.Status.Siblings)
		if !move.WantsRoom(m) {
			facts = append(facts, string(m.Status.Phase))
		}
	}
	return facts
}

func (s *State) movesReading(namespace string) reading {
	return reading{
		catchUp: s.Moves.CatchUp,
		why: func(error) refusal.Refusal {
			return refusal.WatchBehind{Resource: moves.Resource.Resource, Namespace: namespace}
		},
		event: events.WaitingForWatch,
	}
}
