package prospect

import (
	"maps"
	"math/rand"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// The oracle makes every node that a pool could, over few labels and values, and asks upstream's selectors about each.
func TestAPoolMeetsAPodsWishesIfItCanMakeANodeThatDoes(t *testing.T) {
	t.Parallel()
	const cloudKey, customKey = "karpenter.k8s.aws/instance-cpu", "team"
	keys := []string{v1.LabelTopologyZone, cloudKey, customKey}
	mentioned := []string{"2", "4", "6"}
	possible := []string{"", "1", "2", "3", "4", "5", "6", "7"}
	operators := []v1.NodeSelectorOperator{
		v1.NodeSelectorOpIn, v1.NodeSelectorOpIn, v1.NodeSelectorOpNotIn, v1.NodeSelectorOpExists, v1.NodeSelectorOpDoesNotExist,
		v1.NodeSelectorOpGt, v1.NodeSelectorOpLt,
	}
	met := 0
	const seeds = 2000
	for seed := range int64(seeds) {
		random := rand.New(rand.NewSource(seed))
		some := func() requirements {
			var all requirements
			for range 1 + random.Intn(2) {
				r := v1.NodeSelectorRequirement{Key: keys[random.Intn(len(keys))], Operator: operators[random.Intn(len(operators))]}
				if r.Operator != v1.NodeSelectorOpExists && r.Operator != v1.NodeSelectorOpDoesNotExist {
					r.Values = []string{mentioned[random.Intn(len(mentioned))]}
				}
				all = append(all, r)
			}
			return all
		}
		pool := template{requirements: some()}
		wanted := &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: some()}, {MatchExpressions: some()}}}
		pod := &v1.Pod{Spec: v1.PodSpec{
			Affinity: &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: wanted}},
		}}
		zone := mentioned[random.Intn(len(mentioned))]

		customValues := []string{""}
		if slices.ContainsFunc(pool.requirements, func(r v1.NodeSelectorRequirement) bool { return r.Key == customKey }) {
			customValues = possible
		}
		offered := &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: pool.requirements}}}
		ofPool := nodeaffinity.NewLazyErrorNodeSelector(offered)
		ofPod := nodeaffinity.NewLazyErrorNodeSelector(wanted)
		want := false
		for _, cloud := range possible {
			for _, custom := range customValues {
				labels := map[string]string{v1.LabelTopologyZone: zone, cloudKey: cloud, customKey: custom}
				maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
				node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}}
				canBeMade, _ := ofPool.Match(node)
				suits, _ := ofPod.Match(node)
				want = want || (canBeMade && suits)
			}
		}
		if got := pool.meets(wishesOf(pod, nil), zone); got != want {
			t.Fatalf("seed %d: got %t for the pool %v, the pod %v and zone %s", seed, got, pool.requirements, wanted, zone)
		}
		if want {
			met++
		}
	}
	if met < seeds/5 || met > seeds*4/5 {
		t.Errorf("the cases are one-sided: %d of %d are met", met, seeds)
	}
}
