package problem

import (
	"slices"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

// Problem is a database of which one member, the subject, is to be placed.
//
// Members, Models and Survival.Members have the same order, so one index names a member in all three.
type Problem struct {
	Database *group.Database
	Policy   policy.Effective
	Fleet    *topology.Fleet
	// Members are those that count: see absent.go.
	Members  []*group.Member
	Models   []group.Model
	Survival survival.Problem
	// Subject is the index of the database's subject.
	Subject int
	// Doubt, if set, is why the subject must wait: Berth cannot tell which domain to leave to an absent member.
	Doubt refusal.Refusal

	// rules are the subject's sibling rules, once Narrow has read them.
	rules []siblingRule
}

// New describes a database that has a subject.
func New(db *group.Database, effective policy.Effective, fleet *topology.Fleet, classes Classes) *Problem {
	members := db.Counted()
	p := &Problem{
		Database: db,
		Policy:   effective,
		Fleet:    fleet,
		Members:  members,
		Models:   db.Models(members),
		Subject:  slices.Index(members, db.Subject),
		Survival: survival.Problem{
			Tree:      fleet.Tree(effective.Levels),
			Groups:    db.Quorums(effective.Quorum, db.Subject),
			Uncapped:  db.Uncapped(),
			Copied:    db.Copied,
			AtLeast:   map[int]int{},
			Members:   make([]survival.Member, len(members)),
			Survive:   effective.Survive,
			Preferred: effective.Preferred,
		},
	}
	for g := range p.Survival.Groups {
		p.Survival.AtLeast[g] = db.Need(g).Most()
	}

	eligibility := NewEligibility(fleet, classes)
	for i, member := range members {
		entry := survival.Member{Groups: member.Groups, Copy: member.Copy, Pinned: member.Pin.Pinned()}
		if node, placed := fleet.Index(member.Node); placed {
			entry.At = p.Survival.Tree.Leaf(node)
		} else {
			eligibility.DefaultClasses(p.Models[i])
			entry.Nodes = possibleNodes(member, p.Models[i], eligibility)
		}
		p.Survival.Members[i] = entry
	}
	p.addAbsent()
	return p
}

// possibleNodes returns where a member that is on no node may come to be.
func possibleNodes(member *group.Member, model group.Model, eligibility *Eligibility) *topology.NodeSet {
	if member.Pin.Nodes.Len() == 1 {
		return member.Pin.Nodes
	}
	eligible := member.Within(eligibility.Of(model))
	if !member.Pin.Pinned() {
		return eligible
	}
	atData := eligible.Intersect(member.Pin.Nodes)
	if atData.Len() == 0 {
		// It can use none of its data's nodes today, but the data is there all the same.
		return member.Pin.Nodes
	}
	return atData
}

// Group returns the subject's first group: its quorum group, if it is in two.
func (p *Problem) Group() int {
	g := 0
	for !p.Database.Subject.Groups.Has(g) {
		g++
	}
	return g
}

// Size returns the number of members of a group.
func (p *Problem) Size(g int) int { return group.SizeAmong(p.Members, g) }

// Copies returns the number of copies in a group. That is its Size, unless several members make one.
func (p *Problem) Copies(g int) int { return p.Database.CopiesAmong(p.Members, g) }

// Needed returns how many copies a group needs in order to go on serving.
func (p *Problem) Needed(g int) int {
	return p.Database.Needed(g, p.Survival.Groups[g], p.Copies(g))
}
