package planner

import (
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/survival"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// startRule says what a group needs in order to start.
type startRule struct {
	// groups are those whose members count.
	groups survival.Groups
	// need is how many of them must have a place, and size how many there are.
	need, size int
}

func (r startRule) counts(member *group.Member) bool { return member.Groups&r.groups != 0 }

// startRule returns the rule for the subject's group. For one that has started, the subject alone is enough.
func (p *Planner) startRule() startRule {
	g := p.problem.Group()
	rule := startRule{groups: 1 << g, need: 1, size: p.problem.Size(g)}
	if p.Alone || p.View.Started.Has(g) {
		return rule
	}

	everyone := startRule{groups: ^survival.Groups(0), need: len(p.problem.Members), size: len(p.problem.Members)}
	if gang := p.gangSize(); gang > 0 {
		everyone.need = min(gang, everyone.size)
		return everyone
	}

	start := p.problem.Policy.Start
	if start == "" && p.hasLocalVolumes() {
		// Without local volumes the default is Any, because such a volume does not tie its member to one node.
		start = berth.StartQuorum
	}
	switch start {
	case berth.StartAll:
		return everyone
	case berth.StartQuorum:
		// Where several members make one copy, each that is left out may break another.
		copies := p.problem.Copies(g)
		spare := copies - p.problem.Database.NeededWithPrimary(g, p.problem.Survival.Groups[g], copies)
		rule.need = rule.size - max(spare, 0)
	}
	return rule
}

// gangSize returns the minMember of the subject's PodGroup, or 0.
func (p *Planner) gangSize() int {
	return p.State.Profiles.Resources.MinMember(p.Candidate.Pod)
}

// hasLocalVolumes reports whether a member of the subject's group is to get a volume that belongs to a single node.
func (p *Planner) hasLocalVolumes() bool {
	g := p.problem.Group()
	for i, member := range p.problem.Members {
		if !member.Groups.Has(g) {
			continue
		}
		for _, claim := range p.problem.Models[i].Claims {
			class := p.State.Objects.ClassOf(claim)
			isOursToPlace := storage.Unplaced(claim) && storage.Delayed(class)
			if isOursToPlace && p.State.Ledger.NodeLocal(class, p.View.Fleet, p.problem.Survival.Members[i].Nodes) {
				return true
			}
		}
	}
	return false
}
