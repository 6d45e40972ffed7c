package move

import (
	"slices"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Describe fills in what a move's status says of its member: its database, where it is, and how it would get away.
func (s *Scene) Describe(m *berth.MemberMove, member *group.Member) error {
	status := &m.Status
	status.Source = s.Database.Key.Kind
	status.Group = s.Database.Key.Name
	status.Member = member.Name
	status.Lost = s.IsLost(member)
	// A move that was only to evict stays one, wherever the member goes meanwhile: nobody has agreed to more.
	if status.Method == berth.MethodEvict && status.From != "" && !status.Lost {
		return nil
	}
	if place := PlaceOf(member); place != "" {
		status.From = place
	}
	destination, err := DestinationOf(m)
	if err != nil {
		return err
	}
	status.Method = berth.MethodRebuild
	if !status.Lost && s.volumesReach(member, destination) {
		status.Method = berth.MethodEvict
	}
	return nil
}

// volumesReach reports whether a member's volumes can follow it to a node of a destination. Whether that node has room does not
// matter: a copy is never given up for the lack of it.
func (s *Scene) volumesReach(member *group.Member, destination Destination) bool {
	pin := s.pinOf(member)
	if !pin.Pinned() {
		return true
	}
	for node := range pin.Nodes.All() {
		if destination.Has(s.Judge.Fleet.Node(node)) {
			return true
		}
	}
	return false
}

// trial is one move, put to the checks.
type trial struct {
	*Scene
	move   *berth.MemberMove
	member *group.Member
	policy policy.Effective
}

// rebuilds reports whether the successor starts empty. So does that of a member without claims, which is only evicted.
func (t *trial) rebuilds() bool {
	return t.move.Status.Method == berth.MethodRebuild || len(ClaimsOf(t.member)) == 0
}

func (t *trial) isLost() bool { return t.move.Status.Lost }

// Check returns the first obstacle to a move that [Scene.Describe] has filled in, or nil. Those that last come first, and Primary
// comes last, so that nobody switches over for a move that could not go ahead anyway. Room and budgets are not checked here.
func (s *Scene) Check(m *berth.MemberMove, member *group.Member) *Obstacle {
	t := &trial{Scene: s, move: m, member: member, policy: s.Policy(member)}
	checks := []func() *Obstacle{
		t.checkConsent,
		t.checkKnown,
		t.checkScheduler,
		t.checkCopies,
		t.checkRebuild,
		t.checkCaughtUpIsKnown,
		t.checkOverride,
		t.checkLock,
		t.checkMaintenance,
		t.checkChanging,
		t.checkUsers,
		t.checkNode,
		t.checkOrder,
		t.checkOthers,
		t.checkPrimary,
	}
	for _, check := range checks {
		if found := check(); found != nil {
			return found
		}
	}
	return nil
}

// others returns the database's members but for the one that moves.
func (t *trial) others() []*group.Member {
	return slices.DeleteFunc(slices.Clone(t.Database.Members), func(m *group.Member) bool { return m == t.member })
}
