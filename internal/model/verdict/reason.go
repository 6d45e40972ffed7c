package verdict

import (
	"fmt"
	"strings"

	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

// reasonMissing is the reason of an Unknown group.
func (g *Group) reasonMissing() string {
	return "missing: " + strings.Join(g.Missing, ", ")
}

// reasonWeak says what is wrong with a group's layout at a level. uneven is for a Sharded group that could be more even.
func (g *Group) reasonWeak(level *survival.LevelAssessment, uneven bool) string {
	placed := g.copiesWhere(Member.isPlaced)
	down := g.Size - placed
	tooFew := placed < g.Needed && !uneven
	if level.Fullest == nil || tooFew {
		return fmt.Sprintf("%d of %d %s are placed, and it needs %d", placed, g.Size, g.Database.Counting(g.Index), g.Needed)
	}
	reason := fmt.Sprintf("%s holds %d of %s", g.tree.Describe(level.Fullest), g.placedIn(level.Fullest), g.counted(g.Size))
	if uneven {
		return reason + ", more than its share"
	}
	if down > 0 {
		reason += fmt.Sprintf(", with %d down", down)
	}
	return reason + g.synchronousNeed()
}

// placedIn counts the copies that have a member on a node of a domain, ready or not.
func (g *Group) placedIn(domain *topology.Domain) int {
	return g.copiesHit(Member.isPlaced, func(member Member) bool { return domain.Contains(g.tree.Leaf(member.node)) })
}

// reasonUnmeetable says why no layout survives the level that the group's policy names.
func (g *Group) reasonUnmeetable(level *survival.LevelAssessment) string {
	return fmt.Sprintf("its policy says to survive a %s, but %s", topology.LevelName(g.Effective.Survive), g.reasonLimited(level))
}

// reasonLimited says why no layout survives a level.
func (g *Group) reasonLimited(level *survival.LevelAssessment) string {
	name := topology.LevelName(g.tree.Levels[level.Level])
	synchronous := g.synchronousNeed()
	counting := g.Database.Counting(g.Index)
	switch {
	case g.Size == 1 && len(g.Members) > 1:
		return "its members are one copy together"
	case g.Size == 1:
		return "it has one member"
	case g.Size <= g.Needed && synchronous != "":
		return fmt.Sprintf("it has %d %s%s", g.Size, counting, synchronous)
	case g.Size == g.Needed:
		return "a majority of 2 is both" // No larger group's quorum is all of it.
	case level.Domains == 1:
		return "it can use only one " + name
	case level.Domains == 0:
		return g.reasonWeak(level, false)
	default:
		return fmt.Sprintf("no layout of its %d %s on the %d %ss that they can use outlives one%s",
			g.Size, counting, level.Domains, name, synchronous)
	}
}

// synchronousNeed ends a reason, for a group that needs more than its quorum would suggest. It is otherwise empty.
func (g *Group) synchronousNeed() string {
	if g.Needed == survival.Needed(g.Quorum, g.Size) {
		return ""
	}
	return fmt.Sprintf(", and its synchronous replication needs %d", g.Needed)
}
