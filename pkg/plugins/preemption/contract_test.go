package preemption_test

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/refusal"
)

// Each node is full of a member of one group of three. Upstream's own choice of victims would take any of them.
func TestUpstreamsEvaluatorChoosesVictimsThroughItsInterface(t *testing.T) {
	t.Parallel()
	const broken = "upstream's PostFilter does not choose victims through Evaluator.Interface, which Factory in plugin.go replaces " +
		"with guarded of victims.go"
	preempt := func(t *testing.T, zones ...string) (*rig.Rig, *rig.Attempt, string) {
		t.Helper()
		t.Parallel()
		set := fixture.StatefulSet("db", 3, "4")
		r := rig.Start(t, rig.Config{Nodes: fixture.Nodes(zones...), Objects: []runtime.Object{set}})
		for i := range zones {
			r.RunMember(set, i, fixture.NodeName(i))
		}
		pod := fixture.Pod("preemptor", "1")
		pod.Spec.Priority = new(int32(100))
		attempt := r.Try(r.Add(pod))
		node, _ := r.PostFilter(attempt)
		return r, attempt, node
	}

	t.Run("with two members up, both are spared", func(t *testing.T) {
		_, attempt, node := preempt(t, "a", "b")
		isSpared := func(hint refusal.Refusal) bool {
			_, ok := hint.(refusal.QuorumSpared)
			return ok
		}
		if hints := attempt.Candidate.Hints(); node != "" || !slices.ContainsFunc(hints, isSpared) {
			t.Errorf("%s, so no quorum is kept: it clears node %q, with the hints %+v", broken, node, hints)
		}
	})
	t.Run("with three up, the victim is noted", func(t *testing.T) {
		r, _, node := preempt(t, "a", "b", "c")
		if !slices.ContainsFunc(r.State.Objects.PodsOn(node), r.State.Evictions.Doomed) {
			t.Errorf("%s, so Berth does not learn of the victim on node %q", broken, node)
		}
	})
}
