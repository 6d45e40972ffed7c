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

// randomProblem makes up to 6 members on up to 7 nodes. Some members are placed, some pinned to a zone or a node, and
// some have eligible nodes of their own. Some groups need more members than their quorum.
func randomProblem(rng *rand.Rand, groups int) Problem {
	nodes := 1 + rng.IntN(7)
	var paths []string
	regions, zones, racks := 1+rng.IntN(2), 1+rng.IntN(3), 1+rng.IntN(2)
	for range nodes {
		region := rng.IntN(regions)
		paths = append(paths, fmt.Sprintf("r%d/z%d%d/k%d", region, region, rng.IntN(zones), rng.IntN(racks)))
	}
	tree, all := treeOf(fixture.Nodes(paths...))
	p := Problem{Tree: tree, AtLeast: map[int]int{}}
	for range groups {
		p.Groups = append(p.Groups,
			[]berth.Quorum{berth.QuorumMajority, berth.QuorumAnyCopy, berth.QuorumSharded}[rng.IntN(3)])
	}
	for range groups + rng.IntN(min(6, 11-nodes)-groups+1) {
		m := Member{Groups: Groups(1 + rng.IntN(1<<groups-1)), Nodes: all}
		somewhere := rng.IntN(nodes)
		switch rng.IntN(10) {
		case 0:
			m.At = tree.Leaf(somewhere)
		case 1:
			m.Pinned, m.Nodes = true, topology.SetOf(somewhere)
		case 2:
			m.Pinned, m.Nodes = true, all.Where(func(n int) bool { return tree.Leaf(n).At(1) == tree.Leaf(somewhere).At(1) })
		case 3, 4:
			m.Nodes = all.Where(func(n int) bool { return n == somewhere || rng.IntN(2) == 0 })
		}
		p.Members = append(p.Members, m)
	}
	for group := range groups {
		p.Members[group].Groups |= 1 << group
		if rng.IntN(3) == 0 {
			p.AtLeast[group] = 1 + rng.IntN(len(p.Members)+1)
		}
	}
	return p
}

// TestRuleMatchesBruteForce places members in random order on random allowed nodes. At each step the rule must allow
// exactly the nodes that lead to a layout within the caps, and order them by the best such layout.
func TestRuleMatchesBruteForce(t *testing.T) {
	t.Parallel()
	for seed := range uint64(1500) {
		rng := rand.New(rand.NewPCG(seed, 1))
		p := randomProblem(rng, 1)
		promised := newOracle(p).caps(0)
		for _, subject := range rng.Perm(len(p.Members)) {
			if p.Members[subject].At != nil {
				continue
			}
			ranking, o := New(p).Rank(subject), newOracle(p)
			layouts := o.allowed(0)
			var allowed []int
			ranks := maps.Collect(ranking.Allowed())
			if got := slices.Sorted(maps.Keys(ranks)); !slices.Equal(got, allowedNodes(ranking)) {
				t.Fatalf("seed %d: Allowed yields %v, and Allows accepts %v", seed, got, allowedNodes(ranking))
			}
			for node := range p.Members[subject].Nodes.All() {
				keepsCaps := o.best(layouts, subject, node) != nil
				if want := keepsCaps || p.Members[subject].Pinned; ranking.Allows(node) != want {
					t.Fatalf("seed %d: member %d on node %d: allowed = %t, want %t", seed, subject, node, !want, want)
				}
				if keepsCaps {
					allowed = append(allowed, node)
				}
			}
			for _, a := range allowed {
				for _, b := range allowed {
					better := slices.Compare(o.best(layouts, subject, a), o.best(layouts, subject, b)) < 0
					if better && ranks[a] >= ranks[b] {
						t.Fatalf("seed %d: member %d: node %d permits a more diverse layout than node %d, but is not ranked "+
							"before it", seed, subject, a, b)
					}
				}
			}
			p.Members[subject].At = p.Tree.Leaf(allowed[rng.IntN(len(allowed))])
		}
		if p.Groups[0] == berth.QuorumSharded {
			continue // Its one capped level depends on the nodes that are left to choose from.
		}
		for level, most := range promised {
			if fullest, _ := spread(p, newOracle(p).layouts[0], 0, level); fullest > most {
				t.Fatalf("seed %d: one domain of level %d ended with %d members, where %d was possible", seed, level, fullest, most)
			}
		}
	}
}

func TestOverlappingGroupsMatchBruteForce(t *testing.T) {
	t.Parallel()
	compared := 0
	for seed := range uint64(1500) {
		rng := rand.New(rand.NewPCG(seed, 2))
		p := randomProblem(rng, 2)
		subject := rng.IntN(len(p.Members))
		p.Members[subject].At, p.Members[subject].Pinned = nil, false
		o := newOracle(p)
		layouts := o.allowed(0, 1)
		if len(layouts) == 0 {
			continue
		}
		compared++
		ranking := New(p).Rank(subject)
		for node := range p.Members[subject].Nodes.All() {
			if want := o.best(layouts, subject, node) != nil; ranking.Allows(node) != want {
				t.Fatalf("seed %d: member %d on node %d: allowed = %t, want %t", seed, subject, node, !want, want)
			}
		}
	}
	if compared < 1000 {
		t.Errorf("only %d problems had a layout that suits both groups", compared)
	}
}

// TestEveryPrefixIsBalanced places members in random order on the best-ranked nodes. Where zones have the nodes for it,
// scaling down to any size must leave zones that differ by at most one member.
func TestEveryPrefixIsBalanced(t *testing.T) {
	t.Parallel()
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 3))
		zones, size := 2+rng.IntN(3), 2+rng.IntN(13)
		var paths []string
		for zone := range zones {
			hosts := size/zones + rng.IntN(2)
			if zone < size%zones {
				hosts = size/zones + 1
			}
			paths = append(paths, slices.Repeat([]string{fmt.Sprint("z", zone)}, max(hosts, 1))...)
		}
		p := problemOf(berth.QuorumMajority, size, paths...)
		for _, subject := range rng.Perm(size) {
			best := bestNodes(New(p).Rank(subject))
			p.Members[subject].At = p.Tree.Leaf(best[rng.IntN(len(best))])
		}
		counts := map[string]int{}
		for i, m := range p.Members {
			zone := m.At.At(1).Value
			counts[zone]++
			if counts[zone] > i/zones+1 {
				t.Fatalf("seed %d: the first %d of %d members have %d in zone %s of %v", seed, i+1, size, counts[zone], zone, paths)
			}
		}
	}
}

func TestAGroupThatGrowsPastALostMemberCanShrinkAgain(t *testing.T) {
	t.Parallel()
	paths := slices.Repeat([]string{"a", "b", "c"}, 3)
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 4))
		place := func(p Problem, subject int) {
			best := bestNodes(New(p).Rank(subject))
			p.Members[subject].At = p.Tree.Leaf(best[rng.IntN(len(best))])
		}
		p := problemOf(berth.QuorumMajority, 5, paths...)
		replacement, lost := p.Members[0], rng.IntN(3)
		p.Members = slices.Delete(p.Members, lost, lost+1)
		p.Members[lost].Vacancies = map[int]int{0: 1}
		for _, subject := range []int{0, 1, 2 + int(seed%2), 3 - int(seed%2)} {
			place(p, subject)
		}
		p.Members[lost].Vacancies = nil
		p.Members = slices.Insert(p.Members, lost, replacement)
		place(p, lost)

		zones := map[string]bool{}
		for _, m := range p.Members[:3] {
			zones[m.At.At(1).Value] = true
		}
		if len(zones) != 3 {
			t.Fatalf("seed %d: after member %d is replaced, the first three are in the zones %v", seed, lost, zones)
		}
	}
}
