package move

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/model/verdict"
)

// Unsettled returns why a member is not a copy to rely on, or nil. One that is has been ready for so long, on a node that is
// ready, and has caught up as far as anything shows.
func (s *Scene) Unsettled(m *group.Member, settle time.Duration) *Obstacle {
	if found := s.unsteady(m, settle); found != nil {
		return found
	}
	return s.lagging(m)
}

// unsteady is Unsettled without asking whether the member has caught up.
func (s *Scene) unsteady(m *group.Member, settle time.Duration) *Obstacle {
	switch {
	case group.Unnamed(m.Name):
		return obstacle(Unsettled, "%s lacks a member that it declares", s.Database.Key.Name)
	case m.Lost || s.IsLost(m):
		return obstacle(Unsettled, "%s is lost", m.Name)
	case slices.ContainsFunc(m.Claims, func(claim *v1.PersistentVolumeClaim) bool { return MarkOn(claim) != "" }):
		return obstacle(Unsettled, "%s is being moved", m.Name)
	case !s.IsUp(m):
		return obstacle(Unsettled, "%s is not ready", m.Name)
	}
	// The condition's time is cut to the second, so the pod may have been ready for a second less.
	settled := readySince(m.Pod).Add(settle)
	if settle > 0 {
		settled = settled.Add(time.Second)
	}
	if settle > 0 && s.Judge.Now.Before(settled) {
		young := obstacle(Unsettled, "%s has been ready for less than %s", m.Name, settle)
		young.Until = settled
		return young
	}
	return nil
}

// IsUp reports whether a member is a copy that serves: both its pod and its node are ready.
func (s *Scene) IsUp(m *group.Member) bool {
	return m.Serving() && topology.Ready(s.Judge.Cluster.Node(m.Node))
}

func readySince(pod *v1.Pod) time.Time {
	return podutil.GetPodReadyCondition(pod.Status).LastTransitionTime.Time
}

// lagging asks the recogniser whether a ready member has caught up. Where several resources declare the database, one is enough.
func (s *Scene) lagging(m *group.Member) *Obstacle {
	recogniser := s.Database.Recogniser
	if !recogniser.KnowsCaughtUp() {
		return nil
	}
	resources := s.Resources
	if len(resources) == 0 {
		resources = []*unstructured.Unstructured{nil}
	}
	for _, resource := range resources {
		caughtUp, err := recogniser.CaughtUp(resource, m.Pod)
		if err != nil {
			return obstacle(Unsettled, "whether %s has caught up cannot be told: %.200s", m.Name, err)
		}
		if caughtUp {
			return nil
		}
	}
	return obstacle(Unsettled, "%s is ready, but has not caught up", m.Name)
}

// NotWhole returns why the database is not whole, or nil: all that it declares is known, and every member has settled.
func (s *Scene) NotWhole() *Obstacle {
	if len(s.Database.Members) == 0 {
		return obstacle(Incomplete, "%s has no members", s.Database.Key.Name)
	}
	t := &trial{Scene: s}
	if unknown := t.checkKnown(); unknown != nil {
		return unknown
	}
	return firstOf(s.Database.Members, func(m *group.Member) *Obstacle { return s.Unsettled(m, s.Policy(m).Moves.Settle) })
}

func firstOf(members []*group.Member, check func(*group.Member) *Obstacle) *Obstacle {
	for _, m := range members {
		if found := check(m); found != nil {
			return found
		}
	}
	return nil
}

// unsettled is [Scene.Unsettled] for a sibling. Some databases show only whether all their data has all its copies, which it has
// not once the moving member is lost or evicted. The siblings had caught up just before that eviction.
func (t *trial) unsettled(m *group.Member) *Obstacle {
	isAway := t.isLost() || (t.move.Status.Evicted != "" && !t.member.Serving())
	if isAway {
		return t.unsteady(m, t.policy.Moves.Settle)
	}
	return t.Unsettled(m, t.policy.Moves.Settle)
}

// checkOthers asks that all the other members have settled. A lost member takes nothing away, so for that it is enough that
// those which have settled hold a quorum, from which it can be refilled.
func (t *trial) checkOthers() *Obstacle {
	unsettled := firstOf(t.others(), t.unsettled)
	if unsettled != nil && !t.isLost() {
		return unsettled
	}
	for _, g := range t.groupsOfMember() {
		left := t.settledCopies(g)
		if left >= g.Needed {
			continue
		}
		short := obstacle(NoQuorum, "%s needs %d %s, and %d have settled without %s",
			g.Name, g.Needed, t.Database.Counting(g.Index), left, t.member.Name)
		short.Until = t.nextToSettle()
		return short
	}
	return nil
}

// nextToSettle returns when the next of the other members will have settled. It is zero if none only needs time.
func (t *trial) nextToSettle() time.Time {
	var times []time.Time
	for _, m := range t.others() {
		found := t.unsettled(m)
		if found != nil && !found.Until.IsZero() {
			times = append(times, found.Until)
		}
	}
	if len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}

// settledCopies counts the copies of a group, but for the moving member's, all of whose members have settled.
func (t *trial) settledCopies(g *verdict.Group) int {
	var settled []*group.Member
	broken := sets.New[int]()
	for _, m := range t.Database.Members {
		switch {
		case !m.Groups.Has(g.Index):
		case m != t.member && t.unsettled(m) == nil:
			settled = append(settled, m)
		case t.Database.Copied.Has(g.Index):
			broken.Insert(m.Copy)
		}
	}
	settled = slices.DeleteFunc(settled, func(m *group.Member) bool { return broken.Has(m.Copy) })
	return t.Database.CopiesAmong(settled, g.Index)
}

func (t *trial) groupsOfMember() []*verdict.Group {
	return slices.DeleteFunc(slices.Clone(t.Groups), func(g *verdict.Group) bool { return !t.member.Groups.Has(g.Index) })
}
