package survival

import (
	"maps"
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
	// Copy numbers the copy that it is a part of, from 1. It is 0 throughout a group in which each member is a copy.
	Copy int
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
	// Spread counts the copies that are up in each domain that has any, largest first, and Fullest is the first of these.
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
	if len(members) > 0 && members[0].Copy != 0 {
		return assessCopies(tree, quorum, needed, survive, members)
	}
	afresh, withHomes := problemsOf(tree, quorum, members)
	r := newRule(withHomes)
	a := Assessment{Levels: r.assessLevels(eachAlone(members), needed, survive)}
	if quorum == berth.QuorumSharded {
		a.evenOut(r, New(afresh), members)
	}
	if a.Better == nil {
		a.surviveMore(r, needed, members)
	}
	return a
}

// problemsOf returns the problem of placing a group afresh, and the same with a stand-in at each member's home. The
// stand-ins are in no group. They only bring into scope the domains that hold a member but are not eligible.
func problemsOf(tree *topology.Tree, quorum berth.Quorum, members []Standing) (afresh, withHomes Problem) {
	all := make([]Member, len(members), 2*len(members))
	for i, m := range members {
		all[i] = Member{Groups: 1, Nodes: m.Nodes}
		if m.Home != nil {
			all = append(all, Member{At: m.Home})
		}
	}
	groups := []berth.Quorum{quorum}
	afresh = Problem{Tree: tree, Groups: groups, Members: all[:len(members)]}
	withHomes = Problem{Tree: tree, Groups: groups, Members: all}
	return afresh, withHomes
}

// assessLevels judges each level that is worth reporting. Levels nest, so a group that fails a level fails every wider
// one, and a group that survives a level survives every narrower one.
func (r *Rule) assessLevels(copies [][]Standing, needed int, survive string) []LevelAssessment {
	levels := make([]LevelAssessment, len(r.tree.Levels))
	narrowerFails := false
	for level := range slices.Backward(levels) {
		levels[level] = r.assessLevel(level, copies, needed)
		if narrowerFails {
			levels[level].Outcome = Fails
		}
		narrowerFails = levels[level].Outcome == Fails
	}
	for level := 1; level < len(levels); level++ {
		if levels[level-1].Outcome == Survives {
			levels[level].Outcome = Survives
		}
	}
	return slices.DeleteFunc(levels, func(l LevelAssessment) bool {
		key := r.tree.Levels[l.Level]
		if key == survive || key == v1.LabelHostname {
			return false
		}
		singleRegion := key == v1.LabelTopologyRegion && l.Domains == 1
		return l.Domains == 0 || singleRegion
	})
}

// assessLevel judges one level alone, by what is left after the loss of its fullest known domain.
func (r *Rule) assessLevel(level int, copies [][]Standing, needed int) LevelAssessment {
	l := LevelAssessment{Level: level, Unlabelled: true}
	if r.carried(level) {
		l.Domains = len(r.known[level])
		l.Unlabelled = r.unknown[level]
	}
	up, known, fullest := l.count(copies)
	// A member in an unknown domain may be in any other, so it proves nothing by being outside the fullest.
	leftAtBest := up - fullest
	leftForCertain := known - fullest
	switch {
	case leftAtBest < needed:
		l.Outcome = Fails
	case leftForCertain >= needed:
		l.Outcome = Survives
	default:
		l.Outcome = Unproven
	}
	return l
}

// eachAlone returns the copies of a group in which each member is one.
func eachAlone(members []Standing) [][]Standing { return slices.Collect(slices.Chunk(members, 1)) }

// count fills in Spread and Fullest. It returns the copies that are up, those of them that are wholly in known domains, and
// the most in one of those.
func (l *LevelAssessment) count(copies [][]Standing) (up, known, fullest int) {
	held := map[*topology.Domain]int{}
	// latest has, for each domain, the number of the last copy that was counted in it.
	latest := map[*topology.Domain]int{}
	for _, members := range copies {
		if slices.ContainsFunc(members, func(m Standing) bool { return !m.Up }) {
			continue
		}
		up++
		isKnown := true
		for _, m := range members {
			d := m.Home.At(l.Level)
			if latest[d] == up {
				continue
			}
			latest[d] = up
			held[d]++
			if d.Unknown || l.Domains == 0 {
				isKnown = false
			} else if held[d] > fullest {
				fullest = held[d]
				l.Fullest = d
			}
		}
		if isKnown {
			known++
		}
	}
	l.Spread = slices.AppendSeq(make([]int, 0, len(held)), maps.Values(held))
	slices.Sort(l.Spread)
	slices.Reverse(l.Spread)
	return up, known, fullest
}

// surviveMore looks for the widest level that the group fails and that another layout survives. That layout survives all
// narrower levels too.
func (a *Assessment) surviveMore(r *Rule, needed int, members []Standing) {
	for i := range a.Levels {
		l := &a.Levels[i]
		if l.Outcome != Fails || l.Domains < 2 {
			continue
		}
		mover := newMover(r, members, l.Level)
		spare := len(mover.countable) - needed
		if moves, ok := mover.solve(spare); ok {
			a.Better = l
			a.Moves = moves
			return
		}
	}
}

// evenOut looks for a domain that holds more of a Sharded group than the cap that the group would be placed under afresh.
func (a *Assessment) evenOut(r, afresh *Rule, members []Standing) {
	for i := range a.Levels {
		l := &a.Levels[i]
		most := afresh.Cap(0, l.Level)
		if most == 0 {
			continue
		}
		if _, _, fullest := l.count(eachAlone(members)); fullest <= most {
			continue
		}
		if moves, ok := newMover(r, members, l.Level).solve(most); ok {
			a.Better = l
			a.Uneven = true
			a.Moves = moves
			return
		}
	}
}
