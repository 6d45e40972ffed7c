package survival

import (
	"math/bits"
	"slices"
)

// overlapSteps bounds the search for a layout that suits several groups, for each leaf orbit. Past it the leaf is taken
// to be allowed: it does keep each group's caps meetable.
const overlapSteps = 64

// keepsEach returns, by orbit, whether the member may go there as far as each of its groups is concerned alone.
// placeable is false if one of them has no place for it.
func (r *Rule) keepsEach(o *orbits, subject int) (allowed []bool, placeable bool) {
	allowed = slices.Repeat([]bool{true}, len(o.list))
	for group := range r.quorums {
		if !r.members[subject].Groups.Has(group) {
			continue
		}
		outlooks := r.outlooks(o, group, r.caps[group], subject, r.demands(group, subject))
		if !slices.ContainsFunc(outlooks, func(ol outlook) bool { return ol.allowed }) {
			return nil, false
		}
		for i := range allowed {
			allowed[i] = allowed[i] && outlooks[i].allowed
		}
	}
	return allowed, true
}

// leavesAllMeetable reports whether, with the member on a leaf, one layout can keep the caps of all groups. Groups
// affect each other only through the members that they share, so only those are tried one by one.
func (r *Rule) leavesAllMeetable(subject int, leaf *orbit) bool {
	steps := overlapSteps
	return r.completes(subject, leaf, 0, &steps)
}

func (r *Rule) completes(placed int, leaf *orbit, from int, steps *int) bool {
	r.members[placed].At = leaf.Domain
	defer r.Remove(placed)
	for next := from; next < len(r.members); next++ {
		if m := &r.members[next]; m.At != nil || bits.OnesCount8(uint8(m.Groups)) < 2 {
			continue
		}
		if *steps--; *steps < 0 {
			return true
		}
		o := r.fold()
		allowed, placeable := r.keepsEach(o, next)
		if !placeable {
			continue // It waits for a domain that does not exist, wherever the others go.
		}
		return slices.ContainsFunc(o.leaves, func(i int) bool {
			return allowed[i] && r.completes(next, &o.list[i], next+1, steps)
		})
	}
	return true
}
