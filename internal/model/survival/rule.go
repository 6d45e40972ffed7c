// Package survival is the survival rule: which nodes a member may take so that its group survives the loss of a
// failure domain, and which of those are best. It uses no API client.
//
// Whether caps can be met, and how diverse the best complete layout is, are one question: a minimum-cost flow from the
// members still to place, through the tree of domains, to its root (flow.go). The flow runs on a tree in which
// interchangeable domains are folded into one (orbits.go), so its cost does not grow with the cluster.
package survival

import (
	"slices"

	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// MaxGroups is the most groups that may overlap.
const MaxGroups = 4

// Groups is a set of indexes into [Problem.Groups].
type Groups uint8

// Has reports whether the group is in the set.
func (s Groups) Has(group int) bool { return s&(1<<group) != 0 }

// Member is one member of a Problem.
type Member struct {
	// Groups are the groups that it belongs to.
	Groups Groups
	// At is the leaf domain of its pod, or nil if it is still to place.
	At *topology.Domain
	// Nodes are where a member that is still to place may go.
	Nodes *topology.NodeSet
	// Pinned is true if it has data, and Nodes are where that data can be reached.
	Pinned bool
	// Vacancies counts the ordinals right before its own whose members are lost, and so are not in the Problem. Their
	// replacements will have those ordinals again.
	Vacancies int
}

// Problem is a group, or several that overlap, on a tree of domains.
type Problem struct {
	Tree *topology.Tree
	// Groups gives the quorum of each group. Where not all can keep their caps, the earlier one does.
	Groups []berth.Quorum
	// AtLeast is, by group, how many members it needs where that is more than its quorum says.
	AtLeast [MaxGroups]int
	// Members are in the order of their ordinals, those that do not exist yet included. They give each group's size.
	Members []Member
	// Survive is the level from which caps are never relaxed, or empty.
	Survive string
	// Preferred turns every cap into a preference, and overrides Survive.
	Preferred bool
}

// Rule is a Problem whose caps are fixed. It is not safe for concurrent use, but the Rankings that it returns are.
type Rule struct {
	tree      *topology.Tree
	quorums   []berth.Quorum
	atLeast   [MaxGroups]int
	members   []member
	preferred bool
	// strict is the widest level that is never relaxed, or len(tree.Levels).
	strict int
	survey *survey
	// onlyPlaces are the leaves of the members that have just one. They stay out of the survey, so that it can be shared.
	onlyPlaces []*topology.Domain
	// known and unknown are those of the survey, with the domains of placed members and the onlyPlaces.
	known   [][]*topology.Domain
	unknown [topology.MaxLevels]bool
	caps    []caps
}

type member struct {
	Member
	reach *topology.Reach
}

// anchor returns the narrowest domain that the member is certain to be in, or nil.
func (m *member) anchor() *topology.Domain {
	if m.At == nil && m.Pinned {
		return m.reach.Anchor
	}
	return m.At
}

// New fixes the caps of a problem.
func New(p Problem) *Rule {
	r := newRule(p)
	orbits := r.fold()
	for group := range r.quorums {
		r.caps = append(r.caps, r.fixCaps(group, orbits))
	}
	return r
}

func newRule(p Problem) *Rule {
	r := &Rule{tree: p.Tree, quorums: p.Groups, atLeast: p.AtLeast, preferred: p.Preferred, strict: len(p.Tree.Levels)}
	if level := slices.Index(p.Tree.Levels, p.Survive); level >= 0 && !p.Preferred {
		r.strict = level
	}
	var distinct []member
	var reaches []*topology.Reach
	for _, m := range p.Members {
		next := member{Member: m}
		if m.At == nil {
			if i := slices.IndexFunc(distinct, func(d member) bool { return d.Nodes.Equal(m.Nodes) }); i >= 0 {
				next.reach = distinct[i].reach
			} else {
				next.reach = p.Tree.Reach(m.Nodes)
				distinct = append(distinct, next)
				if m.Nodes.Len() > 1 {
					reaches = append(reaches, next.reach)
				} else if m.Nodes.Len() == 1 {
					r.onlyPlaces = append(r.onlyPlaces, next.reach.Anchor)
				}
			}
		}
		r.members = append(r.members, next)
	}
	r.survey = surveyOf(p.Tree, reaches)
	r.extendSurvey()
	return r
}

// Place puts a member that was still to place on a node. The caps stay as they are.
func (r *Rule) Place(member, node int) { r.members[member].At = r.tree.Leaf(node) }

// Remove takes back a Place.
func (r *Rule) Remove(member int) { r.members[member].At = nil }

// Size returns the number of members of a group.
func (r *Rule) Size(group int) int {
	size := 0
	for i := range r.members {
		if r.members[i].Groups.Has(group) {
			size++
		}
	}
	return size
}

// Cap returns the most members of a group that one domain of a level may hold, or 0 if there is no limit.
func (r *Rule) Cap(group, level int) int { return r.caps[group][level].most }

// MostPlaceable returns a number that no layout within the caps exceeds, of the given members on the given nodes.
func (r *Rule) MostPlaceable(fits map[int]*topology.NodeSet) int {
	p := Problem{Tree: r.tree, Groups: r.quorums}
	for i := range r.members {
		m := r.members[i].Member
		if nodes, ok := fits[i]; ok {
			// It is counted in its first group only, and as pinned, so that unknown domains are open to it.
			p.Members = append(p.Members, Member{Groups: m.Groups & -m.Groups, Nodes: nodes, Pinned: true})
		} else if m.At != nil {
			p.Members = append(p.Members, m)
		}
	}
	relaxed := newRule(p)
	orbits, most := relaxed.fold(), len(fits)
	for group := range r.quorums {
		most -= int(relaxed.shortfall(orbits, group, r.caps[group])[unplacedPinned])
	}
	return most
}

// extendSurvey adds the domains that hold a member, or are its only place, to those that the survey knows.
func (r *Rule) extendSurvey() {
	extended := survey{unknown: r.survey.unknown}
	for _, domains := range r.survey.known {
		extended.known = append(extended.known, slices.Clip(domains))
	}
	seen := map[*topology.Domain]bool{}
	add := func(d *topology.Domain) {
		for ; d != nil && r.survey.shapes[d.ID] == 0 && !seen[d]; d = d.Parent {
			seen[d] = true
			extended.note(d)
		}
	}
	for i := range r.members {
		add(r.members[i].At)
	}
	for _, d := range r.onlyPlaces {
		add(d)
	}
	r.known, r.unknown = extended.known, extended.unknown
}

// carried reports whether any node in scope has the level's label. Other levels are ignored.
func (r *Rule) carried(level int) bool {
	return slices.ContainsFunc(r.known[level], func(d *topology.Domain) bool { return d.Value != "" })
}

// spreadLevel returns the widest level with several domains, or noLevel.
func (r *Rule) spreadLevel() int {
	return slices.IndexFunc(r.known, func(domains []*topology.Domain) bool { return len(domains) > 1 })
}

// occupants lists, for each domain, the members of a group that are certain to be in it, but for one.
func (r *Rule) occupants(group, except int) map[*topology.Domain][]int {
	occupants := map[*topology.Domain][]int{}
	for i := range r.members {
		if i == except || !r.members[i].Groups.Has(group) {
			continue
		}
		for d := r.members[i].anchor(); d != nil && d.Level >= 0; d = d.Parent {
			occupants[d] = append(occupants[d], i)
		}
	}
	return occupants
}
