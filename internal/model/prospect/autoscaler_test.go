package prospect

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// read gives an object, which is the inside of YAML's braces, to a reader.
func read[T any](t *testing.T, reader func(*unstructured.Unstructured) (T, error), text string) T {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{kind: Any, "+text+"}"), object); err != nil {
		t.Fatal(err)
	}
	value, err := reader(object)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestAnAutoscalerAtItsLimitCountsUntilItsLastNodeHasJoined(t *testing.T) {
	pool := read(t, ReadPool, `metadata: {name: p}, spec: {limits: {cpu: "4"}}, status: {resources: {cpu: "4", nodes: "2"}}`)
	for joined, want := range map[int]int{1: 1, 2: 0} {
		status := read(t, ReadStatus, fmt.Sprintf(`metadata: {namespace: kube-system}, data: {status: "nodeGroups: [{health: `+
			`{cloudProviderTarget: 2, maxSize: 2, nodeCounts: {registered: {total: %d}}}}]"}`, joined))
		for name, signs := range map[string]Signs{
			"Karpenter":          {Pools: []Pool{pool}, Marks: Marks{Pools: map[string]int{"p": joined}}},
			"Cluster Autoscaler": {Statuses: []Status{status}},
		} {
			if got := signs.Offers(); len(got) != want || len(signs.Present()) != 1 {
				t.Errorf("%s, with %d of 2 nodes, offers %+v", name, joined, got)
			}
		}
	}
}

func TestBerthsOwnMarksAreNoSignOfAnAutoscaler(t *testing.T) {
	const key = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	for record, want := range map[string]int{"": 1, key: 0} {
		var signs Signs
		signs.Marks.Add(&v1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: "true", OwnMarksKey: record}}})
		if got := signs.Present(); len(got) != want {
			t.Errorf("with the record %q it finds %v", record, got)
		}
	}
}

func TestADeclaredAutoscalerIsAssumedOnlyWhileItSaysNothingItself(t *testing.T) {
	signs := Signs{Declared: Karpenter}
	if got := signs.Offers(); len(got) != 1 {
		t.Errorf("without a sign it offers %+v", got)
	}
	signs.Pools = []Pool{read(t, ReadPool, `metadata: {name: p}, spec: {replicas: 3}`)}
	if got := signs.Offers(); len(got) != 0 {
		t.Errorf("with only a pool of a fixed size it offers %+v", got)
	}
}

func TestOfTwoAutoscalersKarpenterIsAskedOnlyForWhatItsPoolsCanMake(t *testing.T) {
	pool := read(t, ReadPool, `metadata: {name: p}, spec: {template: {metadata: {labels: {team: web}}}}`)
	signs := Signs{Pools: []Pool{pool}, LeaseHeld: true}
	for team, want := range map[string]Autoscaler{"web": Karpenter, "data": ClusterAutoscaler} {
		if got := signs.Serving(&v1.Pod{Spec: v1.PodSpec{NodeSelector: map[string]string{"team": team}}}); got != want {
			t.Errorf("for the team %s it asks %q, want %s", team, got, want)
		}
	}
}
