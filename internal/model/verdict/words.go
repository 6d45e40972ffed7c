package verdict

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"berth.dev/berth/internal/model/topology"
)

// Layout gives the spread over the widest level with several domains, such as "zone 2+1".
func (g *Group) Layout() string {
	for i, l := range g.Levels {
		if len(l.Spread) == 0 || l.Domains < 2 && i < len(g.Levels)-1 {
			continue
		}
		const longest = 7
		var counts []string
		for _, count := range l.Spread[:min(len(l.Spread), longest)] {
			counts = append(counts, strconv.Itoa(count))
		}
		if len(l.Spread) > longest {
			counts = append(counts, "...")
		}
		return topology.LevelName(l.Key) + " " + strings.Join(counts, "+")
	}
	return "<none>"
}

// Advice gives the moves in words.
func (g *Group) Advice() string {
	steps := make([]string, len(g.Moves))
	for i, m := range g.Moves {
		preposition := "to"
		if m.Action != ActionMove {
			preposition = "in"
			if strings.HasPrefix(m.To.Name, "node ") {
				preposition = "on"
			}
		}
		steps[i] = fmt.Sprintf("%s %s %s %s", strings.ToLower(string(m.Action)), cmp.Or(m.Member, "a new member"), preposition, m.To.Name)
	}
	return strings.Join(steps, "; ")
}

// String gives "db-0 on n1", and what is out of the ordinary.
func (m Member) String() string {
	text := cmp.Or(m.Name, "a member to come")
	if m.Node != "" {
		text += " on " + m.Node
	}
	if m.Primary {
		text += " (primary)"
	}
	if m.State != Ready {
		text += " (" + string(m.State) + ")"
	}
	return text
}
