// Package search searches for places for the members of a group, all at once. It knows nothing of Kubernetes: a World
// says where a member fits.
package search

import (
	"iter"
	"slices"
)

// MaxSteps bounds the placements that the search tries after its first, greedy pass.
const MaxSteps = 2000

// MaxWork bounds the nodes that it examines for those placements. In a large cluster one step can examine them all.
const MaxWork = 200_000

// Unplaced is the node of a member that the plan leaves out.
const Unplaced = -1

// World is the cluster with the members placed so far.
type World interface {
	// Nodes yields, best first, the nodes that a member can take now. The caller may place and remove members between
	// two nodes, if it restores the world.
	Nodes(member int) iter.Seq[int]
	// Place puts a member on the node that Nodes has just yielded for it. Remove takes back the latest Place.
	Place(member, node int)
	Remove(member int)
	// Bound returns a number of members that no plan exceeds, among those that are wanted.
	Bound(wanted func(member int) bool) int
	// Keep is called, with its members placed, for each plan that is the best so far.
	Keep()
	// Work returns how many nodes have been examined so far.
	Work() int
}

// Member describes one member to the search.
type Member struct {
	// Shape is equal for members that are interchangeable.
	Shape int
	// Counts is true for the members that decide whether the group starts. One is worth more than all others together.
	Counts bool
	// Required members are in every plan.
	Required bool
}

// Result is the best plan found.
type Result struct {
	// Nodes has each member's node, or Unplaced.
	Nodes []int
	// Counted is how many of the placed members count.
	Counted int
	// Exhausted is true if the search stopped at MaxSteps or MaxWork, so that a better plan may exist.
	Exhausted bool
	// Bound is the most members that count that any plan could place.
	Bound int
}

type search struct {
	world   World
	members []Member
	order   []int
	nodes   []int
	// tried holds, by shape, nodes that need no second try: a twin has been there, in a branch that is finished.
	tried map[[2]int]int
	// given marks the shapes of which a member has been left out.
	given map[int]bool

	best      Result
	bestWorth int
	// enough is the worth at which the search can stop.
	enough int
	// steps are those that are left, and workLimit is the world's work at which the search is exhausted too.
	steps, workLimit int
	exhausted        bool
}

// Search places as many members as it can. Members earlier in the list get the better nodes, and are the last to be
// left out. It leaves the world as it found it.
//
// If all members have one shape and the world's limits nest, as those of nodes, racks and zones do, a greedy pass is
// exact. Say so with nested, and it is the only pass.
func Search(world World, members []Member, nested bool) Result {
	s := &search{
		world: world, members: members, nodes: slices.Repeat([]int{Unplaced}, len(members)),
		tried: map[[2]int]int{}, given: map[int]bool{}, bestWorth: -1,
	}
	s.best.Nodes = slices.Clone(s.nodes)
	counting, whole := 0, 0
	// A required member comes before its twins, which are left out from the last one back.
	for _, kind := range []Member{{Counts: true, Required: true}, {Counts: true}, {Required: true}, {}} {
		for i, m := range members {
			if m.Counts == kind.Counts && m.Required == kind.Required {
				s.order = append(s.order, i)
				whole += s.worth(i)
				counting += s.worth(i) / (len(members) + 1)
			}
		}
	}
	s.greedy()
	s.best.Bound = s.best.Counted
	uniform := !slices.ContainsFunc(members, func(m Member) bool { return m.Shape != members[0].Shape })
	if s.bestWorth == whole || uniform && nested {
		return s.best
	}

	bound := min(counting, world.Bound(func(member int) bool { return members[member].Counts }))
	s.enough = bound*(len(members)+1) + world.Bound(func(member int) bool { return !members[member].Counts })
	s.steps, s.workLimit = MaxSteps, world.Work()+MaxWork
	s.branch(0, 0, whole)
	s.best.Exhausted, s.best.Bound = s.exhausted, s.best.Counted
	if s.best.Exhausted {
		s.best.Bound = bound
	}
	return s.best
}

func (s *search) worth(member int) int {
	if s.members[member].Counts {
		return len(s.members) + 1
	}
	return 1
}

func (s *search) greedy() {
	worth, complete := 0, true
	for _, member := range s.order {
		m := s.members[member]
		if !s.given[m.Shape] {
			for node := range s.world.Nodes(member) {
				s.world.Place(member, node)
				s.nodes[member] = node
				worth += s.worth(member)
				break
			}
		}
		if s.nodes[member] == Unplaced {
			s.given[m.Shape], complete = true, complete && !m.Required
		}
	}
	if complete {
		s.keep(worth)
	}
	for _, member := range slices.Backward(s.order) {
		if s.nodes[member] != Unplaced {
			s.world.Remove(member)
			s.nodes[member] = Unplaced
		}
	}
	clear(s.given)
}

func (s *search) keep(worth int) {
	s.bestWorth, s.best.Nodes, s.best.Counted = worth, slices.Clone(s.nodes), worth/(len(s.members)+1)
	s.world.Keep()
}

func (s *search) done() bool { return s.bestWorth >= s.enough || s.exhausted }

// branch tries every node, and then none, for the member at a depth. worth is what is placed, and rest what may be.
func (s *search) branch(depth, worth, rest int) {
	if s.done() || worth+rest <= s.bestWorth {
		return
	}
	if depth == len(s.order) {
		s.keep(worth)
		return
	}
	member := s.order[depth]
	m, own := s.members[member], s.worth(member)
	given := s.given[m.Shape]
	if !given {
		s.tryNodes(depth, worth+own, rest-own)
	}
	if !m.Required {
		// A twin further on could only take the place that this one gives up.
		s.given[m.Shape] = true
		s.branch(depth+1, worth, rest-own)
		s.given[m.Shape] = given
	}
}

func (s *search) tryNodes(depth, worth, rest int) {
	member := s.order[depth]
	var finished [][2]int
	for node := range s.world.Nodes(member) {
		key := [2]int{s.members[member].Shape, node}
		if s.tried[key] > 0 {
			continue
		}
		if s.exhausted = s.steps == 0 || s.world.Work() > s.workLimit; s.exhausted {
			break
		}
		s.steps--
		s.world.Place(member, node)
		s.nodes[member] = node
		s.branch(depth+1, worth, rest)
		s.nodes[member] = Unplaced
		s.world.Remove(member)
		s.tried[key]++
		finished = append(finished, key)
		if s.done() || worth+rest <= s.bestWorth {
			break
		}
	}
	for _, key := range finished {
		s.tried[key]--
	}
}
