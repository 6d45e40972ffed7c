package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A group's relatives may hold copies of its data, as a standby's StatefulSet does of a primary's. A member that shares a domain
// with them, while an emptier one is open to it, is reported.
//
// That is a guess, so it puts a group at risk only in the plainest case: the group cannot survive the loss of that domain alone,
// and the domain holds at least half of the group and its close relatives together.

// relatives are the members of the databases that may hold copies of the same data. Those that are close are in both lists.
type relatives struct{ close, all []*group.Member }

func (j *Judge) relativesOf(db *group.Database) relatives {
	var found relatives
	for _, key := range j.Index.Relatives(db) {
		if j.resolved == nil {
			j.resolved = map[group.Key]*group.Database{}
		}
		if j.resolved[key] == nil {
			j.resolved[key] = j.Index.Resolve(key, nil, j.Fleet)
		}
		members := j.resolved[key].Counted()
		found.all = append(found.all, members...)
		if db.IsCloseTo(j.resolved[key]) {
			found.close = append(found.close, members...)
		}
	}
	return found
}

// family is where a group's members and their relatives are.
type family struct {
	own       map[*topology.Domain]int
	relatives map[*topology.Domain][]*group.Member
}

func (j *Judge) familyOf(g *Group, standings []survival.Standing, members []*group.Member) family {
	f := family{own: map[*topology.Domain]int{}, relatives: map[*topology.Domain][]*group.Member{}}
	for _, standing := range standings {
		for d := standing.Home; d != nil; d = d.Parent {
			f.own[d]++
		}
	}
	for _, relative := range members {
		home := g.tree.Reach(relative.Pin.Nodes).Anchor
		if node, placed := j.Fleet.Index(relative.Node); placed {
			home = g.tree.Leaf(node)
		}
		for d := home; d != nil; d = d.Parent {
			f.relatives[d] = append(f.relatives[d], relative)
		}
	}
	return f
}

// count returns how many of the family a domain holds.
func (f family) count(d *topology.Domain) int { return f.own[d] + len(f.relatives[d]) }

// emptierThan returns a domain beside the given one where a member of it would be more apart from its relatives, and no less from
// its own group. It returns nil if there is none.
func (f family) emptierThan(d *topology.Domain, reach *topology.Reach) *topology.Domain {
	if len(f.relatives[d]) == 0 || d.Unknown {
		return nil
	}
	at := slices.IndexFunc(d.Parent.Children, func(other *topology.Domain) bool {
		isOpen := !other.Unknown && reach.Has(other)
		return isOpen && f.own[other] < f.own[d] && f.count(other) < f.count(d)-1
	})
	if at < 0 {
		return nil
	}
	return d.Parent.Children[at]
}

// compareWithRelatives sets a group's Beside, and puts it at risk if need be.
func (j *Judge) compareWithRelatives(known *evidence, g *Group, standings []survival.Standing) {
	if len(known.relatives.all) == 0 || g.Stopped || g.Database.Copied.Has(g.Index) {
		return
	}
	closest := j.familyOf(g, standings, known.relatives.close)
	for _, level := range g.Levels {
		finding, shared := closest.finding(g, standings, level)
		g.Beside = cmp.Or(g.Beside, finding)
		holdsHalf := shared != nil && 2*closest.count(shared) >= closest.count(g.tree.Root())
		if holdsHalf && level.Outcome == survival.Fails && g.Verdict != AtRisk {
			g.Beside = finding
			g.Verdict = AtRisk
			g.Reason = finding + "; say with the label " + berth.LabelGroup + " whether they are one database"
		}
	}
	whole := j.familyOf(g, standings, known.relatives.all)
	for _, level := range g.Levels {
		finding, _ := whole.finding(g, standings, level)
		g.Beside = cmp.Or(g.Beside, finding)
	}
}

// finding words the first member that could be more apart from its relatives at a level, and returns the domain that it shares.
// It returns nothing if there is no such member.
func (f family) finding(g *Group, standings []survival.Standing, at Level) (string, *topology.Domain) {
	level := slices.Index(g.tree.Levels, at.Key)
	for i, standing := range standings {
		if standing.Home == nil || standing.Home.Level < level {
			continue
		}
		d := standing.Home.At(level)
		emptier := f.emptierThan(d, g.tree.Reach(standing.Nodes))
		if emptier == nil {
			continue
		}
		onSameNode := slices.IndexFunc(f.relatives[d], func(m *group.Member) bool { return m.Node == g.Members[i].Node })
		relative := f.relatives[d][max(onSameNode, 0)]
		return fmt.Sprintf("%s shares %s with %s, which may hold the same data, though %s has fewer of them",
			g.Members[i].Name, g.tree.Describe(d), relative.Name, g.tree.Describe(emptier)), d
	}
	return "", nil
}
