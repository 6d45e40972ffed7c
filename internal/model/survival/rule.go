package survival

import (
	"slices"

	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	noLevel  = -1
	noMember = -1
)

// Rule is a Problem whose caps are fixed. It is not safe for concurrent use, but the Rankings that it returns are.
type Rule struct {
	tree      *topology.Tree
	quorums   []berth.Quorum
	uncapped  Groups
	copied    Groups
	atLeast   map[int]int
	leastCaps map[int][topology.MaxLevels]int
	members   []member
	retained  []Retained
	preferred bool
	// strict is the widest level that is never relaxed, or len(tree.Levels).
	strict int
	// caps are by group.
	caps []caps

	survey *survey
	// onlyPlaces are the leaves of the members that have just one node. They stay out of the survey, so that groups whose
	// volumes are on different nodes can share it.
	onlyPlaces []*topology.Domain
	// scope is that of the survey, with the domains of the placed members and the onlyPlaces.
	scope
}

type member struct {
	Member
	// reach is the part of the tree that its Nodes touch. Members with equal nodes share one, so the pointers can be
	// compared. It is nil for a member that was placed from the start.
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

// newRule returns a rule that has no caps yet.
func newRule(p Problem) *Rule {
	r := &Rule{
		tree:      p.Tree,
		quorums:   p.Groups,
		uncapped:  p.Uncapped,
		copied:    p.Copied,
		atLeast:   p.AtLeast,
		leastCaps: p.LeastCaps,
		retained:  p.Retained,
		preferred: p.Preferred || p.OnlyStrict,
		strict:    len(p.Tree.Levels),
	}
	if level := slices.Index(p.Tree.Levels, p.Survive); level >= 0 && !p.Preferred {
		r.strict = level
	}
	reaches := r.addMembers(p.Members)
	r.survey = surveyOf(p.Tree, reaches)
	r.scope = r.extendedScope()
	return r
}

// addMembers sets the members and the onlyPlaces. It returns the distinct reaches of the members that have a choice of
// nodes.
func (r *Rule) addMembers(members []Member) (reaches []*topology.Reach) {
	r.members = make([]member, len(members))
	var distinct []*member
	for i := range members {
		m := &r.members[i]
		m.Member = members[i]
		if m.At != nil {
			continue
		}
		twin := slices.IndexFunc(distinct, func(other *member) bool { return other.Nodes.Equal(m.Nodes) })
		if twin >= 0 {
			m.reach = distinct[twin].reach
			continue
		}
		m.reach = r.tree.Reach(m.Nodes)
		distinct = append(distinct, m)
		switch {
		case m.Nodes.Len() > 1:
			reaches = append(reaches, m.reach)
		case m.Nodes.Len() == 1:
			r.onlyPlaces = append(r.onlyPlaces, m.reach.Anchor)
		}
	}
	return reaches
}

// extendedScope returns the survey's scope, with the domains outside it that hold a member or are its only place.
func (r *Rule) extendedScope() scope {
	extended := scope{unknown: r.survey.unknown}
	for _, domains := range r.survey.known {
		// The survey is shared, so an append must copy.
		extended.known = append(extended.known, slices.Clip(domains))
	}
	seen := map[*topology.Domain]bool{}
	addWithAncestors := func(d *topology.Domain) {
		for d != nil && r.survey.shapes[d.ID] == noShape && !seen[d] {
			seen[d] = true
			extended.add(d)
			d = d.Parent
		}
	}
	for i := range r.members {
		addWithAncestors(r.members[i].At)
	}
	for _, d := range r.onlyPlaces {
		addWithAncestors(d)
	}
	return extended
}

// Place puts a member that was still to place on a node. The caps stay as they are.
func (r *Rule) Place(member, node int) { r.members[member].At = r.tree.Leaf(node) }

// Remove takes back a Place.
func (r *Rule) Remove(member int) { r.members[member].At = nil }

// Size returns the number of copies in a group. That is the number of its members, unless several make one copy.
func (r *Rule) Size(group int) int {
	if r.copied.Has(group) {
		return len(r.copies(group))
	}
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
//
// It solves an easier problem, whose answer can only be higher: each of these members is held to the caps of its first
// group that counts members, and the other members that are still to place are left out.
func (r *Rule) MostPlaceable(fits map[int]*topology.NodeSet) int {
	p := Problem{Tree: r.tree, Groups: r.quorums}
	for i := range r.members {
		m := r.members[i].Member
		if nodes, ok := fits[i]; ok {
			// It is called pinned, so that unknown domains are open to it.
			capped := m.Groups &^ (r.uncapped | r.copied)
			p.Members = append(p.Members, Member{Groups: capped.first(), Nodes: nodes, Pinned: true})
		} else if m.At != nil {
			p.Members = append(p.Members, m)
		}
	}
	easier := newRule(p)
	orbits := easier.fold()
	most := len(fits)
	for group := range r.quorums {
		stranded := easier.stranded(orbits, group, r.caps[group])
		most -= int(stranded[strandedPinned])
	}
	return most
}

// occupants lists, for each domain, the members of a group that are certain to be in it, but for one.
func (r *Rule) occupants(group, except int) map[*topology.Domain][]int {
	if r.copied.Has(group) {
		return r.occupyingCopies(group, except)
	}
	occupants := map[*topology.Domain][]int{}
	for i := range r.members {
		if i == except || !r.members[i].Groups.Has(group) {
			continue
		}
		for d := r.members[i].anchor(); d != nil && !d.IsRoot(); d = d.Parent {
			occupants[d] = append(occupants[d], i)
		}
	}
	return occupants
}

// lacksStrictLabel reports whether a leaf lacks the label of the level that must be survived. No member without data may
// go there.
func lacksStrictLabel(leaf *topology.Domain, strict int) bool {
	return strict <= leaf.Level && leaf.At(strict).Value == ""
}
