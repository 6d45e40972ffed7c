package survival

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// sharded makes a set whose member i is in shard i modulo shards. Group 0 is the whole, and the last has the primaries.
func sharded(shards, size int, paths ...string) Problem {
	p := problemOf(berth.QuorumSharded, size, paths...)
	p.Uncapped = 1
	p.Groups = append(p.Groups, slices.Repeat([]berth.Quorum{berth.QuorumAnyCopy}, shards)...)
	p.Groups = append(p.Groups, berth.QuorumMajority)
	for i := range p.Members {
		p.Members[i].Groups |= 1 << (1 + i%shards)
		if i < shards {
			p.Members[i].Groups |= 1 << (1 + shards)
		}
	}
	return p
}

// TestShardsMatchBruteForce places the members in random order. At each step the rule must allow exactly the nodes that leave a
// layout in which every shard, and the primaries, keep their caps.
func TestShardsMatchBruteForce(t *testing.T) {
	t.Parallel()
	compared := 0
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 7))
		var paths []string
		for range 2 + rng.IntN(3) {
			paths = append(paths, fmt.Sprint("z", rng.IntN(4)))
		}
		shards := 2 + rng.IntN(2)
		p := sharded(shards, shards+1+rng.IntN(6-shards), paths...)
		capped := slices.Collect((Groups(1<<len(p.Groups)-1) &^ p.Uncapped).All())
		for _, subject := range rng.Perm(len(p.Members)) {
			o := newOracle(p)
			layouts := o.allowed(capped...)
			if len(layouts) == 0 {
				break
			}
			compared++
			ranking := New(p).Rank(subject)
			for node := range p.Members[subject].Nodes.All() {
				if want := o.best(layouts, subject, node) != nil; ranking.Allows(node) != want {
					t.Fatalf("seed %d: member %d on node %d of %v: allowed = %t, want %t", seed, subject, node, paths, !want, want)
				}
			}
			allowed := allowedNodes(ranking)
			p.Members[subject].At = p.Tree.Leaf(allowed[rng.IntN(len(allowed))])
		}
	}
	if compared < 800 {
		t.Errorf("only %d placements were compared", compared)
	}
}

func TestASetOfShardsEndsUpEven(t *testing.T) {
	t.Parallel()
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 8))
		p := sharded(3, 6, slices.Repeat([]string{"a", "b", "c"}, 4)...)
		rule := New(p)
		counts := map[string]int{}
		for _, member := range rng.Perm(len(p.Members)) {
			best := bestNodes(rule.Rank(member))
			node := best[rng.IntN(len(best))]
			rule.Place(member, node)
			counts[p.Tree.Leaf(node).At(1).Value]++
		}
		if counts["a"] != counts["b"] || counts["b"] != counts["c"] {
			t.Errorf("seed %d: the zones hold %v", seed, counts)
		}
	}
}

func TestAShardKeepsItsCopiesApartBeforeThePrimariesDo(t *testing.T) {
	p := sharded(3, 6, "a", "b", "c", "c")
	for member, node := range map[int]int{0: 0, 1: 1, 5: 2} {
		p.Members[member].At = p.Tree.Leaf(node)
	}
	if got := allowedNodes(New(p).Rank(2)); !slices.Equal(got, []int{0, 1}) {
		t.Errorf("the third primary may take %v, want the zones without its replica", got)
	}
}

func BenchmarkPlacingTheMostShards(b *testing.B) {
	paths := slices.Repeat([]string{"a", "b", "c"}, 100)
	for b.Loop() {
		rule := New(sharded(berth.MaxShards, 2*berth.MaxShards, paths...))
		for member := range 2 * berth.MaxShards {
			rule.Place(member, bestNodes(rule.Rank(member))[0])
		}
	}
}

func BenchmarkPlacingLargeCopies(b *testing.B) {
	p := problemOf(berth.QuorumMajority, 150, slices.Repeat([]string{"a", "b", "c"}, 100)...)
	p.Copied = 1
	for i := range p.Members {
		p.Members[i].Copy = 1 + i%3
	}
	for b.Loop() {
		rule := New(p)
		for member := range p.Members {
			best := bestNodes(rule.Rank(member))
			rule.Place(member, best[member/3%len(best)])
		}
	}
}
