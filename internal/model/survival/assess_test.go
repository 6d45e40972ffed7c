package survival

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAGroupIsJudgedAtEachLevelAndToldHowToDoBetter(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		nodes  []string
		quorum berth.Quorum
		// homes has each member's node. The weight of a member is its index.
		homes []int
		want  []string
	}{
		"one to a zone": {nodes: []string{"a", "b", "c"}, homes: []int{0, 1, 2}, want: []string{"zone Survives", "node Survives"}},
		"the lighter of two in a zone moves": {
			nodes: []string{"a", "a", "b", "c"}, homes: []int{0, 1, 2}, want: []string{"zone Fails", "node Survives", "0 to c"},
		},
		"two zones cannot do better": {nodes: []string{"a", "a", "b"}, homes: []int{0, 1, 2}, want: []string{"zone Fails", "node Survives"}},
		"an unlabelled node proves nothing": {
			nodes: []string{"a", "b", ""}, homes: []int{0, 1, 2}, want: []string{"zone Unproven", "node Survives"},
		},
		"shards are evened out": {
			nodes: []string{"a", "a", "a", "b"}, quorum: berth.QuorumSharded, homes: []int{0, 1, 2, 3},
			want: []string{"zone Survives", "node Survives", "0 to b"},
		},
	} {
		tree, all := treeOf(fixture.Nodes(test.nodes...))
		quorum := test.quorum
		if quorum == "" {
			quorum = berth.QuorumMajority
		}
		var members []Standing
		for i, node := range test.homes {
			members = append(members, Standing{Home: tree.Leaf(node), Up: true, Nodes: all, Weight: i})
		}
		a := Assess(tree, quorum, Needed(quorum, len(members)), "", members)
		var got []string
		for _, l := range a.Levels {
			got = append(got, fmt.Sprint(topology.LevelName(tree.Levels[l.Level]), " ", l.Outcome))
		}
		for _, move := range a.Moves {
			got = append(got, fmt.Sprint(move.Member, " to ", move.To.Value))
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// fewestMoves tries every node for each member, and returns the fewest that must leave their zones so that none holds
// more than most. It returns more than there are members if that cannot be done.
func fewestMoves(tree *topology.Tree, members []Standing, most int, held map[*topology.Domain]int) int {
	const zoneLevel, impossible = 1, 100
	if len(members) == 0 {
		return 0
	}
	home := members[0].Home.At(zoneLevel)
	prices := map[*topology.Domain]int{}
	for node := range members[0].Nodes.All() {
		prices[tree.Leaf(node).At(zoneLevel)] = 1
	}
	prices[home] = 0
	fewest := impossible
	for zone, price := range prices {
		if held[zone] < most {
			held[zone]++
			fewest = min(fewest, price+fewestMoves(tree, members[1:], most, held))
			held[zone]--
		}
	}
	return fewest
}

func TestAsFewMembersMoveAsBruteForceFinds(t *testing.T) {
	t.Parallel()
	tree, all := treeOf(fixture.Nodes("a", "b", "c", "d"))
	for seed := range uint64(2000) {
		rng := rand.New(rand.NewPCG(seed, 5))
		members := make([]Standing, 2+rng.IntN(5))
		for i := range members {
			members[i] = Standing{
				Home: tree.Leaf(rng.IntN(3)), Up: true, Weight: rng.IntN(3),
				Nodes: all.Where(func(int) bool { return rng.IntN(2) == 0 }),
			}
		}
		most := 1 + rng.IntN(2)
		_, withHomes := problemsOf(tree, berth.QuorumMajority, members)
		moves, ok := newMover(newRule(withHomes), members, 1).solve(most)
		want := fewestMoves(tree, members, most, map[*topology.Domain]int{})
		if possible := want <= len(members); ok != possible || (ok && len(moves) != want) {
			t.Fatalf("seed %d: got %d moves, possible %t; want %d", seed, len(moves), ok, want)
		}
	}
}
