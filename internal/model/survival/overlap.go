package survival

import "slices"

// A flow handles one group. Where groups overlap, a leaf can leave each group's caps meetable alone, and yet no one layout
// keeps them all: one group may need a shared member in zone a, and the other need it in zone b.
//
// Groups affect each other only through the members that they share. So a depth-first search places those one by one,
// each on a leaf that all its groups allow. Once none is left the groups are independent, and their flows are exact.

// overlapSteps bounds the search for a layout that suits several groups, for each leaf orbit. Past it the leaf is taken
// to be allowed: it does keep each group's caps meetable.
const overlapSteps = 64

// overlapWork bounds it for all leaf orbits together, in steps times members. A database of many shards has many of both.
const overlapWork = 40_000

type overlapSearch struct {
	rule      *Rule
	stepsLeft int
}

// links reports whether a member is still to place, and is held to the caps of several groups.
func (r *Rule) links(m *member) bool { return m.At == nil && (m.Groups &^ r.uncapped).several() }

// leavesAllMeetable reports whether, with the member on one of so many leaves, one layout can keep the caps of all groups.
func (r *Rule) leavesAllMeetable(subject int, leaf *orbit, leaves int) bool {
	s := overlapSearch{rule: r, stepsLeft: min(overlapSteps, overlapWork/(leaves*len(r.members)))}
	toPlace := 0
	for i := range r.members {
		if i != subject && r.links(&r.members[i]) {
			toPlace++
		}
	}
	// A search that cannot place them all would run into its bound, whatever the leaf.
	return toPlace > s.stepsLeft || s.completes(subject, leaf, 0)
}

// evenOrbits marks, of the leaves that are meetable for a member of an uncapped group, those that let that group end up as even
// as a Sharded one would be held to. It returns nil for any other member.
//
// The group's own flow cannot tell. With a master in each of three zones, it sees no harm in the first two replicas swapping
// zones, which leaves the third only its master's zone or an uneven one. The search is bounded, so a larger set can miss by one.
func (r *Rule) evenOrbits(k *Ranking, subject int) []bool {
	wholes := r.members[subject].Groups & r.uncapped
	if wholes == 0 {
		return nil
	}
	capped := *r
	capped.uncapped = 0
	capped.caps = slices.Clone(r.caps)
	for group := range wholes.All() {
		capped.caps[group] = capped.fixCaps(group, k.orbits)
	}
	even, _ := capped.allowedByEach(k.orbits, subject)
	if even == nil {
		return nil
	}
	for _, leaf := range k.orbits.leaves {
		even[leaf] = even[leaf] && k.meetable[leaf] && capped.leavesAllMeetable(subject, &k.orbits.list[leaf], len(k.orbits.leaves))
	}
	return even
}

// completes puts a member on a leaf, and reports whether the shared members from a given one on can all be placed. It
// leaves the rule as it found it.
func (s *overlapSearch) completes(placed int, leaf *orbit, from int) bool {
	r := s.rule
	r.members[placed].At = leaf.Domain
	defer r.Remove(placed)
	for next := from; next < len(r.members); next++ {
		m := &r.members[next]
		if !r.links(m) {
			continue
		}
		if s.stepsLeft == 0 {
			return true
		}
		s.stepsLeft--
		o := r.foldFor(next)
		allowed, placeable := r.allowedByEach(o, next)
		if !placeable {
			continue // It waits for a domain that does not exist, wherever the others go.
		}
		for _, candidate := range o.leaves {
			if allowed[candidate] && s.completes(next, &o.list[candidate], next+1) {
				return true
			}
		}
		return false
	}
	return true
}

// allowedByEach returns, by orbit, whether the member may go there as far as each of its groups is concerned alone.
// placeable is false if one of them has no place for it.
func (r *Rule) allowedByEach(o *orbits, subject int) (allowed []bool, placeable bool) {
	allowed = slices.Repeat([]bool{true}, len(o.list))
	for group := range (r.members[subject].Groups &^ r.uncapped).All() {
		outlooks := r.outlooksOf(o, group, r.caps[group], subject)
		if !slices.ContainsFunc(outlooks, func(ol outlook) bool { return ol.allowed }) {
			return nil, false
		}
		for i := range allowed {
			allowed[i] = allowed[i] && outlooks[i].allowed
		}
	}
	return allowed, true
}
