package survival

import (
	"cmp"
	"math"
	"slices"

	"berth.dev/berth/internal/model/topology"
)

// Moving a member means copying its data, so a better layout should move as few as it can. That is an assignment problem:
// each member gets one domain of a level, no domain gets more than a limit, and a member costs 0 at home and 1 elsewhere.
//
// First, as many members as the limit allows stay at home. Then each of the others is added by the cheapest chain: it takes
// the place of a second member, which takes the place of a third, until one goes to a domain with room. (These are
// shortest augmenting paths.) A chain is longer than one only where members have different eligible nodes.
//
// For example, the limit is 1, x and y are in zone a, z is in b, and c is empty. x stays. If y can use c, it goes there. If
// only x can, y stays at home in the place of x, and x goes to c. Either way one member moves.

// Move says where a member has to be. For a member that is down, that may be where its data is already.
type Move struct {
	Member int
	To     *topology.Domain
}

// mover assigns a group's members to the domains of one level, with the fewest away from home. It serves one call of solve.
type mover struct {
	// rule has the members in the same order, each free to go to any of its nodes.
	rule    *Rule
	members []Standing
	level   int
	// most is the limit of members in one domain.
	most int
	// countable are the members that are in a known domain or can get to one, those that should stay first.
	countable []int
	// home and at are, by member, where it is and where it is assigned. Each may be nil.
	home, at []*topology.Domain
	// held counts the assigned members in the domains of this level and of wider ones.
	held map[*topology.Domain]int
	// used lists the domains of this level that are in held, in a fixed order.
	used []*topology.Domain
}

func newMover(r *Rule, members []Standing, level int) *mover {
	m := &mover{
		rule:    r,
		members: members,
		level:   level,
		most:    math.MaxInt,
		home:    make([]*topology.Domain, len(members)),
		at:      make([]*topology.Domain, len(members)),
		held:    map[*topology.Domain]int{},
	}
	for i := range members {
		m.home[i] = knownDomainAt(members[i].Home, level)
		if m.home[i] != nil || m.roomIn(i, r.tree.Root(), false) != nil {
			m.countable = append(m.countable, i)
		}
	}
	slices.SortStableFunc(m.countable, func(a, b int) int { return cmp.Compare(members[b].Weight, members[a].Weight) })
	return m
}

// knownDomainAt returns the domain of a level that holds another. It is nil if there is no one such, or that is unknown.
func knownDomainAt(d *topology.Domain, level int) *topology.Domain {
	if d == nil || d.Level < level || d.At(level).Unknown {
		return nil
	}
	return d.At(level)
}

// solve returns the moves after which no domain holds more than most members, if there are any.
func (m *mover) solve(most int) ([]Move, bool) {
	if most < 1 || most*len(m.rule.known[m.level]) < len(m.countable) {
		return nil, false
	}
	m.most = most
	for _, i := range m.countable {
		if m.hasRoomAtHome(i) {
			m.assign(i, m.home[i])
		}
	}
	for _, i := range m.countable {
		if m.at[i] != nil {
			continue
		}
		if !m.augment(i) {
			return nil, false
		}
	}
	return m.moves(), true
}

// moves lists the assigned members that are not up in their domain already.
func (m *mover) moves() []Move {
	var moves []Move
	for i, d := range m.at {
		inPlace := d == m.home[i] && m.members[i].Up
		if d != nil && !inPlace {
			moves = append(moves, Move{Member: i, To: d})
		}
	}
	return moves
}

func (m *mover) assign(member int, to *topology.Domain) {
	if _, seen := m.held[to]; !seen {
		m.used = append(m.used, to)
	}
	for d := m.at[member]; d != nil; d = d.Parent {
		m.held[d]--
	}
	for d := to; d != nil; d = d.Parent {
		m.held[d]++
	}
	m.at[member] = to
}

func (m *mover) hasRoom(d *topology.Domain) bool { return m.held[d] < m.most }

func (m *mover) hasRoomAtHome(member int) bool {
	return m.home[member] != nil && m.hasRoom(m.home[member])
}

func (m *mover) price(member int, d *topology.Domain) int {
	if d == m.home[member] {
		return 0
	}
	return 1
}

func (m *mover) reaches(member int, d *topology.Domain) bool {
	return m.rule.members[member].reach.Has(d)
}

// chain is the cheapest known way to push a member out of its place.
type chain struct {
	// cost is the change in price of the members before it, less its own price in the place that it leaves.
	cost int
	// before is the member that takes its place, or noMember at the start of the chain.
	before int
}

// augment assigns one more member by the cheapest chain, and reports whether there is any.
func (m *mover) augment(source int) bool {
	chains := m.chains(source)
	last, to := m.cheapestEnd(source, chains)
	// From the end backwards, each member takes the place that the one after it has left.
	for i := last; i != noMember; i = chains[i].before {
		vacated := m.at[i]
		m.assign(i, to)
		to = vacated
	}
	return last != noMember
}

// chains finds the cheapest chain from a member to each one that it can push out of a full domain. It uses Bellman-Ford
// with a queue, because sending a member back home has a negative cost.
func (m *mover) chains(source int) map[int]chain {
	full := slices.DeleteFunc(slices.Clone(m.used), m.hasRoom)
	chains := map[int]chain{source: {cost: 0, before: noMember}}
	// entryCost is the least cost, so far, of getting one more member into each full domain.
	entryCost := map[*topology.Domain]int{}
	for queue := []int{source}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, d := range full {
			if d != m.home[from] && !m.reaches(from, d) {
				continue
			}
			cost := chains[from].cost + m.price(from, d)
			if known, ok := entryCost[d]; ok && known <= cost {
				continue
			}
			entryCost[d] = cost
			for pushed, at := range m.at {
				if at == d {
					chains[pushed] = chain{cost: cost - m.price(pushed, d), before: from}
					queue = append(queue, pushed)
				}
			}
		}
	}
	return chains
}

// cheapestEnd returns the member at the end of the cheapest chain that leads to a domain with room, and that domain. The
// member is noMember if no chain does. The source is tried first, so that it wins a tie and nobody else moves.
func (m *mover) cheapestEnd(source int, chains map[int]chain) (last int, to *topology.Domain) {
	last = noMember
	least := math.MaxInt
	rooms := map[*topology.Reach]*topology.Domain{}
	for _, i := range append([]int{source}, m.countable...) {
		c, reached := chains[i]
		if !reached || c.cost >= least {
			continue
		}
		d := m.destination(i, rooms)
		if d == nil {
			continue
		}
		if cost := c.cost + m.price(i, d); cost < least {
			least = cost
			last = i
			to = d
		}
	}
	return last, to
}

// destination returns a domain with room for a member, its home if it can be, or nil. rooms remembers the answers, since
// members with one reach have the same.
func (m *mover) destination(member int, rooms map[*topology.Reach]*topology.Domain) *topology.Domain {
	if m.hasRoomAtHome(member) {
		return m.home[member]
	}
	reach := m.rule.members[member].reach
	d, known := rooms[reach]
	if !known {
		d = m.room(member)
		rooms[reach] = d
	}
	return d
}

// room returns a domain of the level that can take a member, and an open one if there is any.
func (m *mover) room(member int) *topology.Domain {
	root := m.rule.tree.Root()
	if m.members[member].Open != nil {
		if found := m.roomIn(member, root, true); found != nil {
			return found
		}
	}
	return m.roomIn(member, root, false)
}

// roomIn looks inside one domain. It prefers the emptiest at each level, widest first.
func (m *mover) roomIn(member int, within *topology.Domain, onlyOpen bool) *topology.Domain {
	if within.Level == m.level {
		if within.Unknown || !m.hasRoom(within) {
			return nil
		}
		if onlyOpen && !m.open(member, within) {
			return nil
		}
		return within
	}
	// An empty child is tried at once, so that only the few that are occupied need sorting.
	var occupied []*topology.Domain
	for _, d := range within.Children {
		if !m.reaches(member, d) {
			continue
		}
		if m.held[d] > 0 {
			occupied = append(occupied, d)
			continue
		}
		if found := m.roomIn(member, d, onlyOpen); found != nil {
			return found
		}
	}
	slices.SortStableFunc(occupied, func(a, b *topology.Domain) int { return cmp.Compare(m.held[a], m.held[b]) })
	for _, d := range occupied {
		if found := m.roomIn(member, d, onlyOpen); found != nil {
			return found
		}
	}
	return nil
}

// open reports whether a domain has a node that can take a member now.
func (m *mover) open(member int, d *topology.Domain) bool {
	s := &m.members[member]
	if d.IsLeaf() {
		return slices.ContainsFunc(d.Nodes, func(node int) bool { return s.Nodes.Has(node) && s.Open(node) })
	}
	return slices.ContainsFunc(d.Children, func(child *topology.Domain) bool { return m.open(member, child) })
}
