package verdict

import (
	"math/bits"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

const noNode = -1

// member says how a member is.
func (j *Judge) member(m *group.Member) Member {
	member := Member{State: Unplaced, Node: m.Node, Primary: m.Pod != nil && isPrimary(m.Pod), node: noNode}
	if !group.Unnamed(m.Name) {
		member.Name = m.Name
	}
	node, placed := j.Fleet.Index(m.Node)
	switch {
	case m.Lost && (!j.blind() || m.Pin.Gone == ""): // Without the nodes, any volume's seems to be gone.
		member.State = Lost
	case !placed:
	case m.Bootstrapping:
		member.State, member.node = Bootstrapping, node
	case m.Serving() && topology.Ready(j.Cluster.Node(m.Node)):
		member.State, member.node = Ready, node
	default:
		member.State, member.node = NotReady, node
	}
	return member
}

// open reports whether a node is ready and schedulable.
func (j *Judge) open(index int) bool {
	node := j.Cluster.Node(j.Fleet.Node(index).Name)
	return topology.InService(node)
}

// standing is a member as the survival rule needs it.
func (j *Judge) standing(tree *topology.Tree, m *group.Member, member Member, eligible *topology.NodeSet) survival.Standing {
	// Moving a primary costs a switchover, and moving a member of two groups may hurt the other.
	s := survival.Standing{Nodes: eligible, Open: j.open, Weight: 4 * bits.OnesCount8(uint8(m.Groups))}
	if member.Primary {
		s.Weight += 2
	}
	if member.State == Ready {
		s.Weight++
	}
	if m.Bootstrapping {
		s.Weight-- // It has no copy to lose.
	}
	if member.node != noNode {
		s.Home, s.Up = tree.Leaf(member.node), !m.Bootstrapping
	} else if member.State != Lost {
		s.Home = tree.Reach(m.Pin.Nodes).Anchor
	}
	return s
}

// eligible returns, for each model, the nodes that it could use if it were made again, with new volumes.
func (j *Judge) eligible(models []group.Model) []*topology.NodeSet {
	nodes := make([]*topology.NodeSet, len(models))
	if j.blind() {
		return nodes
	}
	eligibility := problem.NewEligibility(j.Fleet, j.Cluster)
	for i, model := range models {
		eligibility.DefaultClasses(model)
		anew := group.Model{Pod: model.Pod}
		for _, claim := range model.Claims {
			if class := j.Cluster.Class(volume.GetPersistentVolumeClaimClass(claim)); class != nil && len(class.AllowedTopologies) > 0 {
				anew.Claims = append(anew.Claims, &v1.PersistentVolumeClaim{Spec: v1.PersistentVolumeClaimSpec{StorageClassName: &class.Name}})
			}
		}
		nodes[i] = eligibility.Of(anew)
	}
	return nodes
}

// models is [group.Database.Models], with a plain pod for a member of which only claims are left.
func models(db *group.Database) []group.Model {
	models := db.Models(db.Members)
	for i := range models {
		if model := &models[i]; model.Pod == nil {
			model.Pod = &v1.Pod{}
			if len(model.Claims) > 0 {
				model.Pod.Labels = model.Claims[0].Labels
			}
		}
	}
	return models
}

// Selects reports whether a selector matches a member of a database. A member without a pod is matched by the labels of
// its template, or else of its claim. A nil or empty selector matches every database.
func Selects(selector labels.Selector, db *group.Database) bool {
	if selector == nil || selector.Empty() {
		return true
	}
	return slices.ContainsFunc(models(db), func(model group.Model) bool { return selector.Matches(labels.Set(model.Pod.Labels)) })
}

// roleLabels are those with which CloudNativePG, Zalando and Crunchy mark a primary. Placement has no use for them,
// since they come only once a pod runs.
var roleLabels = []string{"cnpg.io/instanceRole", "spilo-role", "postgres-operator.crunchydata.com/role"}

func isPrimary(pod *v1.Pod) bool {
	return slices.ContainsFunc(roleLabels, func(key string) bool { return pod.Labels[key] == "primary" || pod.Labels[key] == "master" })
}
