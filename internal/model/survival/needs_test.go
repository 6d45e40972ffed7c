package survival

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestSurviveKeepsOutOfAZoneMoreThanTheGroupCanSpare(t *testing.T) {
	for needed, want := range map[int]bool{2: true, 3: true, 4: false} {
		p := problemOf(berth.QuorumAnyCopy, 5, "a", "a", "b", "b", "c", "c")
		p.Survive, p.AtLeast = v1.LabelTopologyZone, map[int]int{0: needed}
		p.Members[0].At = p.Tree.Leaf(0)
		got := New(p).Rank(1).Allows(1)
		if got != want {
			t.Errorf("five that need %d: the second may share the first one's zone: %t, want %t", needed, got, want)
		}
	}
}

func TestThreeOnTwoZonesAreAtRiskOnlyIfTheyNeedTwo(t *testing.T) {
	for needed, want := range map[int]int{1: 0, 2: 1} {
		p := problemOf(berth.QuorumAnyCopy, 3, "a", "a", "b")
		p.AtLeast = map[int]int{0: needed}
		risks := New(p).Risks()
		if len(risks) != want {
			t.Errorf("three that need %d have the risks %+v, want %d", needed, risks, want)
		}
	}
}

func TestAShardedGroupSparesOneMemberAtATime(t *testing.T) {
	for name, test := range map[string]struct {
		quorum             berth.Quorum
		size, needed, want int
	}{
		"a majority stays a majority":  {quorum: berth.QuorumMajority, size: 5, needed: 3, want: 3},
		"any copy stays one":           {quorum: berth.QuorumAnyCopy, size: 3, needed: 1, want: 1},
		"shards need all but one":      {quorum: berth.QuorumSharded, size: 6, needed: 1, want: 5},
		"unless they need every one":   {quorum: berth.QuorumSharded, size: 3, needed: 3, want: 3},
		"a single shard is not spared": {quorum: berth.QuorumSharded, size: 1, needed: 1, want: 1},
	} {
		got := NeededDuringEvictions(test.quorum, test.size, test.needed)
		if got != test.want {
			t.Errorf("%s: %d must stay up, want %d", name, got, test.want)
		}
	}
}
