package survival

import (
	"math/rand/v2"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// randomLayout places up to 7 members, in one or two groups, on nodes of which some lack labels. Member 0 is still to place.
func randomLayout(rng *rand.Rand) (p Problem, leaves []*topology.Domain) {
	places := []string{"a/1", "a/2", "a/", "b/1", "b/1", "c/", "c/", "/1", ""}
	paths := make([]string, 2+rng.IntN(6))
	for i := range paths {
		paths[i] = places[rng.IntN(len(places))]
	}
	p.Tree = topology.NewFleet(fixture.Nodes(paths...)).Tree(topology.DefaultLevels())
	for node := range paths {
		leaves = append(leaves, p.Tree.Leaf(node))
	}
	quorums := []berth.Quorum{berth.QuorumMajority, berth.QuorumAnyCopy, berth.QuorumSharded}
	for range 1 + rng.IntN(2) {
		p.Groups = append(p.Groups, quorums[rng.IntN(len(quorums))])
	}
	p.AtLeast = map[int]int{0: rng.IntN(3)}
	if rng.IntN(4) == 0 {
		p.Copied = 1
	}
	for range 1 + rng.IntN(7) {
		groups := Groups(1 + rng.IntN(1<<len(p.Groups)-1))
		p.Members = append(p.Members, Member{Groups: groups, At: leaves[rng.IntN(len(leaves))], Copy: 1 + rng.IntN(3)})
	}
	p.Members[0].At = nil
	p.Members[0].Nodes = topology.SetOf(0, 1)
	return p, leaves
}

// fewestLeft loses each domain of a level in turn, and with it all that may be in it. It returns the fewest copies that are left.
func fewestLeft(p Problem, subjectAt *topology.Domain, group, level int) (fewest, size int) {
	fewest = len(p.Members)
	for _, lost := range p.Tree.Domains {
		if lost.Level != level {
			continue
		}
		isUp := map[int]bool{}
		for i, m := range p.Members {
			if !m.Groups.Has(group) {
				continue
			}
			if i == 0 {
				m.At = subjectAt
			}
			survives := m.At.At(level) != lost && !m.At.At(level).Unknown
			wasUp, isSeen := isUp[copyOf(p, i, group)]
			isUp[copyOf(p, i, group)] = survives && (wasUp || !isSeen)
		}
		left := 0
		for _, up := range isUp {
			if up {
				left++
			}
		}
		fewest = min(fewest, left)
		size = len(isUp)
	}
	return fewest, size
}

func TestNoWorseMatchesBruteForce(t *testing.T) {
	t.Parallel()
	outcomes := map[bool]int{}
	for seed := range uint64(4000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		p, leaves := randomLayout(rng)
		from := leaves[rng.IntN(len(leaves))]
		isNoWorse := newRule(p).NoWorse(0, from)
		for node, to := range leaves {
			want := true
			for group := range p.Members[0].Groups.All() {
				for level := range p.Tree.Levels {
					before, size := fewestLeft(p, from, group, level)
					after, _ := fewestLeft(p, to, group, level)
					needed := NeededDuringEvictions(p.Groups[group], size, max(Needed(p.Groups[group], size), p.AtLeast[group]))
					want = want && (after >= before || after >= needed)
				}
			}
			outcomes[want]++
			if got := isNoWorse(to); got != want {
				t.Fatalf("seed %d: for node %d it says %t", seed, node, got)
			}
		}
	}
	if min(outcomes[true], outcomes[false]) < 1000 {
		t.Errorf("the cases are one-sided: %v", outcomes)
	}
}

func TestNoWorseJudgesANewHostByItsDomain(t *testing.T) {
	t.Parallel()
	tree := topology.NewFleet(fixture.Nodes("a", "b", "c")).Tree([]string{v1.LabelTopologyZone, v1.LabelHostname})
	members := []Member{{Groups: 1, Nodes: topology.SetOf(0, 1, 2)}, {Groups: 1, At: tree.Leaf(1)}, {Groups: 1, At: tree.Leaf(2)}}
	isNoWorse := New(Problem{Tree: tree, Groups: []berth.Quorum{berth.QuorumMajority}, Members: members}).NoWorse(0, tree.Leaf(0))
	if !isNoWorse(tree.Leaf(0).Parent) || isNoWorse(tree.Leaf(1).Parent) {
		t.Error("want a new host in its own zone to do, and none in a sibling's")
	}
}
