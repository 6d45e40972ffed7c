package mover

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// waiting makes the checks, has the scheduler hold room, and then begins. It changes nothing but the move, until a primary is
// switched over for a move that has nothing else in its way.
func (s *step) waiting(ctx context.Context) error {
	if s.isToBeUndone() {
		return s.end(ctx, berth.MoveUndone, because(reasonUndone, "the move was called off before it had deleted anything"))
	}
	scene, member, err := s.readMember(ctx)
	if err != nil {
		return err
	}
	if member == nil {
		return s.end(ctx, berth.MoveRefused, s.outdated())
	}
	if s.hasLeft(scene, member) {
		s.move.Status.To = member.Node
		return s.end(ctx, berth.MoveSucceeded, because(reasonSucceeded, "%s has gone to node %s by itself", member.Name, member.Node))
	}
	if move.IsAutomatic(s.move) && !isDue(scene, s.move) {
		return s.takeBack(ctx)
	}

	s.move.Status.Claims = move.Identify(move.ClaimsOf(member))
	if s.describeAnew(scene, member) {
		s.withdraw()
	}
	why := s.check(scene, member)
	needsSwitchover := why != nil && why.Reason == move.Primary && scene.CanSwitchOver(member)
	if why != nil && !needsSwitchover {
		return s.wait(ctx, why)
	}
	if notBefore := s.move.Status.NotBefore; notBefore != nil && s.Clock.Now().Before(notBefore.Time) {
		s.at(notBefore.Time)
		return nil
	}
	why, err = s.checkTurnAndBudget(ctx, member, needsSwitchover)
	if err != nil {
		return err
	}
	if why != nil {
		return s.wait(ctx, why)
	}

	s.setCondition(berth.ConditionCleared, true, because("ChecksPassed", "all checks pass, and the scheduler is to hold room"))
	if why := s.checkRoom(); why != nil {
		s.after(poll)
		return s.report(ctx, berth.MoveWaiting, why)
	}
	if needsSwitchover {
		return s.switchOver(ctx)
	}
	s.move.Status.Siblings = move.SiblingsOf(scene.Database, member)
	return s.begin(ctx)
}

// readMember returns the move's member, or nil if it has other claims by now. Only the API server is believed on that.
func (s *step) readMember(ctx context.Context) (*move.Scene, *group.Member, error) {
	scene, err := s.sceneIn(ctx, s.cached, move.KeyOf(s.move))
	if err != nil {
		return nil, nil, err
	}
	if s.boundMember(scene) == nil {
		scene, err = s.freshScene(ctx, move.KeyOf(s.move))
	}
	if err != nil {
		return nil, nil, err
	}
	return scene, s.boundMember(scene), nil
}

// hasLeft reports whether a member whose volumes follow it is already where the move would take it.
func (s *step) hasLeft(scene *move.Scene, member *group.Member) bool {
	destination, err := move.DestinationOf(s.move)
	if err != nil || s.rebuilds() || s.move.Status.From == "" {
		return false
	}
	node := scene.Judge.Cluster.Node(member.Node)
	return node != nil && !isTerminating(member.Pod) && destination.Has(node)
}

// describeAnew brings the status up to date, and reports whether the question to the scheduler is another one now.
func (s *step) describeAnew(scene *move.Scene, member *group.Member) bool {
	before := s.move.Status
	_ = scene.Describe(s.move, member) // It has worked once, and the spec cannot change.
	after := s.move.Status
	return before.From != after.From || before.Lost != after.Lost || before.Method != after.Method
}

// check returns the first obstacle in the database or, for an automatic move, in the cluster.
func (s *step) check(scene *move.Scene, member *group.Member) *move.Obstacle {
	if move.IsAutomatic(s.move) {
		if turmoil := s.turmoil(); turmoil != nil {
			return turmoil
		}
	}
	return scene.Check(s.move, member)
}

// checkTurnAndBudget asks the eviction API without evicting, so that a move which a budget forbids touches nothing. A primary
// often has a budget of its own, which it leaves behind when it is switched over.
func (s *step) checkTurnAndBudget(ctx context.Context, member *group.Member, isPrimary bool) (*move.Obstacle, error) {
	if !s.holds(berth.ConditionCleared) {
		why, err := s.checkTurn(ctx)
		if why != nil || err != nil {
			return why, err
		}
	}
	lacksRoom := meta.IsStatusConditionFalse(s.move.Status.Conditions, berth.ConditionRoomHeld)
	if isPrimary || lacksRoom || member.Pod == nil || member.Node == "" {
		return nil, nil //nolint:nilnil // Nothing is in the way.
	}
	return s.evict(ctx, member.Pod, dryRun)
}

// checkRoom returns what the move waits for until the scheduler holds room on a node that it may use.
func (s *step) checkRoom() *move.Obstacle {
	held := meta.FindStatusCondition(s.move.Status.Conditions, berth.ConditionRoomHeld)
	if meta.IsStatusConditionFalse(s.move.Status.Conditions, berth.ConditionRoomHeld) {
		return because(reasonNoRoom, "%s", held.Message)
	}
	destination, _ := move.DestinationOf(s.move) // A move with an error in its spec has been refused.
	node := s.Groups.Node(s.move.Status.To)
	if !s.holds(berth.ConditionRoomHeld) || !topology.InService(node) || !destination.Has(node) {
		return because(reasonAwaitingRoom, "berth-scheduler has yet to hold room for %s", s.move.Status.Member)
	}
	return nil
}
