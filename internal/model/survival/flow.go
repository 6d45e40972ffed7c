package survival

import (
	"math"
	"slices"

	"berth.dev/berth/internal/model/topology"
)

// cost is compared from left to right: the pinned members with no place, the other members with no place, and then for
// each level, widest first, the sum of the squares of its domains' counts. An even spread has the least such sum.
type cost [firstLevelCost + topology.MaxLevels]int32

const (
	unplacedPinned = iota
	unplacedOthers
	firstLevelCost
)

func (c *cost) add(other *cost, times int) {
	for i := range c {
		c[i] += other[i] * int32(times)
	}
}

func (c *cost) less(other *cost) bool { return slices.Compare(c[:], other[:]) < 0 }

// strandsMore reports whether c leaves more members, or more important ones, with no place than other does.
func (c *cost) strandsMore(other *cost) bool {
	return slices.Compare(c[:firstLevelCost], other[:firstLevelCost]) > 0
}

// demand is a number of members, still to place, that can go to the same leaves.
type demand struct {
	reach  *topology.Reach
	pinned bool
	// within, if set, confines them to one domain, which must be an orbit of its own.
	within *topology.Domain
	count  int
}

func addDemand(demands []demand, d demand) []demand {
	for i, have := range demands {
		if have.reach == d.reach && have.pinned == d.pinned && have.within == d.within {
			demands[i].count += d.count
			return demands
		}
	}
	return append(demands, d)
}

func (m *member) demand() demand { return demand{reach: m.reach, pinned: m.Pinned, count: 1} }

// demands returns the members of a group that are still to place, but for one.
func (r *Rule) demands(group, except int) []demand {
	var demands []demand
	for i := range r.members {
		if m := &r.members[i]; i != except && m.At == nil && m.Groups.Has(group) {
			demands = addDemand(demands, m.demand())
		}
	}
	return demands
}

// unlabelled reports whether a leaf lacks the label of the level that must be survived.
func (r *Rule) unlabelled(leaf *topology.Domain) bool {
	return r.strict < len(r.tree.Levels) && leaf.At(r.strict).Value == ""
}

// counts reports whether a leaf counts as a place for a demand when caps are tested.
func (r *Rule) counts(d demand, leaf *topology.Domain, c *caps) bool {
	if !d.reach.Has(leaf) || d.within != nil && !d.within.Contains(leaf) {
		return false
	}
	if d.pinned {
		return true
	}
	for at := leaf; at.Level >= 0; at = at.Parent {
		if at.Unknown && c[at.Level].knownOnly {
			return false
		}
	}
	return !r.unlabelled(leaf)
}

// flow sends members from their demands to leaves, and on up to the root, by successive shortest paths. Vertices are
// the orbits, and after them the demands. The edge from an orbit to its parent carries the members that its domains
// take, spread evenly over them. A demand also has an edge straight to the root, for members with no place.
type flow struct {
	orbits  []orbit
	group   int
	caps    caps
	demands []demand
	// countOnly leaves diversity out of the cost, so that many members move at a time.
	countOnly bool

	taken []int
	links []link

	// After measure, distance is the cost of one more member at each vertex, and next its first step.
	distance []cost
	next     []step
}

// link is the edge from a demand to a leaf orbit.
type link struct{ demand, leaf, members int }

// step is one edge of a path to the root.
type step struct {
	kind stepKind
	to   int
	// room is how many members can take the step at this cost.
	room int
	link *link
}

type stepKind int

const (
	blocked stepKind = iota
	arrived
	up     // from an orbit to its parent: its domains take one more
	down   // from a parent to an orbit: its domains give one up
	settle // from a demand to a leaf
	evict  // from a leaf to a demand, whose member goes elsewhere
	strand // from a demand to the root
)

func (r *Rule) newFlow(o *orbits, group int, c caps, demands []demand) *flow {
	vertices := len(o.list) + len(demands)
	f := &flow{
		orbits: o.list, group: group, caps: c, demands: demands,
		taken: make([]int, len(o.list)), distance: make([]cost, vertices), next: make([]step, vertices),
	}
	for i, d := range demands {
		for _, leaf := range o.leaves {
			if r.counts(d, o.list[leaf].Domain, &c) {
				f.links = append(f.links, link{demand: len(o.list) + i, leaf: leaf})
			}
		}
	}
	return f
}

// solve places every demand at the least cost, and returns that cost.
func (f *flow) solve() cost {
	var total cost
	for i, d := range f.demands {
		source := len(f.orbits) + i
		for left := d.count; left > 0; {
			f.measure()
			moved := f.push(source, left)
			total.add(&f.distance[source], moved)
			left -= moved
		}
	}
	return total
}

// push sends as many members as it can at one cost, and at most limit, along the shortest path from a vertex.
func (f *flow) push(source, limit int) int {
	for at := source; f.next[at].kind != arrived; at = f.next[at].to {
		limit = min(limit, f.next[at].room)
	}
	for at := source; f.next[at].kind != arrived; at = f.next[at].to {
		switch s := f.next[at]; s.kind {
		case up:
			f.taken[at] += limit
		case down:
			f.taken[s.to] -= limit
		case settle:
			s.link.members += limit
		case evict:
			s.link.members -= limit
		}
	}
	return limit
}

// measure finds the shortest path from every vertex to the root, by Bellman-Ford: moving a member out of a domain has
// a negative cost. The flow so far is optimal, so there is no negative cycle.
func (f *flow) measure() {
	clear(f.next)
	f.next[0].kind = arrived
	for i, d := range f.demands {
		vertex := len(f.orbits) + i
		f.distance[vertex], f.next[vertex] = strandCost(d.pinned), step{kind: strand, room: math.MaxInt}
	}
	for improved := true; improved; {
		improved = false
		for i := 1; i < len(f.orbits); i++ {
			improved = f.relaxUp(i) || improved
		}
		for i := range f.links {
			l := &f.links[i]
			improved = f.relax(l.demand, step{kind: settle, to: l.leaf, room: math.MaxInt, link: l}, 0, 0) || improved
		}
		for i := range f.links {
			l := &f.links[i]
			improved = f.relax(l.leaf, step{kind: evict, to: l.demand, room: l.members, link: l}, 0, 0) || improved
		}
		for i := len(f.orbits) - 1; i > 0; i-- {
			improved = f.relaxDown(i) || improved
		}
	}
}

func strandCost(pinned bool) cost {
	if pinned {
		return cost{unplacedPinned: 1}
	}
	return cost{unplacedOthers: 1}
}

func (f *flow) relaxUp(i int) bool {
	o, taken := &f.orbits[i], f.taken[i]
	room, price := math.MaxInt, 0
	if most := f.caps[o.Level].most; most > 0 {
		room = o.copies*(most-int(o.held[f.group])) - taken
	}
	if !f.countOnly {
		// One more than n raises the sum of squares by 2n+1, until every copy has had its turn.
		room, price = min(room, o.copies-taken%o.copies), 2*(int(o.held[f.group])+taken/o.copies)+1
	}
	return f.relax(i, step{kind: up, to: o.parent, room: room}, o.Level, price)
}

func (f *flow) relaxDown(i int) bool {
	o, taken := &f.orbits[i], f.taken[i]
	room, price := taken, 0
	if o.parent == 0 || taken == 0 {
		return false
	}
	if !f.countOnly {
		room, price = (taken-1)%o.copies+1, -(2*(int(o.held[f.group])+(taken-1)/o.copies) + 1)
	}
	return f.relax(o.parent, step{kind: down, to: i, room: room}, o.Level, price)
}

// relax makes s the next step from a vertex, if that shortens its path.
func (f *flow) relax(from int, s step, level, price int) bool {
	if s.room <= 0 || f.next[s.to].kind == blocked {
		return false
	}
	through := f.distance[s.to]
	through[firstLevelCost+level] += int32(price)
	if f.next[from].kind != blocked && !through.less(&f.distance[from]) {
		return false
	}
	f.distance[from], f.next[from] = through, s
	return true
}

// outlook is the best complete layout that follows from putting a member on a leaf.
type outlook struct {
	// allowed is true if it keeps the caps and leaves them meetable.
	allowed bool
	// cost is comparable among the leaves of one call to outlooks.
	cost cost
}

// outlooks judges every leaf orbit for one member of a group, given the demands of the others. Once those are placed,
// the distance from a leaf to the root is exactly what the best layout with the member there costs more.
func (r *Rule) outlooks(o *orbits, group int, c caps, subject int, others []demand) []outlook {
	f := r.newFlow(o, group, c, others)
	f.solve()
	f.measure()

	m := &r.members[subject]
	best := strandCost(m.Pinned)
	for _, leaf := range o.leaves {
		if f.next[leaf].kind != blocked && f.distance[leaf].less(&best) && r.counts(m.demand(), o.list[leaf].Domain, &c) {
			best = f.distance[leaf]
		}
	}
	outlooks := make([]outlook, len(o.list))
	for _, leaf := range o.leaves {
		d := o.list[leaf].Domain
		if f.next[leaf].kind != blocked && m.reach.Has(d) && (m.Pinned || !r.unlabelled(d)) {
			outlooks[leaf] = outlook{allowed: !f.distance[leaf].strandsMore(&best), cost: f.distance[leaf]}
		}
	}
	return outlooks
}
