package verdict

import (
	"fmt"
	"slices"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A group's relatives may hold copies of its data, as a standby's StatefulSet does of a primary's. A member that shares a domain
// with them, while an emptier one is open to it, is reported. That puts a group at risk if it cannot survive the loss of that
// domain alone, since its relatives are then all that it could count on.

// relativesOf returns the members of a database's relatives.
func (j *Judge) relativesOf(db *group.Database) []*group.Member {
	var members []*group.Member
	for _, key := range j.Index.Relatives(db) {
		if j.resolved == nil {
			j.resolved = map[group.Key]*group.Database{}
		}
		if j.resolved[key] == nil {
			j.resolved[key] = j.Index.Resolve(key, nil, j.Fleet)
		}
		members = append(members, j.resolved[key].Counted()...)
	}
	return members
}

// family is where a group's members and their relatives are.
type family struct {
	own       map[*topology.Domain]int
	relatives map[*topology.Domain][]*group.Member
}

func (j *Judge) familyOf(g *Group, standings []survival.Standing, relatives []*group.Member) family {
	f := family{own: map[*topology.Domain]int{}, relatives: map[*topology.Domain][]*group.Member{}}
	for _, standing := range standings {
		for d := standing.Home; d != nil; d = d.Parent {
			f.own[d]++
		}
	}
	for _, relative := range relatives {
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

// emptierThan returns a domain beside the given one where a member of it would be more apart from its relatives, and no less from
// its own group. It returns nil if there is none.
func (f family) emptierThan(d *topology.Domain, reach *topology.Reach) *topology.Domain {
	if len(f.relatives[d]) == 0 || d.Unknown {
		return nil
	}
	others := f.own[d] - 1 + len(f.relatives[d])
	at := slices.IndexFunc(d.Parent.Children, func(other *topology.Domain) bool {
		isOpen := !other.Unknown && reach.Has(other)
		return isOpen && f.own[other] < f.own[d] && f.own[other]+len(f.relatives[other]) < others
	})
	if at < 0 {
		return nil
	}
	return d.Parent.Children[at]
}

// compareWithRelatives sets a group's Beside, for the widest level that has anything to say, and puts it at risk if need be.
func (j *Judge) compareWithRelatives(known *evidence, g *Group, standings []survival.Standing) {
	if len(known.relatives) == 0 || g.Stopped || g.Database.Copied.Has(g.Index) {
		return
	}
	f := j.familyOf(g, standings, known.relatives)
	for _, level := range g.Levels {
		g.Beside = f.finding(g, standings, slices.Index(g.tree.Levels, level.Key))
		if g.Beside == "" {
			continue
		}
		if level.Outcome == survival.Fails && g.Verdict != AtRisk {
			g.Verdict = AtRisk
			g.Reason = g.Beside + "; say with the label " + berth.LabelGroup + " whether they are one database"
		}
		return
	}
}

// finding words the first member that could be more apart from its relatives at a level, or returns "".
func (f family) finding(g *Group, standings []survival.Standing, level int) string {
	for i, standing := range standings {
		if standing.Home == nil || standing.Home.Level < level {
			continue
		}
		d := standing.Home.At(level)
		emptier := f.emptierThan(d, g.tree.Reach(standing.Nodes))
		if emptier == nil {
			continue
		}
		relative := f.relatives[d][0]
		if j := slices.IndexFunc(f.relatives[d], func(m *group.Member) bool { return m.Node == g.Members[i].Node }); j >= 0 {
			relative = f.relatives[d][j]
		}
		return fmt.Sprintf("%s shares %s with %s, which may hold the same data, though %s has fewer of them",
			g.Members[i].Name, g.tree.Describe(d), relative.Name, g.tree.Describe(emptier))
	}
	return ""
}
