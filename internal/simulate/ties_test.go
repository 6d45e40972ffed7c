package simulate_test

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Upstream samples a hundred candidates, so there are more nodes than that.
func TestPreemptionChoosesAmongEqualNodesAlikeEachTime(t *testing.T) {
	t.Parallel()
	const nodes = 150
	chosen := sets.New[string]()
	for range 5 {
		pods := []*v1.Pod{podWith("urgent", "4", priority(10))}
		for node := range nodes {
			pods = append(pods, podWith(fmt.Sprint("filler-", node), "4", onNode(node)))
		}
		s := startScene(t, slices.Repeat([]string{"a"}, nodes), pods)
		s.runUntil("")
		chosen.Insert(s.NodeOf(s.pod("urgent")))
	}
	if chosen.Len() != 1 || chosen.Has("") {
		t.Errorf("it has chosen the nodes %q, want one", sets.List(chosen))
	}
}
