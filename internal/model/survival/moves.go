package survival

import (
	"cmp"
	"math"
	"slices"

	"berth.dev/berth/internal/model/topology"
)

// Move says where a member has to be. For a member that is down, that may be where its data is already.
type Move struct {
	Member int
	To     *topology.Domain
}

// mover assigns a group's members to the domains of one level, with the fewest away from home. It is an assignment
// problem, solved by shortest augmenting paths: where members have different eligible nodes, one may have to make way
// for another.
type mover struct {
	rule    *Rule
	members []Standing
	level   int
	// countable are the members that are in a known domain or can get to one, those that should stay first.
	countable []int
	// home and at are, by member, where it is and where it is assigned. Each may be nil.
	home, at []*topology.Domain
	// held counts the assigned members in the domains of this level and of wider ones, and used lists the former.
	held map[*topology.Domain]int
	used []*topology.Domain
	most int
}

func newMover(r *Rule, members []Standing, level int) *mover {
	m := &mover{
		rule: r, members: members, level: level, most: math.MaxInt, held: map[*topology.Domain]int{},
		home: make([]*topology.Domain, len(members)), at: make([]*topology.Domain, len(members)),
	}
	for i, member := range members {
		if member.Home != nil && member.Home.Level >= level && !member.Home.At(level).Unknown {
			m.home[i] = member.Home.At(level)
		}
		if m.home[i] != nil || m.roomIn(i, r.tree.Domains[0], false) != nil {
			m.countable = append(m.countable, i)
		}
	}
	slices.SortStableFunc(m.countable, func(a, b int) int { return cmp.Compare(members[b].Weight, members[a].Weight) })
	return m
}

// solve returns the moves after which no domain holds more than most members, if there are any.
func (m *mover) solve(most int) ([]Move, bool) {
	if m.most = most; most < 1 || most*len(m.rule.known[m.level]) < len(m.countable) {
		return nil, false
	}
	for _, i := range m.countable {
		if m.home[i] != nil && m.held[m.home[i]] < most {
			m.assign(i, m.home[i])
		}
	}
	for _, i := range m.countable {
		if m.at[i] == nil && !m.augment(i) {
			return nil, false
		}
	}
	var moves []Move
	for i, d := range m.at {
		if d != nil && (d != m.home[i] || !m.members[i].Up) {
			moves = append(moves, Move{i, d})
		}
	}
	return moves, true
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

func (m *mover) price(member int, d *topology.Domain) int {
	if d == m.home[member] {
		return 0
	}
	return 1
}

func (m *mover) reaches(member int, d *topology.Domain) bool {
	return m.rule.members[member].reach.Has(d)
}

// open reports whether a domain has a node that can take a member now.
func (m *mover) open(member int, d *topology.Domain) bool {
	s := &m.members[member]
	return slices.ContainsFunc(d.Nodes, func(node int) bool { return s.Nodes.Has(node) && s.Open(node) }) ||
		slices.ContainsFunc(d.Children, func(child *topology.Domain) bool { return m.open(member, child) })
}

// room returns a domain of the level that can take a member, and an open one if there is any.
func (m *mover) room(member int) *topology.Domain {
	root := m.rule.tree.Domains[0]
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
		if within.Unknown || m.held[within] >= m.most || onlyOpen && !m.open(member, within) {
			return nil
		}
		return within
	}
	var occupied []*topology.Domain
	for _, d := range within.Children {
		if !m.reaches(member, d) {
			continue
		}
		if m.held[d] > 0 {
			occupied = append(occupied, d)
		} else if found := m.roomIn(member, d, onlyOpen); found != nil {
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

// path is the cheapest known way to free a member's place: it costs so much, and the member before takes that place.
type path struct{ cost, before int }

// paths runs Bellman-Ford from a member through the full domains. Sending a member back home has a negative cost.
func (m *mover) paths(source int) map[int]path {
	full := slices.DeleteFunc(slices.Clone(m.used), func(d *topology.Domain) bool { return m.held[d] < m.most })
	paths, entry := map[int]path{source: {0, noMember}}, map[*topology.Domain]int{}
	for queue := []int{source}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, d := range full {
			cost := paths[from].cost + m.price(from, d)
			if known, ok := entry[d]; ok && known <= cost || d != m.home[from] && !m.reaches(from, d) {
				continue
			}
			entry[d] = cost
			for next, at := range m.at {
				if at == d {
					paths[next], queue = path{cost - m.price(next, d), from}, append(queue, next)
				}
			}
		}
	}
	return paths
}

// augment assigns one more member at the least cost, and reports whether there is a place for it.
func (m *mover) augment(source int) bool {
	paths, rooms := m.paths(source), map[*topology.Reach]*topology.Domain{}
	last, least := noMember, math.MaxInt
	var to *topology.Domain
	for _, i := range append([]int{source}, m.countable...) {
		p, ok := paths[i]
		if !ok || p.cost >= least {
			continue
		}
		d, reach := m.home[i], m.rule.members[i].reach
		if d == nil || m.held[d] >= m.most {
			if d, ok = rooms[reach]; !ok {
				d = m.room(i)
				rooms[reach] = d
			}
		}
		if d != nil && p.cost+m.price(i, d) < least {
			last, least, to = i, p.cost+m.price(i, d), d
		}
	}
	for i := last; i != noMember; i = paths[i].before {
		vacated := m.at[i]
		m.assign(i, to)
		to = vacated
	}
	return last != noMember
}
