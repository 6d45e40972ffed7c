package survival

import (
	"cmp"
	"slices"

	"berth.dev/berth/internal/model/topology"
)

// In some databases several members make one copy, as the ingesters of one zone of Mimir do. The loss of any of them is the
// loss of the copy. So such a group counts copies wherever another counts members: its size is the number of copies, and a
// domain holds each copy of which it has a member.
//
// A member costs nothing in a domain that its copy is in already. So of a copy's members that are still to place, one is
// enough for the flow: the others can follow it. That is exact if they have the same eligible nodes. If they do not, a copy
// may be counted twice in one domain, and a cap may be taken for unmeetable that is not.

// copies returns the members of each copy of a group, in the order of the copies' first members.
func (r *Rule) copies(group int) [][]int {
	var copies [][]int
	positions := map[int]int{}
	for i := range r.members {
		m := &r.members[i]
		if !m.Groups.Has(group) {
			continue
		}
		if _, known := positions[m.Copy]; !known {
			positions[m.Copy] = len(copies)
			copies = append(copies, nil)
		}
		copies[positions[m.Copy]] = append(copies[positions[m.Copy]], i)
	}
	return copies
}

// leaf returns the leaf that a member is certain to be in, or nil.
func (m *member) leaf() *topology.Domain {
	if anchor := m.anchor(); anchor != nil && anchor.IsLeaf() {
		return anchor
	}
	return nil
}

// leavesOf returns the distinct leaves that some members are certain to be in.
func (r *Rule) leavesOf(members []int) []*topology.Domain {
	var leaves []*topology.Domain
	for _, i := range members {
		if leaf := r.members[i].leaf(); leaf != nil {
			leaves = append(leaves, leaf)
		}
	}
	slices.SortFunc(leaves, func(a, b *topology.Domain) int { return cmp.Compare(a.ID, b.ID) })
	return slices.Compact(leaves)
}

// withAncestors returns the domains that hold any of the leaves, the leaves and the root included.
func withAncestors(leaves []*topology.Domain) map[*topology.Domain]bool {
	domains := map[*topology.Domain]bool{}
	for _, d := range leaves {
		for d != nil && !domains[d] {
			domains[d] = true
			d = d.Parent
		}
	}
	return domains
}

// countCopies enters each copy once in every domain that it is certain to be in.
func (r *Rule) countCopies(o *orbits) {
	for group := range r.copied.All() {
		for _, members := range r.copies(group) {
			leaves := r.leavesOf(members)
			// Touching them in order first keeps the orbits from depending on the order of a map.
			for _, leaf := range leaves {
				o.touch(leaf)
			}
			for d := range withAncestors(leaves) {
				o.count(d, 1<<group, len(r.quorums))
			}
		}
	}
}

// occupyingCopies is occupants for a group of copies. It lists one member for each copy in a domain, and leaves out the whole
// copy of the excepted member.
func (r *Rule) occupyingCopies(group, except int) map[*topology.Domain][]int {
	occupants := map[*topology.Domain][]int{}
	for _, members := range r.copies(group) {
		if slices.Contains(members, except) {
			continue
		}
		listed := map[*topology.Domain]bool{}
		for _, i := range members {
			for d := r.members[i].anchor(); d != nil && !d.IsRoot() && !listed[d]; d = d.Parent {
				listed[d] = true
				occupants[d] = append(occupants[d], i)
			}
		}
	}
	return occupants
}

// demandsOfCopies is demands for a group of copies. It has only the members that cannot follow another of their copy.
func (r *Rule) demandsOfCopies(group, except int) []demand {
	var demands []demand
	for _, members := range r.copies(group) {
		for _, leader := range r.leaders(members, except) {
			demands = addDemand(demands, leader.demand())
		}
	}
	return demands
}

// leaders returns those of a copy's members that need a leaf of their own: each other can use one that the copy has, or any
// that a leader can.
func (r *Rule) leaders(members []int, except int) []*member {
	var open []*member
	for _, i := range members {
		if m := &r.members[i]; i != except && m.leaf() == nil {
			open = append(open, m)
		}
	}
	slices.SortStableFunc(open, func(a, b *member) int { return cmp.Compare(a.Nodes.Len(), b.Nodes.Len()) })
	open = slices.CompactFunc(open, func(a, b *member) bool { return a.reach == b.reach })

	leaves := r.leavesOf(members)
	var leaders []*member
	for _, m := range open {
		leads := func(leader *member) bool { return leader.Nodes.Intersect(m.Nodes).Len() == leader.Nodes.Len() }
		if !slices.ContainsFunc(leaves, m.reach.Has) && !slices.ContainsFunc(leaders, leads) {
			leaders = append(leaders, m)
		}
	}
	return leaders
}

// leavesOfCopy returns the leaves that a member's copy is certain to be in. A member of no copied group has none.
func (r *Rule) leavesOfCopy(subject int) []*topology.Domain {
	m := &r.members[subject]
	if m.Groups&r.copied == 0 {
		return nil
	}
	var mates []int
	for i := range r.members {
		if other := &r.members[i]; other.Groups&r.copied != 0 && other.Copy == m.Copy {
			mates = append(mates, i)
		}
	}
	return r.leavesOf(mates)
}

// foldFor returns the orbits on which a member can be judged. To it, a domain that holds its own copy is like no other.
func (r *Rule) foldFor(subject int) *orbits { return r.fold(r.leavesOfCopy(subject)...) }

// outlooksInCopy is outlooks for a group of copies. One flow cannot serve for all leaves here, since the subject's place
// decides which of its mates can follow it. So it is put on each leaf in turn.
func (r *Rule) outlooksInCopy(o *orbits, group int, c caps, subject int) []outlook {
	m := &r.members[subject]
	own := withAncestors(r.leavesOfCopy(subject))
	others := r.occupyingCopies(group, subject)
	now := r.costOfCopies(group, c)

	outlooks := make([]outlook, len(o.list))
	for _, leaf := range o.leaves {
		d := o.list[leaf].Domain
		isBarred := !m.reach.Has(d) || (!m.Pinned && lacksStrictLabel(d, r.strict))
		if isBarred || entersFull(d, own, others, &c) {
			continue
		}
		after := now
		if !own[d] {
			m.At = d
			after = r.costOfCopies(group, c)
			m.At = nil
		}
		outlooks[leaf] = outlook{allowed: !after.strandsMore(&now), cost: after}
	}
	return outlooks
}

// entersFull reports whether a leaf brings a copy, which is in the domains own, into one that may take no more.
func entersFull(leaf *topology.Domain, own map[*topology.Domain]bool, others map[*topology.Domain][]int, c *caps) bool {
	for d := leaf; !d.IsRoot() && !own[d]; d = d.Parent {
		if c[d.Level].full(len(others[d])) {
			return true
		}
	}
	return false
}

// costOfCopies returns the cost of the best complete layout of a group of copies.
//
// A copy adds to the cost with each further domain that it enters, which keeps it together. Inside a domain that it has to
// itself that would gain nothing, and pile it on one node. So the narrower levels cost nothing there.
func (r *Rule) costOfCopies(group int, c caps) cost {
	o := r.fold()
	total := r.newFlow(o, group, c, r.demands(group, noMember)).solve()
	for _, orbit := range o.list[rootOrbit+1:] {
		held := orbit.held.of(group)
		total[firstLevelCost+orbit.Level] += int32(held * held * orbit.copies)
	}
	isExclusive := func(l limit) bool { return l.most == 1 }
	if level := slices.IndexFunc(r.caps[group][:], isExclusive); level >= 0 {
		clear(total[firstLevelCost+level+1:])
	}
	return total
}
