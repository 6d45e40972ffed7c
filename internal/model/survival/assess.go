package survival

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Standing is a member of a group that exists already.
type Standing struct {
	// Home is the narrowest domain that it is certain to be in, by its pod or by its data, or nil.
	Home *topology.Domain
	// Up is true if it counts towards a quorum. Home is then a leaf.
	Up bool
	// Nodes are where it could be, with new volumes.
	Nodes *topology.NodeSet
	// Open, if set, reports whether a node takes pods now. It breaks ties between destinations.
	Open func(node int) bool
	// Weight breaks ties between members of which one has to move: the lightest does.
	Weight int
}

// Outcome says whether a group outlives the loss of any one domain of a level.
type Outcome string

// The outcomes. Unproven is for an answer that depends on where the nodes without a label are.
const (
	Survives Outcome = "Survives"
	Fails    Outcome = "Fails"
	Unproven Outcome = "Unproven"
)

// LevelAssessment is how a group stands at one level.
type LevelAssessment struct {
	Level   int
	Outcome Outcome
	// Domains is how many the group could use, and Unlabelled is true if it could also use nodes that lack the label.
	Domains    int
	Unlabelled bool
	// Spread counts the members that are up in each domain that has any, largest first, and Fullest is the first of these.
	Spread  []int
	Fullest *topology.Domain
}

// Assessment is what a group survives as it stands, and what it could.
type Assessment struct {
	// Levels leaves out those that no node in reach carries, and a single region, unless the policy says to survive them.
	Levels []LevelAssessment
	// Better, if set, is the widest of Levels that the group fails and that another layout survives. For a Sharded group
	// it may instead be the one at which another layout is more even, and Uneven is then true.
	Better *LevelAssessment
	Uneven bool
	// Moves lead to that layout, and change the domain of as few members as possible.
	Moves []Move
}

// Assess judges one group, which needs so many members. survive is the level that its policy names, or empty.
func Assess(tree *topology.Tree, quorum berth.Quorum, needed int, survive string, members []Standing) Assessment {
	// The scope has each member twice: free to go anywhere, and, in no group, where it is.
	free := Problem{Tree: tree, Groups: []berth.Quorum{quorum}, Members: make([]Member, len(members), 2*len(members))}
	scope := free
	for i, m := range members {
		free.Members[i] = Member{Groups: 1, Nodes: m.Nodes}
		if m.Home != nil {
			scope.Members = append(scope.Members, Member{At: m.Home})
		}
	}
	r := newRule(scope)
	a := Assessment{Levels: r.assessLevels(members, needed, survive)}
	if quorum == berth.QuorumSharded && a.evenOut(r, New(free), members) {
		return a
	}
	for i := range a.Levels {
		// Levels nest, so a layout that survives one survives all narrower ones, and the widest is all that matters.
		if l := &a.Levels[i]; l.Outcome == Fails && l.Domains > 1 {
			mover := newMover(r, members, l.Level)
			if moves, ok := mover.solve(len(mover.countable) - needed); ok {
				a.Better, a.Moves = l, moves
				break
			}
		}
	}
	return a
}

func (r *Rule) assessLevels(members []Standing, needed int, survive string) []LevelAssessment {
	levels := make([]LevelAssessment, len(r.tree.Levels))
	narrowerFails := false
	for level := range slices.Backward(levels) {
		l := &levels[level]
		*l = LevelAssessment{Level: level, Outcome: Unproven, Domains: len(r.known[level]), Unlabelled: r.unknown[level]}
		if !r.carried(level) {
			l.Domains, l.Unlabelled = 0, true
		}
		// A member in an unknown domain may be in any other, so it proves nothing by being outside the fullest.
		switch up, known, fullest := l.count(members); {
		case narrowerFails || up-fullest < needed:
			l.Outcome, narrowerFails = Fails, true
		case known-fullest >= needed:
			l.Outcome = Survives
		}
	}
	for level := 1; level < len(levels); level++ {
		if levels[level-1].Outcome == Survives {
			levels[level].Outcome = Survives
		}
	}
	return slices.DeleteFunc(levels, func(l LevelAssessment) bool {
		key := r.tree.Levels[l.Level]
		return key != survive && key != v1.LabelHostname && (l.Domains == 0 || key == v1.LabelTopologyRegion && l.Domains == 1)
	})
}

// count fills in the spread. It returns the members that are up, those of them in known domains, and the most in one.
func (l *LevelAssessment) count(members []Standing) (up, known, fullest int) {
	held := map[*topology.Domain]int{}
	for _, m := range members {
		if !m.Up {
			continue
		}
		d := m.Home.At(l.Level)
		up++
		if held[d]++; !d.Unknown && l.Domains > 0 {
			if known++; held[d] > fullest {
				fullest, l.Fullest = held[d], d
			}
		}
	}
	l.Spread = make([]int, 0, len(held))
	for _, count := range held {
		l.Spread = append(l.Spread, count)
	}
	slices.Sort(l.Spread)
	slices.Reverse(l.Spread)
	return up, known, fullest
}

// evenOut looks for a domain that holds more of a Sharded group than the cap that the group would be placed under.
func (a *Assessment) evenOut(r, afresh *Rule, members []Standing) bool {
	for i := range a.Levels {
		l := &a.Levels[i]
		if _, _, fullest := l.count(members); afresh.Cap(0, l.Level) > 0 && fullest > afresh.Cap(0, l.Level) {
			if moves, ok := newMover(r, members, l.Level).solve(afresh.Cap(0, l.Level)); ok {
				a.Better, a.Uneven, a.Moves = l, true, moves
				return true
			}
		}
	}
	return false
}
