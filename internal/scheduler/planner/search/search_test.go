package search

import (
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
)

// bins is a World of nodes with room, in zones with a cap.
type bins struct {
	members []Member
	// By shape: what a member takes, and the nodes that it may not use.
	size   []int
	barred [][]bool
	// By node. Node n is in zone n % len(zoneRoom).
	room     []int
	zoneRoom []int

	nodes, kept []int
	// cost is the work of examining one node.
	cost, work, places int
}

func (b *bins) fits(member, node int) bool {
	shape := b.members[member].Shape
	return !b.barred[shape][node] && b.room[node] >= b.size[shape] && b.zoneRoom[node%len(b.zoneRoom)] > 0
}

func (b *bins) Nodes(member int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for node := range b.room {
			b.work += b.cost
			if b.fits(member, node) && !yield(node) {
				return
			}
		}
	}
}

func (b *bins) take(member, node, times int) {
	b.room[node] -= times * b.size[b.members[member].Shape]
	b.zoneRoom[node%len(b.zoneRoom)] -= times
}

func (b *bins) Place(member, node int) {
	b.take(member, node, 1)
	b.nodes[member] = node
	b.places++
}

func (b *bins) Remove(member int) {
	b.take(member, b.nodes[member], -1)
	b.nodes[member] = Unplaced
}

func (b *bins) Keep()     { b.kept = slices.Clone(b.nodes) }
func (b *bins) Work() int { return b.work }

func (b *bins) Bound(wanted func(int) bool) int {
	count := 0
	for member := range b.members {
		for node := range b.room {
			if wanted(member) && b.fits(member, node) {
				count++
				break
			}
		}
	}
	return count
}

// worth ranks a plan: by the members that count, then by the others. It is -1 if a required one is left out.
func (b *bins) worth(nodes []int) int {
	worth := 0
	for i, m := range b.members {
		switch {
		case nodes[i] == Unplaced && m.Required:
			return -1
		case nodes[i] == Unplaced:
		case m.Counts:
			worth += 100
		default:
			worth++
		}
	}
	return worth
}

// bruteForce returns the best worth over every place, or none, for each member from this one on.
func (b *bins) bruteForce(member int) int {
	if member == len(b.members) {
		return b.worth(b.nodes)
	}
	best := b.bruteForce(member + 1)
	for node := range b.Nodes(member) {
		b.Place(member, node)
		best = max(best, b.bruteForce(member+1))
		b.Remove(member)
	}
	return best
}

func randomBins(random *rand.Rand) *bins {
	b := &bins{}
	for range 1 + random.IntN(4) {
		b.room = append(b.room, random.IntN(7))
	}
	for range 1 + random.IntN(3) {
		b.zoneRoom = append(b.zoneRoom, 1+random.IntN(3))
	}
	var counts []bool
	for range 1 + random.IntN(4) {
		barred := make([]bool, len(b.room))
		for node := range barred {
			barred[node] = random.IntN(4) == 0
		}
		b.size, b.barred = append(b.size, 1+random.IntN(4)), append(b.barred, barred)
		counts = append(counts, random.IntN(4) > 0)
	}
	for range 1 + random.IntN(5) {
		shape := random.IntN(len(b.size))
		b.members = append(b.members, Member{Shape: shape, Counts: counts[shape], Required: random.IntN(8) == 0})
	}
	b.nodes = slices.Repeat([]int{Unplaced}, len(b.members))
	return b
}

func TestSearchIsAsGoodAsBruteForce(t *testing.T) {
	beyondGreedy := 0
	for seed := range uint64(20_000) {
		b := randomBins(rand.New(rand.NewPCG(seed, 0)))
		room, zoneRoom := slices.Clone(b.room), slices.Clone(b.zoneRoom)
		result := Search(b, b.members, seed%2 == 0)
		if !slices.Equal(room, b.room) || !slices.Equal(zoneRoom, b.zoneRoom) {
			t.Fatalf("seed %d: the search left the world changed", seed)
		}
		got, want := b.worth(result.Nodes), b.bruteForce(0)
		if got != want || result.Exhausted || result.Counted != max(want, 0)/100 || result.Bound != result.Counted {
			t.Fatalf("seed %d: %+v is worth %d, want %d, in %+v", seed, result, got, want, b)
		}
		if (want >= 0 || b.kept != nil) && !slices.Equal(b.kept, result.Nodes) {
			t.Fatalf("seed %d: the world kept %v, but the result is %v", seed, b.kept, result.Nodes)
		}
		firstFit := true
		for member, node := range result.Nodes {
			if node == Unplaced {
				continue
			}
			if !b.fits(member, node) {
				t.Fatalf("seed %d: member %d does not fit in the plan %v", seed, member, result.Nodes)
			}
			firstFit = firstFit && slices.Collect(b.Nodes(member))[0] == node
			b.Place(member, node)
		}
		if !firstFit {
			beyondGreedy++
		}
	}
	if beyondGreedy < 500 {
		t.Errorf("only %d cases needed more than a greedy pass", beyondGreedy)
	}
}

// pigeonholes has one member too many, which only trying everything could show.
func pigeonholes(nodes, shapes, cost int) *bins {
	b := &bins{room: slices.Repeat([]int{1}, nodes), zoneRoom: []int{nodes}, cost: cost}
	for member := range nodes + 1 {
		b.members, b.nodes = append(b.members, Member{Shape: member % shapes, Counts: true}), append(b.nodes, Unplaced)
		b.size, b.barred = append(b.size, 1), append(b.barred, make([]bool, nodes))
	}
	return b
}

func TestSearchStopsAtItsBounds(t *testing.T) {
	const nodes = 12
	for name, cost := range map[string]int{"steps": 0, "work": 500} {
		t.Run(name, func(t *testing.T) {
			b := pigeonholes(nodes, nodes+1, cost)
			result := Search(b, b.members, true)
			if !result.Exhausted || result.Counted != nodes || result.Bound != nodes+1 {
				t.Errorf("got %+v, want an exhausted search with %d placed and a bound of one more", result, nodes)
			}
			if cost == 0 && b.places != nodes+MaxSteps {
				t.Errorf("it made %d placements, want the greedy pass and %d", b.places, MaxSteps)
			}
			if pass := nodes * nodes * cost; b.work > MaxWork+2*pass {
				t.Errorf("its work was %d, want at most %d beside the greedy pass and the last step", b.work, MaxWork)
			}
		})
	}
}

func TestMembersOfOneShapeNeedOnePass(t *testing.T) {
	const nodes = 200
	b := pigeonholes(nodes, 1, 0)
	result := Search(b, b.members, true)
	if result.Exhausted || result.Counted != nodes || b.places != nodes || result.Nodes[nodes] != Unplaced {
		t.Errorf("got %+v after %d placements, want all but the last member, each placed once", result, b.places)
	}
}
