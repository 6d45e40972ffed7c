package problem

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Reason is a refusal as a filter reports it. It names no domain, so that the scheduler can count alike nodes.
func (l *Problem) Reason(refusal survival.Refusal) string {
	switch {
	case refusal.Missing != "":
		return "node(s) lacked the label " + refusal.Missing
	case refusal.Full == nil:
		return "node(s) were needed for other members of the group"
	case refusal.Full.Level == len(l.Survival.Tree.Levels)-1 && l.levelName(refusal.Full.Level) == "node":
		return "node(s) already held their share of the group"
	}
	return "node(s) were in a " + l.levelName(refusal.Full.Level) + " that holds its share of the group"
}

func (l *Problem) levelName(level int) string {
	return topology.LevelName(l.Survival.Tree.Levels[level])
}

// Refusals explains, with numbers and a remedy, why the subject may not take some nodes. It is empty if there are none.
func (l *Problem) Refusals(ranking *survival.Ranking, nodes iter.Seq[int]) string {
	var full []survival.Refusal
	var missing string
	needed := false
	for node := range nodes {
		switch refusal := ranking.Why(node); {
		case refusal.Missing != "":
			missing = refusal.Missing
		case refusal.Full == nil:
			needed = true
		case len(full) < text.MostListed &&
			!slices.ContainsFunc(full, func(other survival.Refusal) bool { return other.Full == refusal.Full }):
			full = append(full, refusal)
		}
	}
	var parts []string
	for _, refusal := range full {
		parts = append(parts, fmt.Sprintf("%s already holds %s, %s", l.Survival.Tree.Describe(refusal.Full),
			l.share(refusal.Group, refusal.Occupants), l.consequence(refusal)))
	}
	if needed {
		parts = append(parts, "other nodes are the only safe places for members still to come")
	}
	if missing != "" {
		parts = append(parts,
			fmt.Sprintf("%s says to survive %s, and refuses nodes without that label", l.policyName(), missing))
	}
	if len(parts) == 0 {
		return ""
	}
	return strings.Join(parts, "; ") + "; " + l.Remedy(ranking)
}

func (l *Problem) policyName() string {
	if l.Policy.Name == "" {
		return "the default policy"
	}
	return "PlacementPolicy " + l.Policy.Name
}

// share gives "1 of 3 members (db-0, by its volume)".
func (l *Problem) share(g int, occupants []int) string {
	var names []string
	for _, i := range occupants {
		switch m := l.Members[i]; {
		case m.Node != "" || i == l.Subject:
			names = append(names, m.Name)
		case m.Pin.Pinned():
			names = append(names, m.Name+", by its volume")
		default:
			names = append(names, m.Title()+", as planned")
		}
	}
	noun := "members"
	if l.Database.GroupName(g) != l.Database.Key.Name {
		noun = l.Database.Recogniser.Groups[g].Name
	}
	return fmt.Sprintf("%d of %d %s (%s)", len(occupants), l.Size(g), noun, text.List(names, "and"))
}

func (l *Problem) consequence(refusal survival.Refusal) string {
	size, held, level := l.Size(refusal.Group), len(refusal.Occupants), l.levelName(refusal.Full.Level)
	needed := l.Needed(refusal.Group)
	if needed == 1 || held != size-needed {
		return "the most that one " + level + " may"
	}
	next := "one more"
	if held == 1 {
		next = "a second"
	}
	return "and " + next + " would lose quorum with that " + level
}

// Remedy says where a member needs room.
func (l *Problem) Remedy(ranking *survival.Ranking) string {
	tree, eligible := l.Survival.Tree, ranking.Nodes()
	allowed := eligible.Where(ranking.Allows)
	switch {
	case eligible.Len() == 0:
		return "no node matches its node selector, affinity, tolerations and storage classes; add one, or change those"
	case allowed.Len() == 0 && l.Policy.Survive != "":
		return fmt.Sprintf("add a node in another %s, with the label %s, or in an outage apply a PlacementPolicy with "+
			"enforcement: Preferred", topology.LevelName(l.Policy.Survive), l.Policy.Survive)
	}
	for level := range tree.Levels {
		open := l.domainsOf(allowed, level)
		if len(open) == 0 || len(open) == len(l.domainsOf(eligible, level)) {
			continue
		}
		var names []string
		for _, d := range open[:min(len(open), text.MostListed)] {
			names = append(names, tree.Describe(d))
		}
		if l.levelName(level) == "node" {
			return "add a node, or make room on " + text.List(names, "or")
		}
		return "add room in " + text.List(names, "or")
	}
	return "add a node, or make room on one"
}

func (l *Problem) domainsOf(nodes *topology.NodeSet, level int) []*topology.Domain {
	var domains []*topology.Domain
	seen := map[*topology.Domain]bool{}
	for node := range nodes.All() {
		if d := l.Survival.Tree.Leaf(node).At(level); !seen[d] {
			seen[d], domains = true, append(domains, d)
		}
	}
	return domains
}

// Warning says which losses the subject's groups will not survive with the subject on a node. It is empty if they
// survive all that anyone could act on.
func (l *Problem) Warning(node int) string {
	p := l.Survival
	p.Members = slices.Clone(p.Members)
	p.Members[l.Subject].At = p.Tree.Leaf(node)
	var parts []string
	for _, risk := range survival.New(p).Risks() {
		if l.Database.Subject.Groups.Has(risk.Group) {
			if part := l.describeRisk(risk); !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
	}
	return strings.Join(parts, ". ")
}

func (l *Problem) describeRisk(risk survival.Risk) string {
	name, size, level := l.Database.GroupName(risk.Group), l.Size(risk.Group), l.levelName(risk.Level)
	switch {
	case l.Database.Needs[risk.Group].Most() >= size:
		return fmt.Sprintf("Group %s will not survive the loss of any member: it has %d, and its synchronous replication needs %d; "+
			"add members", name, size, l.Needed(risk.Group))
	case risk.Unproven:
		return fmt.Sprintf("Group %s is not known to survive the loss of a %s: some of its nodes lack the label %s, and "+
			"count as one %s; label them", name, level, l.Survival.Tree.Levels[risk.Level], level)
	case risk.Crowded != nil:
		domain := l.Survival.Tree.Describe(risk.Crowded)
		return fmt.Sprintf("Group %s will not survive the loss of %s: %s holds %s; give it another %s, and replace a "+
			"member there", name, domain, domain, l.share(risk.Group, risk.Occupants), level)
	case size == 2 && l.Survival.Groups[risk.Group] == berth.QuorumMajority:
		return fmt.Sprintf("Group %s will not survive the loss of either member: a majority of 2 is both; add a third, or "+
			"set quorum: AnyCopy in a PlacementPolicy if one copy is enough", name)
	}
	return fmt.Sprintf("Group %s will not survive the loss of a %s: its %d members have %d to spread over; add nodes in "+
		"another %s", name, level, size, risk.Domains, level)
}
