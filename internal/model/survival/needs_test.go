package survival

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestSurviveKeepsOutOfAZoneMoreThanTheGroupCanSpare(t *testing.T) {
	for needed, want := range map[int]bool{2: true, 3: true, 4: false} {
		p := problemOf(berth.QuorumAnyCopy, 5, "a", "a", "b", "b", "c", "c")
		p.Survive, p.AtLeast[0] = v1.LabelTopologyZone, needed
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
		p.AtLeast[0] = needed
		risks := New(p).Risks()
		if len(risks) != want {
			t.Errorf("three that need %d have the risks %+v, want %d", needed, risks, want)
		}
	}
}
