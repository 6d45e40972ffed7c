package verdict

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

// decide sets a group's levels, its verdict with the reason, and the moves that would improve it.
func (j *Judge) decide(g *Group, standings []survival.Standing) {
	// The two assessments differ only while a member is bootstrapping. See bootstrap.go.
	now := g.assess(standings)
	settled := now
	if g.count(Bootstrapping) > 0 {
		settled = g.assess(g.onceFilled(standings))
	}
	unmet := g.unmetLevel(settled)
	failed := g.failedLevel(settled)
	growing := g.onlyGrowing(settled, unmet) && uprooted(settled.Moves, standings) == 0

	g.Levels = g.levelsOf(now)
	g.Missing = append(g.Missing, j.missingOfNodes(g, settled.Levels)...)
	if growing || !sameOutcomes(now, settled) {
		g.Missing = append(g.Missing, g.awaitedCopies())
	}

	switch {
	case j.Cluster.Lacks(resourcePods, g.Namespace):
		// No member seems to be placed, which proves nothing.
		g.Verdict = Unknown
		g.Reason = g.reasonMissing()
		g.Levels = []Level{}
	case g.Stopped:
		g.Verdict = Unknown
		g.Reason = "it is stopped, and is judged again when it starts"
	case settled.Better != nil && !growing:
		g.Verdict = AtRisk
		g.Reason = g.reasonWeak(settled.Better, settled.Uneven)
		if caveat := g.Database.ScaleDownCaveat(); caveat != "" {
			g.Reason += "; " + caveat
		}
		g.Moves = g.cheapestMoves(g.withinCaps(settled, g.onceFilled(standings)), standings)
	case unmet != nil && !growing:
		// There is no better layout, so none meets the policy.
		g.Verdict = AtRisk
		g.Reason = g.reasonUnmeetable(unmet)
		g.Unmeetable = true
	case len(g.Missing) > 0:
		g.Verdict = Unknown
		g.Reason = g.reasonMissing()
	case failed == nil:
		g.Verdict = Safe
		g.noteExcess(standings)
	default:
		g.Verdict = Limited
		g.Reason = g.reasonLimited(failed)
	}
}

func (g *Group) assess(standings []survival.Standing) survival.Assessment {
	return survival.Assess(g.tree, g.Quorum, g.Needed, g.Effective.Survive, standings)
}

// unmetLevel returns the level that the group's policy says to survive, if the group fails it.
func (g *Group) unmetLevel(assessment survival.Assessment) *survival.LevelAssessment {
	for _, level := range slices.Backward(assessment.Levels) {
		if level.Outcome == survival.Fails && g.tree.Levels[level.Level] == g.Effective.Survive {
			return &level
		}
	}
	return nil
}

// failedLevel returns the narrowest level whose failure keeps a group from being Safe, or nil. A level at which the group
// can use only one domain does not, or nothing in a cluster of one zone could be Safe. The level of nodes always does.
func (g *Group) failedLevel(assessment survival.Assessment) *survival.LevelAssessment {
	for _, level := range slices.Backward(assessment.Levels) {
		counts := level.Domains > 1 || g.tree.Levels[level.Level] == v1.LabelHostname
		if counts && level.Outcome == survival.Fails {
			return &level
		}
	}
	return nil
}

func (g *Group) levelsOf(assessment survival.Assessment) []Level {
	var levels []Level
	for _, level := range assessment.Levels {
		levels = append(levels, Level{
			Key:     g.tree.Levels[level.Level],
			Outcome: level.Outcome,
			Domains: level.Domains,
			Spread:  level.Spread,
		})
	}
	return levels
}

// cheapestMoves names some moves or, if they copy data and as few restarts would do as well, those restarts.
func (g *Group) cheapestMoves(moves []survival.Move, standings []survival.Standing) []Move {
	named := g.movesOf(moves, standings)
	copiesData := func(move Move) bool { return move.Action == ActionMove }
	if !slices.ContainsFunc(named, copiesData) || g.count(Bootstrapping) > 0 {
		return named
	}

	// Open only breaks ties between destinations, so the layout is as good.
	nearData := slices.Clone(standings)
	anyCanFollow := false
	for i, member := range g.Members {
		if !member.volumesFollow {
			continue
		}
		anyCanFollow = true
		nearData[i].Open = func(node int) bool { return standings[i].Open(node) && member.volumesReach(g.tree, g.tree.Leaf(node)) }
	}
	if !anyCanFollow {
		return named
	}
	restarts := g.movesOf(g.assess(nearData).Moves, standings)
	if len(restarts) != len(named) || slices.ContainsFunc(restarts, copiesData) {
		return named
	}
	return restarts
}

func (g *Group) movesOf(moves []survival.Move, standings []survival.Standing) []Move {
	var named []Move
	for _, move := range moves {
		member := g.Members[move.Member]
		named = append(named, Move{
			Action: actionFor(g.tree, member, standings[move.Member], move),
			Member: member.Name,
			To:     domainOf(g.tree, move.To),
			member: move.Member,
			to:     move.To,
		})
	}
	return named
}

// actionFor says what it takes to bring a member to where a move wants it.
func actionFor(tree *topology.Tree, member Member, standing survival.Standing, move survival.Move) Action {
	switch {
	case member.State == Lost:
		return ActionReplace
	case standing.Home == nil:
		return ActionStart
	case move.To.Contains(standing.Home) || standing.Home.Contains(move.To):
		return ActionStart // Its data can be reached from there already.
	case member.volumesReach != nil && member.volumesReach(tree, move.To):
		return ActionRestart
	default:
		return ActionMove
	}
}
