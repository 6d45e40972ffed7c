package survival

import "math"

// The best layout is a minimum-cost flow. Each member still to place is one unit, which flows from its demand to a leaf
// and on up the tree to the root:
//
//	demand ──▶ node ──▶ rack ──▶ zone ──▶ root
//	   └──────────── stranded ────────────▶
//
// The edge from a domain to its parent carries the members that the domain takes. Its capacity is what the level's cap
// leaves, and each unit on it costs more than the last (see oneMore). The edge straight to the root is for a member with
// no place, and costs more than any other path. So the cheapest flow places as many as the caps allow, as evenly as it can.
//
// It is found by successive shortest paths: send members along the cheapest path, and repeat. A path may also run
// backwards along edges that are in use, which moves an earlier member. Say the cap is one to a zone, x may use zones a
// and b, and y only a. If x has taken a, the path of y is:
//
//	y ─enter─▶ a ─displace─▶ x ─enter─▶ b ─up─▶ root
//
// The flow runs on orbits, not on domains. The copies of an orbit are alike and the cost is convex, so it is best to fill
// them in turn. One number then describes them all: 7 members on 3 copies are 3/2/2.

// unlimited is the room of an edge that has no capacity.
const unlimited = math.MaxInt

// flow places the demands of one group under one set of caps. Its vertices are the orbits, and after them the demands.
type flow struct {
	orbits  []orbit
	group   int
	caps    caps
	demands []demand
	// countOnly leaves diversity out of the cost. All paths that place a member then cost the same, so many members move at
	// a time.
	countOnly bool

	// taken is the flow from each orbit to its parent: the members that all its copies have taken together.
	taken []int
	links []link

	// After measure, distance is the cost of one more member at each vertex, and next is the first step of its path.
	distance []cost
	next     []step
}

// link is the edge from a demand to a leaf orbit.
type link struct {
	// demand and leaf are vertices.
	demand, leaf int
	// members is the flow on it.
	members int
}

// step is one edge of a path to the root.
type step struct {
	kind stepKind
	to   int
	// room is how many members can take the step at this cost.
	room int
	// link is set for enter and displace.
	link *link
}

type stepKind int

const (
	blocked  stepKind = iota // no path to the root is known
	arrived                  // this is the root
	up                       // from an orbit to its parent: its domains take one more
	down                     // from a parent to an orbit: its domains give one up
	enter                    // from a demand to a leaf
	displace                 // from a leaf to a demand, whose member goes elsewhere
	strand                   // from a demand to the root
)

// newFlow returns a flow in which nothing has moved yet.
func (r *Rule) newFlow(o *orbits, group int, c caps, demands []demand) *flow {
	vertices := len(o.list) + len(demands)
	f := &flow{
		orbits:   o.list,
		group:    group,
		caps:     c,
		demands:  demands,
		taken:    make([]int, len(o.list)),
		distance: make([]cost, vertices),
		next:     make([]step, vertices),
	}
	for i, d := range demands {
		for _, leaf := range o.leaves {
			if r.isPlaceFor(d, o.list[leaf].Domain, &c) {
				f.links = append(f.links, link{demand: f.vertexOf(i), leaf: leaf})
			}
		}
	}
	return f
}

func (f *flow) vertexOf(demand int) int { return len(f.orbits) + demand }

// hasPath reports whether measure has found a way from a vertex to the root.
func (f *flow) hasPath(vertex int) bool { return f.next[vertex].kind != blocked }

// solve places every demand at the least cost, and returns that cost.
func (f *flow) solve() cost {
	var total cost
	for i, d := range f.demands {
		source := f.vertexOf(i)
		for left := d.count; left > 0; {
			f.measure()
			moved := min(left, f.roomOnPath(source))
			f.push(source, moved)
			total.add(&f.distance[source], moved)
			left -= moved
		}
	}
	return total
}

// roomOnPath returns how many members can take the shortest path from a vertex at its present cost.
func (f *flow) roomOnPath(source int) int {
	room := unlimited
	for at := source; at != rootOrbit; at = f.next[at].to {
		room = min(room, f.next[at].room)
	}
	return room
}

// push sends members along the shortest path from a vertex.
func (f *flow) push(source, members int) {
	for at := source; at != rootOrbit; at = f.next[at].to {
		s := &f.next[at]
		switch s.kind {
		case up:
			f.taken[at] += members
		case down:
			f.taken[s.to] -= members
		case enter:
			s.link.members += members
		case displace:
			s.link.members -= members
		}
	}
}

// measure finds the shortest path from every vertex to the root. It uses Bellman-Ford, because moving a member out of a
// domain has a negative cost. The flow so far is optimal, so there is no negative cycle, and the loop ends.
func (f *flow) measure() {
	clear(f.next)
	f.next[rootOrbit].kind = arrived
	for i, d := range f.demands {
		vertex := f.vertexOf(i)
		f.distance[vertex] = strandCost(d.pinned)
		f.next[vertex] = step{kind: strand, to: rootOrbit, room: unlimited}
	}
	for improved := true; improved; {
		improved = f.relaxAll()
	}
}

// relaxAll tries every edge once, and reports whether any path got shorter. It takes them in the order in which a path
// meets them from the root backwards, so one round is enough for each member that a path moves.
func (f *flow) relaxAll() (improved bool) {
	for i := rootOrbit + 1; i < len(f.orbits); i++ {
		if f.relaxUp(i) {
			improved = true
		}
	}
	for i := range f.links {
		l := &f.links[i]
		if f.relax(l.demand, step{kind: enter, to: l.leaf, room: unlimited, link: l}, 0, 0) {
			improved = true
		}
	}
	for i := range f.links {
		l := &f.links[i]
		if f.relax(l.leaf, step{kind: displace, to: l.demand, room: l.members, link: l}, 0, 0) {
			improved = true
		}
	}
	for i := len(f.orbits) - 1; i > rootOrbit; i-- {
		if f.relaxDown(i) {
			improved = true
		}
	}
	return improved
}

// relaxUp tries the edge on which an orbit takes one more member, into one of its emptiest copies.
func (f *flow) relaxUp(i int) bool {
	o := &f.orbits[i]
	held := o.held.of(f.group)
	taken := f.taken[i]
	s := step{kind: up, to: o.parent, room: unlimited}
	if most := f.caps[o.Level].most; most > 0 {
		s.room = o.copies*(most-held) - taken
	}
	if f.countOnly {
		return f.relax(i, s, o.Level, 0)
	}
	// The price holds until every copy has had its turn.
	inEmptiest := held + taken/o.copies
	emptiestCopies := o.copies - taken%o.copies
	s.room = min(s.room, emptiestCopies)
	return f.relax(i, s, o.Level, oneMore(inEmptiest))
}

// relaxDown tries the edge on which an orbit gives up a member that it has taken, from one of its fullest copies.
func (f *flow) relaxDown(i int) bool {
	o := &f.orbits[i]
	taken := f.taken[i]
	if taken == 0 || o.parent == rootOrbit {
		return false // There is nobody to move, or the path has ended.
	}
	s := step{kind: down, to: i, room: taken}
	if f.countOnly {
		return f.relax(o.parent, s, o.Level, 0)
	}
	// This refunds what the last member paid, for as many copies as are that full.
	beforeLast := o.held.of(f.group) + (taken-1)/o.copies
	s.room = (taken-1)%o.copies + 1
	return f.relax(o.parent, s, o.Level, -oneMore(beforeLast))
}

// relax makes s the next step from a vertex, if that shortens its path. The step adds a price to the cost of a level.
func (f *flow) relax(from int, s step, level, price int) bool {
	if s.room <= 0 || !f.hasPath(s.to) {
		return false
	}
	through := f.distance[s.to]
	through[firstLevelCost+level] += int32(price)
	if f.hasPath(from) && !through.less(&f.distance[from]) {
		return false
	}
	f.distance[from] = through
	f.next[from] = s
	return true
}
