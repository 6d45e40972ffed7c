package objects

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"

	"berth.dev/berth/internal/fixture"
)

// nodeList lists its nodes, and then calls afterList if that is set.
type nodeList struct {
	corelisters.NodeLister
	nodes     []*v1.Node
	afterList func()
}

func (l *nodeList) List(labels.Selector) ([]*v1.Node, error) {
	listed := l.nodes
	if l.afterList != nil {
		l.afterList()
	}
	return listed, nil
}

func TestTheFleetIsBuiltAgainOnlyWhenANodeComesGoesOrMoves(t *testing.T) {
	t.Parallel()
	node := fixture.Nodes("a")[0]
	changed := func(change func(*v1.Node)) *v1.Node {
		after := node.DeepCopy()
		change(after)
		return after
	}
	heartbeat := changed(func(n *v1.Node) { n.Status.Conditions[0].LastHeartbeatTime = metav1.Now() })
	moved := changed(func(n *v1.Node) { n.Labels[v1.LabelTopologyZone] = "b" })
	tainted := changed(func(n *v1.Node) { n.Spec.Taints = []v1.Taint{{Key: "dedicated", Effect: v1.TaintEffectNoSchedule}} })

	for name, test := range map[string]struct {
		before, after *v1.Node
		want          bool
	}{
		"a new node":     {after: node, want: true},
		"a deleted node": {before: node, want: true},
		"a new label":    {before: node, after: moved, want: true},
		"a new taint":    {before: node, after: tainted, want: true},
		"a heartbeat":    {before: node, after: heartbeat},
	} {
		fleets := NewFleetCache(&nodeList{nodes: []*v1.Node{node}})
		first := fleets.Fleet()
		outdated := fleets.NodeChanged(test.before, test.after)
		second := fleets.Fleet()
		if rebuilt := second != first; outdated != test.want || rebuilt != test.want {
			t.Errorf("%s: outdated = %t and built again = %t, want %t", name, outdated, rebuilt, test.want)
		}
		if fleets.Fleet() != second {
			t.Errorf("%s: it is built once more without a change", name)
		}
	}
}

func TestANodeThatComesDuringABuildIsInTheNextFleet(t *testing.T) {
	t.Parallel()
	nodes := fixture.Nodes("a", "b")
	list := &nodeList{nodes: nodes[:1]}
	fleets := NewFleetCache(list)
	list.afterList = func() {
		list.afterList = nil
		list.nodes = nodes
		fleets.NodeChanged(nil, nodes[1])
	}
	fleets.Fleet()
	if got := fleets.Fleet().Len(); got != 2 {
		t.Errorf("the next fleet has %d nodes, want 2", got)
	}
}
