package verdict

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

// noNode takes the place of a node's index.
const noNode = -1

// What it costs to move a member, where there is a choice. The lightest moves.
const (
	// Moving a member of two groups may hurt the other.
	weightPerGroup = 4
	// Moving a primary costs a switchover.
	weightPrimary = 2
	// Moving a ready member takes away a copy that serves.
	weightReady = 1
	// A bootstrapping member has no copy to lose.
	weightBootstrapping = -1
)

// member says how a member is.
func (j *Judge) member(source *group.Member) Member {
	member := Member{
		State:   j.stateOf(source),
		Node:    source.Node,
		Primary: j.Index.RunsPrimary(source),
		source:  source,
		node:    noNode,
	}
	if !group.Unnamed(source.Name) {
		member.Name = source.Name
	}
	if member.State != Unplaced && member.State != Lost {
		member.volumesReach = j.reachOfVolumes(source)
		member.volumesFollow = member.volumesReach != nil && source.Pin.Node == ""
		member.node, _ = j.Fleet.Index(source.Node)
	}
	return member
}

// reachOfVolumes returns whether a member's volumes can follow it into a domain. It is nil for one that has none to take along.
func (j *Judge) reachOfVolumes(source *group.Member) func(*topology.Tree, *topology.Domain) bool {
	if !source.HasData() || source.Pin.Unseen != "" {
		return nil
	}
	return func(tree *topology.Tree, domain *topology.Domain) bool {
		return !source.Pin.Pinned() || tree.Reach(source.Pin.Nodes).Has(domain)
	}
}

func (j *Judge) stateOf(source *group.Member) State {
	// Without the nodes, that of any volume seems to be gone, which must not pass for a loss.
	onlySeemsLost := source.Pin.Gone != "" && j.blind()
	_, placed := j.Fleet.Index(source.Node)
	switch {
	case source.Lost && !onlySeemsLost:
		return Lost
	case !placed:
		return Unplaced
	case source.Bootstrapping:
		return Bootstrapping
	case source.Serving() && topology.Ready(j.Cluster.Node(source.Node)):
		return Ready
	default:
		return NotReady
	}
}

// standing is a member as the survival rule needs it.
func (j *Judge) standing(tree *topology.Tree, source *group.Member, member Member, eligible *topology.NodeSet) survival.Standing {
	standing := survival.Standing{Nodes: eligible, Open: j.inService, Weight: weightOf(source, member), Copy: member.Copy}
	switch member.State {
	case Lost:
		// It has no home, and its replacement may go anywhere.
	case Unplaced:
		// It counts for nothing now, but its volumes say where it will return.
		standing.Home = tree.Reach(source.Pin.Nodes).Anchor
	default:
		standing.Home = tree.Leaf(member.node)
		standing.Up = !source.Bootstrapping
	}
	return standing
}

func weightOf(source *group.Member, member Member) int {
	weight := weightPerGroup * source.Groups.Len()
	if member.Primary {
		weight += weightPrimary
	}
	if member.State == Ready {
		weight += weightReady
	}
	if source.Bootstrapping {
		weight += weightBootstrapping
	}
	return weight
}

// inService reports whether a node is ready and schedulable. It asks the cluster, which has the node's current status.
func (j *Judge) inService(index int) bool {
	node := j.Cluster.Node(j.Fleet.Node(index).Name)
	return topology.InService(node)
}

// eligible returns, for each model, the nodes that it could use if it were made again, with new volumes. If the nodes could
// not be read, each set is empty, so that no move is advised.
func (j *Judge) eligible(models []group.Model) []*topology.NodeSet {
	nodes := make([]*topology.NodeSet, len(models))
	if j.blind() {
		return nodes
	}
	eligibility := problem.NewEligibility(j.Fleet, j.Cluster)
	for i, model := range models {
		eligibility.DefaultClasses(model)
		nodes[i] = eligibility.Of(withNewVolumes(model))
	}
	return nodes
}

// withNewVolumes returns a model whose claims are not bound, and have only their classes.
func withNewVolumes(model group.Model) group.Model {
	anew := group.Model{Pod: model.Pod}
	for _, claim := range model.Claims {
		class := volume.GetPersistentVolumeClaimClass(claim)
		anew.Claims = append(anew.Claims, &v1.PersistentVolumeClaim{Spec: v1.PersistentVolumeClaimSpec{StorageClassName: &class}})
	}
	return anew
}

// modelsOf is [group.Database.Models], with a plain pod for a member of which only claims are left.
func modelsOf(db *group.Database) []group.Model {
	models := db.Models(db.Members)
	for i := range models {
		model := &models[i]
		if model.Pod != nil {
			continue
		}
		model.Pod = &v1.Pod{}
		if len(model.Claims) > 0 {
			model.Pod.Labels = model.Claims[0].Labels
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
	return slices.ContainsFunc(modelsOf(db), func(model group.Model) bool { return selector.Matches(labels.Set(model.Pod.Labels)) })
}
