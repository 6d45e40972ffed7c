package move

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// checkPrimary keeps the member that may have writes which no other has.
func (t *trial) checkPrimary() *Obstacle {
	switch {
	case !t.IsPrimary(t.member):
		return nil
	case !t.IsUp(t.member):
		return obstacle(Primary, "%s was the primary, and no other member has taken over yet", t.member.Name)
	default:
		return obstacle(Primary, "%s is the primary; switch over to another member", t.member.Name)
	}
}

// IsPrimary reports whether a member is a known primary. The labels of one that is down stay as they were, so they count only
// until a peer has taken over.
func (s *Scene) IsPrimary(m *group.Member) bool {
	index := s.Judge.Index
	if s.IsUp(m) {
		return index.RunsPrimary(m)
	}
	isMarked := func(claim *v1.PersistentVolumeClaim) bool { return index.Recognisers.MarksPrimary(claim.Labels) }
	if !index.RunsPrimary(m) && !slices.ContainsFunc(m.Claims, isMarked) {
		return false
	}
	hasTakenOver := func(peer *group.Member) bool {
		return peer.Groups == m.Groups && s.IsUp(peer) && index.RunsPrimary(peer)
	}
	return !slices.ContainsFunc(s.Database.Members, hasTakenOver)
}

// CanSwitchOver reports whether Berth can have a primary's operator hand its role to another member.
func (s *Scene) CanSwitchOver(m *group.Member) bool {
	return s.Database.Recogniser.KnowsSwitchover() && len(s.Resources) == 1 && s.IsUp(m)
}

// Heir returns the peer to make the primary in a member's stead, or nil. It is one that is going to stay, if there is one.
func (s *Scene) Heir(m *group.Member) *group.Member {
	settle := s.Policy(m).Moves.Settle
	var leaving *group.Member
	for _, peer := range s.Database.Members {
		if peer == m || peer.Groups != m.Groups || s.Unsettled(peer, settle) != nil {
			continue
		}
		node := s.Judge.Cluster.Node(peer.Node)
		isToMove := func(other *berth.MemberMove) bool { return other.Status.Member == peer.Name && !Ended(other) }
		if topology.InService(node) && !IsToBeLeft(node) && !slices.ContainsFunc(s.Moves(), isToMove) {
			return peer
		}
		leaving = peer
	}
	return leaving
}
