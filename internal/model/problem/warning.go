package problem

import (
	"fmt"
	"slices"
	"strings"

	"berth.dev/berth/internal/model/survival"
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
		// Some sentences name no level, and would be given for each.
		sentence := p.describeRisk(risk)
		if !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	return strings.Join(sentences, ". ")
}

func (p *Problem) describeRisk(risk survival.Risk) string {
	name := p.Database.GroupName(risk.Group)
	size := p.Size(risk.Group)
	level := p.levelName(risk.Level)
	switch {
	case p.Database.Needs[risk.Group].Most() >= size:
		return fmt.Sprintf("Group %s will not survive the loss of any member: it has %d, and its synchronous replication needs %d; "+
			"add members", name, size, p.Needed(risk.Group))
	case risk.Unproven:
		return fmt.Sprintf("Group %s is not known to survive the loss of a %s: some of its nodes lack the label %s, and "+
			"count as one %s; label them", name, level, p.Survival.Tree.Levels[risk.Level], level)
	case risk.Crowded != nil:
		domain := p.Survival.Tree.Describe(risk.Crowded)
		return fmt.Sprintf("Group %s will not survive the loss of %s: %s holds %s; give it another %s, and replace a "+
			"member there", name, domain, domain, p.share(risk.Group, risk.Occupants), level)
	case size == 2 && p.Survival.Groups[risk.Group] == berth.QuorumMajority:
		return fmt.Sprintf("Group %s will not survive the loss of either member: a majority of 2 is both; add a third, or "+
			"set quorum: AnyCopy in a PlacementPolicy if one copy is enough", name)
	default:
		return fmt.Sprintf("Group %s will not survive the loss of a %s: its %d members have %d to spread over; add nodes in "+
			"another %s", name, level, size, risk.Domains, level)
	}
}
