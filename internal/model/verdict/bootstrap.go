package verdict

import (
	"slices"

	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/text"
)

// A group with a bootstrapping member is judged twice. Its levels say what its copies survive now. Whether it is at risk
// goes by where its members will be, since nobody has to act on a copy that is on its way to a good place. It is Unknown
// until the two agree.

// onceFilled returns the standings that the members will have when those that are bootstrapping have their copies.
func (g *Group) onceFilled(standings []survival.Standing) []survival.Standing {
	filled := slices.Clone(standings)
	for i, member := range g.Members {
		if member.State == Bootstrapping {
			filled[i].Up = true
		}
	}
	return filled
}

// onlyGrowing reports whether all that stands between a group and a better layout is members that are coming: see
// [group.Index.Coming]. unmet is the policy's level, if the group fails it.
func (g *Group) onlyGrowing(settled survival.Assessment, unmet *survival.LevelAssessment) bool {
	movesAnother := func(move survival.Move) bool { return !g.Members[move.Member].coming }
	if len(settled.Moves) == 0 || slices.ContainsFunc(settled.Moves, movesAnother) {
		return false
	}
	// Members still to come do not excuse a policy that would be unmet with them too. Wider levels have lower numbers.
	return unmet == nil || settled.Better.Level <= unmet.Level
}

// sameOutcomes reports whether two assessments of one group survive the same levels.
func sameOutcomes(a, b survival.Assessment) bool {
	return slices.EqualFunc(a.Levels, b.Levels, func(x, y survival.LevelAssessment) bool { return x.Outcome == y.Outcome })
}

// awaitedCopies words, for Missing, the copies that are being made.
func (g *Group) awaitedCopies() string {
	var names []string
	for _, member := range g.Members {
		if member.State == Bootstrapping || (member.coming && member.Name != "") {
			names = append(names, member.Name)
		}
	}
	if len(names) == 0 {
		return "the members still to be created (still bootstrapping)"
	}
	return "a copy on " + text.List(names, "and") + " (still bootstrapping)"
}

// IsBeingBuilt reports whether the verdict excuses a member that is still to come, and so can change with nothing but time.
func (g *Group) IsBeingBuilt() bool {
	return slices.ContainsFunc(g.Members, func(member Member) bool { return member.coming })
}
