package audit

import (
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// NewJudge returns a judge of the databases in a snapshot.
func NewJudge(cluster *snapshot.Snapshot, options Options) (*verdict.Judge, error) {
	index, err := cluster.Index(options.Recognisers)
	if err != nil {
		return nil, err
	}
	defaultPolicy := options.DefaultPolicy
	if defaultPolicy == nil {
		defaultPolicy = func(string) berth.Placement { return berth.Placement{} }
	}
	fleet, strayNode := fleetOf(cluster, options.PassingTaints)
	judge := &verdict.Judge{
		Cluster: frozen{
			Snapshot:     cluster,
			fleet:        fleet,
			policies:     cluster.CompiledPolicies(),
			defaultClass: cluster.DefaultClass(),
		},
		Index:         index,
		Fleet:         fleet,
		DefaultPolicy: defaultPolicy,
		Now:           time.Now(),
		StrayNode:     strayNode,
	}
	if traces, whole := cluster.Traces(); whole {
		judge.Unserved = func(class *storagev1.StorageClass) *topology.NodeSet {
			return traces.Unserved(fleet, class, judge.Now)
		}
	}
	return judge, nil
}

// fleetOf returns the nodes to judge by. Pods may be on nodes that the snapshot does not have, for three reasons:
//
//   - The nodes could not be read. The fleet is then made of the names that the pods give, so that members which share
//     a node are still found.
//   - The snapshot is a file, which may hold only some of the nodes. The first such node is returned as stray.
//   - The snapshot is of a cluster, and the nodes are really gone.
func fleetOf(cluster *snapshot.Snapshot, passingTaints []string) (fleet *topology.Fleet, stray string) {
	fleet = topology.NewFleet(cluster.Nodes, passingTaints...)
	unseen := unseenNodes(cluster.Pods, fleet)
	fromFile := cluster.Server == nil
	switch {
	case cluster.Lacks(snapshot.Nodes, ""):
		return topology.NewFleet(bareNodes(unseen)), ""
	case fromFile && len(unseen) > 0:
		return fleet, unseen[0]
	default:
		return fleet, ""
	}
}

// unseenNodes returns, in order, the names of the nodes that pods are on and that a fleet lacks.
func unseenNodes(pods []*v1.Pod, fleet *topology.Fleet) []string {
	unseen := sets.New[string]()
	for _, pod := range pods {
		_, seen := fleet.Index(pod.Spec.NodeName)
		if !seen && pod.Spec.NodeName != "" {
			unseen.Insert(pod.Spec.NodeName)
		}
	}
	return sets.List(unseen)
}

// bareNodes makes nodes of which only the names are known.
func bareNodes(names []string) []*v1.Node {
	var nodes []*v1.Node
	for _, name := range names {
		meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelHostname: name}}
		nodes = append(nodes, &v1.Node{ObjectMeta: meta})
	}
	return nodes
}

// frozen is a snapshot as a [verdict.Cluster]. It spares each member the search for its policies and the default class.
type frozen struct {
	*snapshot.Snapshot
	fleet        *topology.Fleet
	policies     map[string][]*policy.Policy
	defaultClass *storagev1.StorageClass
}

var _ verdict.Cluster = frozen{}

func (f frozen) DefaultClass() *storagev1.StorageClass { return f.defaultClass }

func (f frozen) Policies(namespace string) []*policy.Policy { return f.policies[namespace] }

func (f frozen) Node(name string) *v1.Node {
	if node, ok := f.fleet.Index(name); ok {
		return f.fleet.Node(node)
	}
	return nil
}
