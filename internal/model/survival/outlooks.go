package survival

// outlook is the best complete layout that follows from putting a member on a leaf.
type outlook struct {
	// allowed is true if it keeps the caps and leaves them meetable.
	allowed bool
	// cost is comparable among the leaves of one call to outlooks.
	cost cost
}

// outlooksOf judges every leaf orbit for one member of a group, the subject. The orbits must be those of foldFor.
func (r *Rule) outlooksOf(o *orbits, group int, c caps, subject int) []outlook {
	if r.copied.Has(group) {
		return r.outlooksInCopy(o, group, c, subject)
	}
	return r.outlooks(o, group, c, subject, r.demands(group, subject))
}

// outlooks judges every leaf orbit for one member of a group, the subject, given the demands of the others. The result
// is by orbit.
//
// One flow serves for all leaves. Once the others are placed at the least cost, the distance from a leaf to the root is
// exactly what the best layout with the subject there costs more, including any moves that the others must make.
func (r *Rule) outlooks(o *orbits, group int, c caps, subject int, others []demand) []outlook {
	f := r.newFlow(o, group, c, others)
	f.solve()
	f.measure()

	// best is the least that the subject can add: on a leaf that is a place for it, or else by having none.
	m := &r.members[subject]
	best := strandCost(m.Pinned)
	for _, leaf := range o.leaves {
		if f.hasPath(leaf) && f.distance[leaf].less(&best) && r.isPlaceFor(m.demand(), o.list[leaf].Domain, &c) {
			best = f.distance[leaf]
		}
	}

	outlooks := make([]outlook, len(o.list))
	for _, leaf := range o.leaves {
		d := o.list[leaf].Domain
		if !f.hasPath(leaf) || !m.reach.Has(d) {
			continue
		}
		if !m.Pinned && lacksStrictLabel(d, r.strict) {
			continue
		}
		// Where somebody must be stranded whatever the subject does, a leaf is allowed if it makes that no worse.
		outlooks[leaf] = outlook{allowed: !f.distance[leaf].strandsMore(&best), cost: f.distance[leaf]}
	}
	return outlooks
}
