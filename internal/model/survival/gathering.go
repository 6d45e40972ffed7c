package survival

import (
	"cmp"
	"slices"

	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A group of copies that fails a level is mended by gathering each copy. First each is given a domain, as if it were one
// member whose home is where most of it is. Then a member that is elsewhere moves there, unless its own domain has room for
// one more copy. That finds a better layout whenever there is one in which each copy is in a single domain. The moves are few,
// but not always the fewest.

// assessCopies is Assess for a group in which several members make one copy.
func assessCopies(tree *topology.Tree, quorum berth.Quorum, needed int, survive string, members []Standing) Assessment {
	g := gathering{tree: tree, quorum: quorum, members: members}
	positions := map[int]int{}
	var copies [][]Standing
	for i, m := range members {
		if _, known := positions[m.Copy]; !known {
			positions[m.Copy] = len(copies)
			copies = append(copies, nil)
			g.copies = append(g.copies, nil)
		}
		at := positions[m.Copy]
		copies[at] = append(copies[at], m)
		g.copies[at] = append(g.copies[at], i)
	}

	_, withHomes := problemsOf(tree, quorum, members)
	a := Assessment{Levels: newRule(withHomes).assessLevels(copies, needed, survive)}
	for i := range a.Levels {
		l := &a.Levels[i]
		if l.Outcome != Fails || l.Domains < 2 {
			continue
		}
		if moves, ok := g.solve(l.Level, needed); ok {
			a.Better = l
			a.Moves = moves
			break
		}
	}
	return a
}

// gathering looks for the moves that make a group of copies survive a level.
type gathering struct {
	tree    *topology.Tree
	quorum  berth.Quorum
	members []Standing
	// copies has the indexes of each copy's members.
	copies [][]int
}

// solve returns the moves after which the loss of one domain of a level leaves the needed copies, if there are any.
func (g *gathering) solve(level, needed int) ([]Move, bool) {
	wholes := make([]Standing, len(g.copies))
	for i, members := range g.copies {
		wholes[i] = g.asOne(members, level)
	}
	_, withHomes := problemsOf(g.tree, g.quorum, wholes)
	mover := newMover(newRule(withHomes), wholes, level)
	if _, ok := mover.solve(len(mover.countable) - needed); !ok {
		return nil, false
	}

	var moves []Move
	for i, members := range g.copies {
		if mover.at[i] != nil {
			moves = append(moves, g.gather(members, mover.at[i], mover)...)
		}
	}
	slices.SortFunc(moves, func(a, b Move) int { return cmp.Compare(a.Member, b.Member) })
	return moves, true
}

// asOne returns a copy as one member: it can go where all its members can, and its home is the domain that has most of them
// and that the others can reach.
func (g *gathering) asOne(members []int, level int) Standing {
	first := g.members[members[0]]
	whole := Standing{Nodes: first.Nodes, Open: first.Open}
	counts := map[*topology.Domain]int{}
	for _, i := range members {
		m := g.members[i]
		if !m.Nodes.Equal(whole.Nodes) {
			whole.Nodes = whole.Nodes.Intersect(m.Nodes)
		}
		if home := knownDomainAt(m.Home, level); home != nil {
			counts[home]++
		}
	}
	reach := g.tree.Reach(whole.Nodes)
	for _, i := range members {
		home := knownDomainAt(g.members[i].Home, level)
		canHoldAll := home != nil && (counts[home] == len(members) || reach.Has(home))
		if canHoldAll && counts[home] > whole.Weight {
			whole.Home = home
			whole.Weight = counts[home]
		}
	}
	return whole
}

// gather returns the moves of one copy's members, given the domain that the mover has assigned to it.
func (g *gathering) gather(members []int, assigned *topology.Domain, mover *mover) []Move {
	kept := map[*topology.Domain]bool{assigned: true}
	var moves []Move
	for _, i := range members {
		home := knownDomainAt(g.members[i].Home, assigned.Level)
		if home != nil && !kept[home] && mover.hasRoom(home) {
			mover.held[home]++
			kept[home] = true
		}
		switch {
		case !kept[home]:
			moves = append(moves, Move{Member: i, To: assigned})
		case !g.members[i].Up:
			moves = append(moves, Move{Member: i, To: home})
		}
	}
	return moves
}
