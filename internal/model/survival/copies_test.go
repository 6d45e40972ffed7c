package survival

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// randomCopies makes up to 6 members in 2 to 5 copies, on up to 5 nodes. The members of a copy have the same eligible nodes.
func randomCopies(rng *rand.Rand) Problem {
	nodes := 1 + rng.IntN(5)
	var paths []string
	zones := 1 + rng.IntN(4)
	for range nodes {
		paths = append(paths, fmt.Sprint("z", rng.IntN(zones)))
	}
	tree, all := treeOf(fixture.Nodes(paths...))
	quorum := []berth.Quorum{berth.QuorumMajority, berth.QuorumAnyCopy}[rng.IntN(2)]
	p := Problem{Tree: tree, Groups: []berth.Quorum{quorum}, Copied: 1}
	copies := 2 + rng.IntN(4)
	eligible := slices.Repeat([]*topology.NodeSet{all}, copies)
	for c := range eligible {
		if somewhere := rng.IntN(3 * nodes); somewhere < nodes {
			eligible[c] = all.Where(func(n int) bool { return n == somewhere || rng.IntN(2) == 0 })
		}
	}
	for i := range copies + rng.IntN(7-copies) {
		c := i
		if i >= copies {
			c = rng.IntN(copies)
		}
		m := Member{Groups: 1, Copy: c + 1, Nodes: eligible[c]}
		somewhere := slices.Collect(m.Nodes.All())[rng.IntN(m.Nodes.Len())]
		switch rng.IntN(8) {
		case 0:
			m.At = tree.Leaf(somewhere)
		case 1:
			m.Pinned, m.Nodes = true, topology.SetOf(somewhere)
		}
		p.Members = append(p.Members, m)
	}
	return p
}

// TestCopiesMatchBruteForce is TestRuleMatchesBruteForce for a group in which several members make one copy.
func TestCopiesMatchBruteForce(t *testing.T) {
	t.Parallel()
	for seed := range uint64(600) {
		rng := rand.New(rand.NewPCG(seed, 5))
		p := randomCopies(rng)
		for _, subject := range rng.Perm(len(p.Members)) {
			if p.Members[subject].At != nil {
				continue
			}
			ranking, o := New(p).Rank(subject), newOracle(p)
			layouts := o.allowed(0)
			var allowed []int
			for node := range p.Members[subject].Nodes.All() {
				keepsCaps := o.best(layouts, subject, node) != nil
				if want := keepsCaps || p.Members[subject].Pinned; ranking.Allows(node) != want {
					t.Fatalf("seed %d: member %d on node %d: allowed = %t, want %t", seed, subject, node, !want, want)
				}
				if keepsCaps {
					allowed = append(allowed, node)
				}
			}

			// Below the widest level at which each copy is alone, no layout is better than another.
			counted := len(p.Tree.Levels)
			if alone := slices.Index(o.caps(0), 1); alone >= 0 {
				counted = alone + 1
			}
			ranks := maps.Collect(ranking.Allowed())
			for _, a := range allowed {
				for _, b := range allowed {
					want := slices.Compare(o.best(layouts, subject, a)[:counted], o.best(layouts, subject, b)[:counted]) < 0
					if got := ranks[a] < ranks[b]; got != want {
						t.Fatalf("seed %d: member %d: node %d is ranked before node %d: %t, want %t", seed, subject, a, b, got, want)
					}
				}
			}
			p.Members[subject].At = p.Tree.Leaf(allowed[rng.IntN(len(allowed))])
		}
	}
}

func TestACopyStaysInOneZoneThoughAnotherIsFree(t *testing.T) {
	p := problemOf(berth.QuorumMajority, 6, "a", "a", "b", "c", "d")
	p.Copied = 1
	for i := range p.Members {
		p.Members[i].Copy = 1 + i/2
	}
	p.Members[0].At = p.Tree.Leaf(0)
	p.Members[2].At = p.Tree.Leaf(2)

	ranking := New(p).Rank(1)
	if got := bestNodes(ranking); !slices.Equal(got, []int{0, 1}) {
		t.Errorf("its best nodes are %v, want those of its copy's zone", got)
	}
	if got := allowedNodes(ranking); !slices.Equal(got, []int{0, 1, 3, 4}) {
		t.Errorf("it may take %v, want all but the second copy's zone", got)
	}
}

// outlives reports, by trying each, whether the needed copies are whole after the loss of any one domain of a level.
func outlives(p Problem, layout []*topology.Domain, level, needed int) bool {
	fullest, _ := spread(p, layout, 0, level)
	return (&oracle{Problem: p}).size(0)-fullest >= needed
}

func TestAssessmentOfCopiesMatchesBruteForce(t *testing.T) {
	t.Parallel()
	improved := 0
	for seed := range uint64(600) {
		rng := rand.New(rand.NewPCG(seed, 6))
		p := randomCopies(rng)
		for i := range p.Members {
			first := slices.IndexFunc(p.Members, func(m Member) bool { return m.Copy == p.Members[i].Copy })
			p.Members[i] = Member{Groups: 1, Copy: p.Members[i].Copy, Nodes: p.Members[first].Nodes}
		}
		o := newOracle(p)
		layout := slices.Clone(o.layouts[rng.IntN(len(o.layouts))])
		var standings []Standing
		for i, m := range p.Members {
			standings = append(standings, Standing{Home: layout[i], Up: true, Nodes: m.Nodes, Copy: m.Copy})
		}
		needed := Needed(p.Groups[0], o.size(0))

		a := Assess(p.Tree, p.Groups[0], needed, "", standings)

		wantBetter := noLevel
		for _, l := range slices.Backward(a.Levels) {
			survives := outlives(p, layout, l.Level, needed)
			if got := l.Outcome == Survives; got != survives {
				t.Fatalf("seed %d: level %d is survived: %t, want %t", seed, l.Level, got, survives)
			}
			if !survives && slices.ContainsFunc(o.layouts, func(other []*topology.Domain) bool { return outlives(p, other, l.Level, needed) }) {
				wantBetter = l.Level
			}
		}
		if a.Better == nil && wantBetter == noLevel {
			continue
		}
		if a.Better == nil || a.Better.Level != wantBetter {
			t.Fatalf("seed %d: could do better at %+v, want level %d", seed, a.Better, wantBetter)
		}
		improved++
		for _, move := range a.Moves {
			layout[move.Member] = move.To
		}
		if !outlives(p, layout, wantBetter, needed) {
			t.Fatalf("seed %d: the moves %v do not make it survive level %d", seed, a.Moves, wantBetter)
		}
	}
	if improved < 100 {
		t.Errorf("only %d layouts could be improved", improved)
	}
}
