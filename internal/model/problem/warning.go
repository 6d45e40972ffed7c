package problem

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Warning says which losses the subject's groups will not survive with the subject on a node. It is empty if they
// survive all that anyone could act on.
func (p *Problem) Warning(node int) string {
	placed := p.Survival
	placed.Members = slices.Clone(placed.Members)
	placed.Members[p.Subject].At = placed.Tree.Leaf(node)

	var sentences []string
	for _, risk := range survival.New(placed).Risks() {
		if !p.Database.Subject.Groups.Has(risk.Group) {
			continue
		}
		risk.Domains = max(risk.Domains, p.usableDomains(risk.Level))
		// Some sentences name no level, and would be given for each.
		sentence := p.describeRisk(risk)
		if !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	return strings.Join(sentences, ". ")
}

// usableDomains counts the domains of a level in which the subject, or its replacement, could be placed. A risk counts only
// those of the members still to place, and there may be none.
func (p *Problem) usableDomains(level int) int {
	nodes := p.Survival.Members[p.Subject].Nodes
	if pod := p.Models[p.Subject].Pod; pod != nil && (nodes == nil || p.Database.Subject.Pin.Pinned()) {
		nodes = p.Fleet.Eligible(pod, nil)
	}
	reach := p.Survival.Tree.Reach(nodes)
	count := 0
	for _, domain := range p.Survival.Tree.Domains {
		if domain.Level == level && !domain.Unknown && reach.Has(domain) {
			count++
		}
	}
	return count
}

func (p *Problem) describeRisk(risk survival.Risk) string {
	name := p.Database.GroupName(risk.Group)
	size := p.Copies(risk.Group)
	level := p.levelName(risk.Level)
	switch {
	case p.Database.Need(risk.Group).Most() >= size:
		return fmt.Sprintf("Group %s will not survive the loss of any member: it has %d, and its synchronous replication needs %d; "+
			"add members", name, size, p.Needed(risk.Group))
	case risk.Unproven:
		return fmt.Sprintf("Group %s is not known to survive the loss of a %s: some of its nodes lack the label %s, and "+
			"count as one %s; label them", name, level, p.Survival.Tree.Levels[risk.Level], level)
	case risk.Crowded != nil:
		domain := p.Survival.Tree.Describe(risk.Crowded)
		return fmt.Sprintf("Group %s will not survive the loss of %s: %s holds %s; %s",
			name, domain, domain, p.share(risk.Group, risk.Occupants), p.uncrowding(risk))
	case size == 2 && p.Survival.Groups[risk.Group] == berth.QuorumMajority:
		return fmt.Sprintf("Group %s will not survive the loss of either member: a majority of 2 is both; add a third, or "+
			"set quorum: AnyCopy in a PlacementPolicy if one copy is enough", name)
	default:
		return fmt.Sprintf("Group %s will not survive the loss of a %s: its %d %s have %d to spread over; %s",
			name, level, size, p.Database.Counting(risk.Group), risk.Domains, p.widening(risk))
	}
}

// uncrowding says how a domain comes to hold no more members than the group can spare.
func (p *Problem) uncrowding(risk survival.Risk) string {
	spare := p.spare(risk.Group)
	if spare == 0 {
		return "a majority of 2 is both, so add a third member too, and give each a " + p.levelName(risk.Level) + " of its own"
	}
	verb := "replace"
	if p.dataCanLeave(risk.Crowded) {
		verb = "restart"
	}
	replace := verb + " a member there"
	if excess := len(risk.Occupants) - spare; excess > 1 {
		replace = fmt.Sprintf("%s %d members there, one at a time", verb, excess)
	}
	if p.domainsLacking(risk) > 0 {
		return p.widening(risk) + ", and then " + replace
	}
	return "once another " + p.levelName(risk.Level) + " can take it, " + replace
}

// widening says which nodes would let a group spread far enough.
func (p *Problem) widening(risk survival.Risk) string {
	level := p.levelName(risk.Level)
	lacking := p.domainsLacking(risk)
	switch {
	case lacking <= 0:
		return fmt.Sprintf("add nodes that it can use, until no %s need hold more than %d", level, max(p.spare(risk.Group), 1))
	case p.Survival.Tree.Levels[risk.Level] == v1.LabelHostname:
		return "add " + text.Count(lacking, "more node")
	default:
		return "add nodes in " + text.Count(lacking, "more "+level)
	}
}

// domainsLacking returns how many more domains a group needs, if none is to hold more members than it can spare.
func (p *Problem) domainsLacking(risk survival.Risk) int {
	most := max(p.spare(risk.Group), 1)
	return (p.Copies(risk.Group)+most-1)/most - risk.Domains
}

func (p *Problem) spare(group int) int { return p.Copies(group) - p.Needed(group) }
