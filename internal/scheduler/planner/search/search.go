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

// spot is a node, as a place for any member of a shape.
type spot struct{ shape, node int }

// search is the state of one call of Search. It compares plans by their worth: the sum of their members' worths.
type search struct {
	world   World
	members []Member
	// order lists the members in the order in which they are placed.
	order []int
	// nodes is the plan that is being built, and is placed in the world.
	nodes []int
	// tried has the spots that need no second try: a twin has been there, in a branch that is finished.
	tried map[spot]bool
	// leftOut marks the shapes of which a member has been left out. Its later twins are left out too, since they could only
	// take the place that it gave up.
	leftOut map[int]bool

	best Result
	// bestWorth is -1 until there is a plan with every required member.
	bestWorth int
	// enough is the worth at which the search can stop.
	enough int
	// stepsLeft and workLimit, which is a value of the world's Work, say when the search is exhausted.
	stepsLeft int
	workLimit int
	exhausted bool
}

// Search places as many members as it can. Members earlier in the list get the better nodes, and are the last to be
// left out. It leaves the world as it found it.
//
// If all members have one shape and the world's limits nest, as those of nodes, racks and zones do, a greedy pass is
// exact. Say so with nested, and it is the only pass.
func Search(world World, members []Member, nested bool) Result {
	s := newSearch(world, members)
	s.greedy()
	s.best.Bound = s.best.Counted

	whole := 0
	for member := range members {
		whole += s.worth(member)
	}
	oneShape := !slices.ContainsFunc(members, func(m Member) bool { return m.Shape != members[0].Shape })
	greedyIsExact := oneShape && nested
	if s.bestWorth != whole && !greedyIsExact {
		s.improve(whole)
	}
	return s.best
}

// Greedy is the first pass of Search alone. Its result has no Bound.
func Greedy(world World, members []Member) Result {
	s := newSearch(world, members)
	s.greedy()
	return s.best
}

func newSearch(world World, members []Member) *search {
	nobody := slices.Repeat([]int{Unplaced}, len(members))
	return &search{
		world:     world,
		members:   members,
		order:     placingOrder(members),
		nodes:     slices.Clone(nobody),
		tried:     map[spot]bool{},
		leftOut:   map[int]bool{},
		best:      Result{Nodes: nobody},
		bestWorth: -1,
	}
}

// placingOrder puts the members that count first. A required member comes before its twins, which are left out from the
// last one back.
func placingOrder(members []Member) []int {
	kinds := []Member{
		{Counts: true, Required: true},
		{Counts: true, Required: false},
		{Counts: false, Required: true},
		{Counts: false, Required: false},
	}
	order := make([]int, 0, len(members))
	for _, kind := range kinds {
		for i, m := range members {
			if m.Counts == kind.Counts && m.Required == kind.Required {
				order = append(order, i)
			}
		}
	}
	return order
}

// countingWorth is the worth of a member that counts. Any other is worth 1, so it is more than all of those together.
func (s *search) countingWorth() int { return len(s.members) + 1 }

func (s *search) worth(member int) int {
	if s.members[member].Counts {
		return s.countingWorth()
	}
	return 1
}

func (s *search) place(member, node int) {
	s.world.Place(member, node)
	s.nodes[member] = node
}

func (s *search) remove(member int) {
	s.world.Remove(member)
	s.nodes[member] = Unplaced
}

// keep makes the plan that is being built the best.
func (s *search) keep(worth int) {
	s.bestWorth = worth
	s.best.Nodes = slices.Clone(s.nodes)
	s.best.Counted = worth / s.countingWorth()
	s.world.Keep()
}

// greedy gives each member its best node, and keeps that plan if it has every required member.
func (s *search) greedy() {
	worth := 0
	hasRequired := true
	for _, member := range s.order {
		m := s.members[member]
		if !s.leftOut[m.Shape] {
			s.placeOnBest(member)
		}
		if s.nodes[member] != Unplaced {
			worth += s.worth(member)
			continue
		}
		s.leftOut[m.Shape] = true
		if m.Required {
			hasRequired = false
		}
	}
	if hasRequired {
		s.keep(worth)
	}

	for _, member := range slices.Backward(s.order) {
		if s.nodes[member] != Unplaced {
			s.remove(member)
		}
	}
	clear(s.leftOut)
}

// placeOnBest places a member on the first of its nodes, if it has any.
func (s *search) placeOnBest(member int) {
	for node := range s.world.Nodes(member) {
		s.place(member, node)
		return
	}
}

// improve looks for a better plan than the greedy one. whole is the worth of all members.
func (s *search) improve(whole int) {
	counts := func(member int) bool { return s.members[member].Counts }
	mostCounting := min(whole/s.countingWorth(), s.world.Bound(counts))
	mostOthers := s.world.Bound(func(member int) bool { return !counts(member) })
	s.enough = mostCounting*s.countingWorth() + mostOthers
	s.stepsLeft = MaxSteps
	s.workLimit = s.world.Work() + MaxWork

	s.branch(0, 0, whole)

	s.best.Exhausted = s.exhausted
	s.best.Bound = s.best.Counted
	if s.exhausted {
		s.best.Bound = mostCounting
	}
}

// futile reports whether there is no point in looking for plans that are worth at most so much.
func (s *search) futile(atMost int) bool {
	return s.exhausted || s.bestWorth >= s.enough || atMost <= s.bestWorth
}

// branch tries every node, and then none, for the member at a depth of the order. placed is the worth of the members
// before it that have a node, and rest is that of this member and all after it.
func (s *search) branch(depth, placed, rest int) {
	if s.futile(placed + rest) {
		return
	}
	if depth == len(s.order) {
		s.keep(placed)
		return
	}
	member := s.order[depth]
	m := s.members[member]
	worth := s.worth(member)
	twinLeftOut := s.leftOut[m.Shape]
	if !twinLeftOut {
		s.tryNodes(depth, placed+worth, rest-worth)
	}
	if !m.Required {
		s.leftOut[m.Shape] = true
		s.branch(depth+1, placed, rest-worth)
		s.leftOut[m.Shape] = twinLeftOut
	}
}

// tryNodes branches on each node of the member at a depth. placed includes the member's worth, and rest does not.
//
// Once every plan with the member on node 1 has been seen, a plan with it on node 2 and a later twin on node 1 is one of
// those with the two swapped. So each finished node is closed to its twins until this call returns.
func (s *search) tryNodes(depth, placed, rest int) {
	member := s.order[depth]
	var finished []spot
	for node := range s.world.Nodes(member) {
		here := spot{shape: s.members[member].Shape, node: node}
		if s.tried[here] {
			continue
		}
		if s.stepsLeft == 0 || s.world.Work() > s.workLimit {
			s.exhausted = true
			break
		}
		s.stepsLeft--
		s.place(member, node)
		s.branch(depth+1, placed, rest)
		s.remove(member)
		s.tried[here] = true
		finished = append(finished, here)
		if s.futile(placed + rest) {
			break
		}
	}
	for _, here := range finished {
		delete(s.tried, here)
	}
}
