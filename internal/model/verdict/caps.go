package verdict

import (
	"sort"

	"berth.dev/berth/internal/model/survival"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A primary with standbys can spare more members than the scheduler's caps let one domain hold. Its verdict goes by what it can
// spare. Its advice goes by the caps, or it would name places that the scheduler refuses.

// targetCap returns the cap that the scheduler aims at, and whether that is less than the group can spare.
func (g *Group) targetCap() (most int, isTighter bool) {
	most = survival.Minority(g.Size)
	return most, g.Quorum == berth.QuorumAnyCopy && most < g.Size-g.Needed
}

// assessUnder judges the group as if it could spare only so many members.
func (g *Group) assessUnder(most int, standings []survival.Standing) survival.Assessment {
	stricter := *g
	stricter.Needed = g.Size - most
	return stricter.assess(standings)
}

// withinCaps returns the moves of an assessment, under the tightest cap that takes no further member from its home.
func (g *Group) withinCaps(loose survival.Assessment, standings []survival.Standing) []survival.Move {
	target, isTighter := g.targetCap()
	if !isTighter {
		return loose.Moves
	}
	isAsGood := func(tight survival.Assessment) bool {
		sameLevel := tight.Better != nil && tight.Better.Level == loose.Better.Level
		return sameLevel && uprooted(tight.Moves, standings) <= uprooted(loose.Moves, standings)
	}
	looser := sort.Search(g.Size-g.Needed-target, func(looser int) bool { return isAsGood(g.assessUnder(target+looser, standings)) })
	return g.assessUnder(target+looser, standings).Moves
}

// uprooted counts the moves that take a member from where it or its data is.
func uprooted(moves []survival.Move, standings []survival.Standing) int {
	count := 0
	for _, move := range moves {
		home := standings[move.Member].Home
		if home != nil && !move.To.Contains(home) && !home.Contains(move.To) {
			count++
		}
	}
	return count
}

// noteExcess tells of a Safe group that has more members in one domain than the scheduler would put there, as after an outage.
func (g *Group) noteExcess(standings []survival.Standing) {
	target, isTighter := g.targetCap()
	if !isTighter || g.count(Unplaced, Lost, Bootstrapping) > 0 {
		return
	}
	tight := g.assessUnder(target, standings)
	if tight.Better == nil {
		return
	}
	g.Notes = append(g.Notes, g.reasonWeak(tight.Better, true))
	g.Spreading = g.cheapestMoves(tight.Moves, standings)
}
