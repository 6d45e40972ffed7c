package verdict

import (
	"fmt"
	"slices"
)

func (m Member) isReady() bool { return m.State == Ready }

func (m Member) isPlaced() bool { return m.State != Unplaced && m.State != Lost }

// copiesWhere returns how many of the group's copies have only members that pass a test.
func (g *Group) copiesWhere(passes func(Member) bool) int {
	alone := 0
	var whole []bool
	for _, member := range g.Members {
		if member.Copy == 0 {
			if passes(member) {
				alone++
			}
			continue
		}
		for len(whole) < member.Copy {
			whole = append(whole, true)
		}
		whole[member.Copy-1] = whole[member.Copy-1] && passes(member)
	}
	return alone + len(slices.DeleteFunc(whole, func(isWhole bool) bool { return !isWhole }))
}

// copiesHit returns how many of the copies whose members all pass a test have one that is hit.
func (g *Group) copiesHit(passes, isHit func(Member) bool) int {
	spared := g.copiesWhere(func(member Member) bool { return passes(member) && !isHit(member) })
	return g.copiesWhere(passes) - spared
}

// counted gives a number of the group's copies: "3" or, where that could be taken for its members, "3 copies".
func (g *Group) counted(count int) string {
	if g.Database.Copied.Has(g.Index) {
		return fmt.Sprint(count, " copies")
	}
	return fmt.Sprint(count)
}
