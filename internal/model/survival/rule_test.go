package survival

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func treeOf(nodes []*v1.Node) (*topology.Tree, *topology.NodeSet) {
	fleet := topology.NewFleet(nodes)
	return fleet.Tree(topology.DefaultLevels()), fleet.Eligible(&v1.Pod{}, nil)
}

func problemOf(quorum berth.Quorum, size int, paths ...string) Problem {
	tree, all := treeOf(fixture.Nodes(paths...))
	return Problem{Tree: tree, Groups: []berth.Quorum{quorum}, Members: slices.Repeat([]Member{{Groups: 1, Nodes: all}}, size)}
}

func allowedNodes(k *Ranking) []int { return slices.Collect(k.Nodes().Where(k.Allows).All()) }

func bestNodes(k *Ranking) []int {
	var best []int
	var bestRank uint64
	for node, rank := range k.Allowed() {
		if best == nil || rank < bestRank {
			best, bestRank = []int{node}, rank
		} else if rank == bestRank {
			best = append(best, node)
		}
	}
	slices.Sort(best)
	return best
}

func TestAMemberIsAllowedWhereCapsHoldAndPrefersDiversity(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		nodes     []string
		quorum    berth.Quorum
		size      int
		survive   string
		preferred bool
		// placed are the nodes of the first members. The next member is ranked.
		placed []int
		// pinned are the nodes that the ranked member's volumes reach.
		pinned                []int
		wantAllowed, wantBest []int
	}{
		"the third voter goes to the third zone": {
			nodes: []string{"a", "a", "b", "c"}, size: 3, placed: []int{0, 2}, wantAllowed: []int{3}, wantBest: []int{3},
		},
		"three voters share one node": {
			nodes: []string{""}, size: 3, placed: []int{0, 0}, wantAllowed: []int{0}, wantBest: []int{0},
		},
		"on two zones the second voter prefers the other": {
			nodes: []string{"a", "a", "b", "b"}, size: 3, placed: []int{0}, wantAllowed: []int{1, 2, 3}, wantBest: []int{2, 3},
		},
		"a region cap that saves nothing does not cost zone safety": {
			nodes: []string{"x/a/", "x/a/", "y/b/", "y/c/", "y/d/"}, size: 4, placed: []int{0, 2, 3},
			wantAllowed: []int{4}, wantBest: []int{4},
		},
		"unlabelled nodes are one domain": {
			nodes: []string{"a", "b", "", ""}, size: 3, placed: []int{2}, wantAllowed: []int{0, 1, 3}, wantBest: []int{0, 1},
		},
		"nobody waits for the unknown domain": {
			nodes: []string{"a", "a", "b", ""}, size: 3, placed: []int{0, 2}, wantAllowed: []int{1, 3}, wantBest: []int{3},
		},
		"a member in the unknown domain does not make a cap meetable": {
			nodes: []string{"a", "a", "b", ""}, size: 3, placed: []int{0, 3}, wantAllowed: []int{1, 2}, wantBest: []int{2},
		},
		"a proven zone beats the unknown one": {
			nodes: []string{"a", "b", "c", ""}, size: 3, placed: []int{0, 1}, wantAllowed: []int{2, 3}, wantBest: []int{2},
		},
		"a missing region label does not split a zone": {
			nodes: []string{"x/a/", "/a/", "x/b/", "x/c/"}, size: 3, placed: []int{0, 2}, wantAllowed: []int{3}, wantBest: []int{3},
		},
		"racks in one zone only do not draw the group there": {
			nodes: []string{"a/1", "a/2", "a/3", "b"}, size: 3, placed: []int{0, 1}, wantAllowed: []int{3}, wantBest: []int{3},
		},
		"survive waits for a zone that has no nodes": {
			nodes: []string{"a", "a", "b", "b"}, size: 3, survive: v1.LabelTopologyZone, placed: []int{0, 2},
		},
		"survive places the members that it can, and not on unlabelled nodes": {
			nodes: []string{"a", "a", "b", ""}, size: 3, survive: v1.LabelTopologyZone, placed: []int{0},
			wantAllowed: []int{2}, wantBest: []int{2},
		},
		"survive refuses a cluster without the label": {nodes: []string{"", ""}, size: 1, survive: v1.LabelTopologyZone},
		"survive lets three grow to four on three zones": {
			nodes: []string{"a", "b", "c", "c"}, size: 4, survive: v1.LabelTopologyZone, placed: []int{0, 1, 2},
			wantAllowed: []int{3}, wantBest: []int{3},
		},
		"preferred overrides survive, and still ranks": {
			nodes: []string{"a", "a", "b"}, size: 3, survive: v1.LabelTopologyZone, preferred: true, placed: []int{0, 2},
			wantAllowed: []int{0, 1, 2}, wantBest: []int{1},
		},
		"a pinned member returns to a crowded zone": {
			nodes: []string{"a", "a", "b", "c"}, size: 3, placed: []int{0, 2}, pinned: []int{0, 1},
			wantAllowed: []int{0, 1}, wantBest: []int{1},
		},
		"survive binds a pinned member at the levels left open": {
			nodes: []string{"a", "a", "b", "c"}, size: 3, survive: v1.LabelTopologyZone, placed: []int{0, 2}, pinned: []int{0, 1},
			wantAllowed: []int{1}, wantBest: []int{1},
		},
		"survive never keeps a member from its local volume": {
			nodes: []string{"a", "b", "c"}, size: 3, survive: v1.LabelTopologyZone, placed: []int{0, 1}, pinned: []int{0},
			wantAllowed: []int{0}, wantBest: []int{0},
		},
		"sharded members are capped at one level only": {
			nodes: []string{"a", "a", "b"}, quorum: berth.QuorumSharded, size: 4, placed: []int{0, 2, 2},
			wantAllowed: []int{0, 1}, wantBest: []int{1},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := problemOf(berth.QuorumMajority, test.size, test.nodes...)
			if test.quorum != "" {
				p.Groups[0] = test.quorum
			}
			p.Survive, p.Preferred = test.survive, test.preferred
			for i, node := range test.placed {
				p.Members[i].At = p.Tree.Leaf(node)
			}
			subject := len(test.placed)
			if test.pinned != nil {
				p.Members[subject].Pinned, p.Members[subject].Nodes = true, topology.SetOf(test.pinned...)
			}
			ranking := New(p).Rank(subject)
			if diff := cmp.Diff(test.wantAllowed, allowedNodes(ranking)); diff != "" {
				t.Errorf("allowed nodes (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(test.wantBest, bestNodes(ranking)); diff != "" {
				t.Errorf("best nodes (-want +got):\n%s", diff)
			}
		})
	}
}

func TestOnlyRisksThatSomeoneCanActOnAreListed(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		nodes  []string
		quorum berth.Quorum
		size   int
		placed []int
		want   []string
	}{
		"three zones in one region":     {nodes: []string{"x/a/", "x/b/", "x/c/"}, quorum: berth.QuorumMajority, size: 3},
		"a single member":               {nodes: []string{"a"}, quorum: berth.QuorumMajority, size: 1},
		"a standby in the second zone":  {nodes: []string{"a", "b"}, quorum: berth.QuorumAnyCopy, size: 2},
		"a database that places copies": {nodes: []string{"a"}, quorum: berth.QuorumSharded, size: 3},
		"two zones":                     {nodes: []string{"a", "a", "b"}, quorum: berth.QuorumMajority, size: 3, want: []string{"zone"}},
		"one node":                      {nodes: []string{""}, quorum: berth.QuorumMajority, size: 3, want: []string{"node"}},
		"unlabelled nodes": {
			nodes: []string{"a", "b", "", ""}, quorum: berth.QuorumMajority, size: 3, want: []string{"zone unproven"},
		},
		"volumes that already sit 2/1/0": {
			nodes: []string{"a", "a", "b", "c"}, quorum: berth.QuorumMajority, size: 3, placed: []int{0, 1, 2},
			want: []string{"zone a holds [0 1]"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := problemOf(test.quorum, test.size, test.nodes...)
			for i, node := range test.placed {
				p.Members[i].At = p.Tree.Leaf(node)
			}
			var got []string
			for _, risk := range New(p).Risks() {
				text := topology.LevelName(p.Tree.Levels[risk.Level])
				if risk.Unproven {
					text += " unproven"
				}
				if risk.Crowded != nil {
					text += fmt.Sprint(" ", risk.Crowded.Value, " holds ", risk.Occupants)
				}
				got = append(got, text)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("risks (-want +got):\n%s", diff)
			}
		})
	}
}

// BenchmarkWholeGroup ranks and places every member of a group on 5,000 nodes in 3 zones and 150 racks.
func BenchmarkWholeGroup(b *testing.B) {
	paths := make([]string, 5000)
	for i := range paths {
		paths[i] = fmt.Sprintf("z%d/r%d", i%3, i%50)
	}
	for _, size := range []int{3, 300} {
		p := problemOf(berth.QuorumMajority, size, paths...)
		b.Run(fmt.Sprint(size, " members"), func(b *testing.B) {
			for b.Loop() {
				rule := New(p)
				for member := range size {
					rule.Place(member, bestNodes(rule.Rank(member))[0])
				}
			}
		})
	}
}
