package group

import "slices"

// takeVotes takes out of a quorum group the members that its operator leaves without a vote. They stay in their other groups.
func (r *resolver) takeVotes() {
	recogniser := r.db.Recogniser
	if recogniser == nil {
		return
	}
	for group := range recogniser.Groups {
		if recogniser.Groups[group].Votes != nil {
			r.takeVotesOf(group)
		}
	}
}

// takeVotesOf goes from the last member back, since that is the last to have joined.
func (r *resolver) takeVotesOf(group int) {
	// The operator takes a member out of the configuration before its pod goes.
	hasNoSay := func(m *Member) bool { return !m.Groups.Has(group) || m.Leaving || m.Presumed || m.replaced }
	voters := slices.DeleteFunc(slices.Clone(r.db.Members), hasNoSay)
	surplus := r.db.Recogniser.SurplusVotes(group, len(voters)+r.outside(group))
	for _, m := range slices.Backward(voters) {
		// A member that is only declared has no labels yet, and will be the last to join.
		canLose := Unnamed(m.Name) || r.db.Recogniser.CanLoseVote(group, m.labels)
		hasAnotherGroup := m.Groups != 1<<group
		if surplus > 0 && canLose && hasAnotherGroup {
			m.Groups &^= 1 << group
			r.db.withoutVote[group]++
			surplus--
		}
	}
}

// outside returns how many members of a group the operator's resource lists that are no pods of this cluster.
func (r *resolver) outside(group int) int {
	count := 0
	for _, d := range r.declared {
		if d.Groups.Has(group) {
			count += min(max(d.Outside, 0), MaxMembers)
		}
	}
	return count
}

// WithoutVote returns how many members have the labels of a quorum group, and have been taken out of it.
func (d *Database) WithoutVote(group int) int { return d.withoutVote[group] }
