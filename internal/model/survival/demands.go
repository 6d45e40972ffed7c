package survival

import "berth.dev/berth/internal/model/topology"

// demand is a number of members, still to place, that can go to the same leaves.
type demand struct {
	reach  *topology.Reach
	pinned bool
	// within, if set, confines them to one domain, which must be an orbit of its own.
	within *topology.Domain
	count  int
}

func (m *member) demand() demand { return demand{reach: m.reach, pinned: m.Pinned, count: 1} }

// demands returns the members of a group that are still to place, but for one.
func (r *Rule) demands(group, except int) []demand {
	if r.copied.Has(group) {
		return r.demandsOfCopies(group, except)
	}
	var demands []demand
	for i := range r.members {
		m := &r.members[i]
		if i != except && m.At == nil && m.Groups.Has(group) {
			demands = addDemand(demands, m.demand())
		}
	}
	return demands
}

// addDemand merges a demand with one that is like it, or else appends it.
func addDemand(demands []demand, d demand) []demand {
	for i, have := range demands {
		if have.reach == d.reach && have.pinned == d.pinned && have.within == d.within {
			demands[i].count += d.count
			return demands
		}
	}
	return append(demands, d)
}

// isPlaceFor reports whether a leaf counts as a place for a demand when caps are tested. A member without data may still
// be allowed into an unknown domain, but no cap rests on its going there.
func (r *Rule) isPlaceFor(d demand, leaf *topology.Domain, c *caps) bool {
	if !d.reach.Has(leaf) {
		return false
	}
	if d.within != nil && !d.within.Contains(leaf) {
		return false
	}
	if d.pinned {
		return true
	}
	for at := leaf; !at.IsRoot(); at = at.Parent {
		if at.Unknown && c[at.Level].knownOnly {
			return false
		}
	}
	return !lacksStrictLabel(leaf, r.strict)
}
