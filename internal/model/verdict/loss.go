package verdict

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/text"
)

// Loss is what goes down at the same time: the nodes that have any of the labels, and the named ones.
type Loss struct {
	Labels []Label
	Nodes  []string
}

// Label is a label of nodes.
type Label struct{ Key, Value string }

// Effect is what a loss does to a group.
type Effect string

// The effects.
const (
	// Down is for a group that would lose its quorum, and AlreadyDown for one that has none now.
	Down        Effect = "Down"
	AlreadyDown Effect = "AlreadyDown"
	// Doubtful is for a group that seems to keep its quorum, but of which something is not known.
	Doubtful Effect = "Unknown"
	// Degraded is for a group that would lose ready members and keep its quorum, and Unaffected for one that would lose none.
	Degraded   Effect = "Degraded"
	Unaffected Effect = "Unaffected"
)

// Effects returns them all, worst first.
func Effects() []Effect { return []Effect{Down, AlreadyDown, Doubtful, Degraded, Unaffected} }

// AfterLoss is a group after a loss.
type AfterLoss struct {
	Effect Effect `json:"effect"`
	// Ready is how many ready members are left.
	Ready int `json:"ready"`
}

// NoNodeError says that a part of a [Loss] takes no node. That is refused, since a slip in a name must not pass for good news.
type NoNodeError struct {
	// Label is the label that no node has. If it is nil, Node is the name that no node has.
	Label *Label
	Node  string
	// Values are those that nodes do have under the label's key, in order.
	Values []string
}

func (e *NoNodeError) Error() string {
	switch {
	case e.Label == nil:
		return fmt.Sprintf("there is no node %q", e.Node)
	case len(e.Values) == 0:
		return fmt.Sprintf("no node has the label %q; give the whole key, such as %s", e.Label.Key, v1.LabelTopologyZone)
	default:
		return fmt.Sprintf("no node has %s=%s; its values are %s", e.Label.Key, e.Label.Value, text.List(e.Values, "and"))
	}
}

// Lose works out what a loss does to each of the groups, and sets their AfterLoss and NeededAfterLoss. It returns how many
// nodes the loss takes. The empty loss takes none, and sets nothing. The only error is a [NoNodeError].
func (j *Judge) Lose(loss Loss, groups []*Group) (int, error) {
	lost, err := loss.nodesOf(j.Fleet)
	if err != nil || lost.Len() == 0 {
		return 0, err
	}
	for _, g := range groups {
		g.NeededAfterLoss = g.neededWithout(lost.Has)
		g.AfterLoss = j.afterLoss(g, loss, lost)
	}
	return lost.Len(), nil
}

// nodesOf returns the nodes of a fleet that the loss takes.
func (l Loss) nodesOf(fleet *topology.Fleet) (*topology.NodeSet, error) {
	var lost []int
	for _, name := range l.Nodes {
		node, ok := fleet.Index(name)
		if !ok {
			return nil, &NoNodeError{Node: name}
		}
		lost = append(lost, node)
	}
	for _, label := range l.Labels {
		nodes, err := label.nodesOf(fleet)
		if err != nil {
			return nil, err
		}
		lost = append(lost, nodes...)
	}
	return topology.SetOf(lost...), nil
}

// nodesOf returns the nodes of a fleet that have the label.
func (l Label) nodesOf(fleet *topology.Fleet) ([]int, error) {
	var nodes []int
	values := sets.New[string]()
	for node := range fleet.Len() {
		value, ok := fleet.Node(node).Labels[l.Key]
		if !ok {
			continue
		}
		values.Insert(value)
		if value == l.Value {
			nodes = append(nodes, node)
		}
	}
	if len(nodes) == 0 {
		return nil, &NoNodeError{Label: &l, Values: sets.List(values)}
	}
	return nodes, nil
}

func (j *Judge) afterLoss(g *Group, loss Loss, lost *topology.NodeSet) *AfterLoss {
	isLeft := func(member Member) bool { return member.isReady() && !lost.Has(member.node) }
	rest := remainder{
		ready:      g.copiesWhere(isLeft),
		unlabelled: g.copiesHit(isLeft, func(member Member) bool { return j.mayHaveAny(g.tree, member.node, loss.Labels) }),
		needed:     g.NeededAfterLoss,
	}
	if j.Cluster.Lacks(resourcePods, g.Namespace) {
		// No member seems to be ready, which proves nothing.
		return &AfterLoss{Effect: Doubtful, Ready: rest.ready}
	}
	return &AfterLoss{Effect: g.effect(rest), Ready: rest.ready}
}

// mayHaveAny reports whether a node may be in one of the domains that the labels name, since it does not say where it is.
func (j *Judge) mayHaveAny(tree *topology.Tree, node int, labels []Label) bool {
	return slices.ContainsFunc(labels, func(label Label) bool {
		level := slices.Index(tree.Levels, label.Key)
		return level >= 0 && j.lacksLabel(tree, node, level)
	})
}

// lacksLabel reports whether a node's domain at a level is unknown because it lacks that level's own label.
func (j *Judge) lacksLabel(tree *topology.Tree, node, level int) bool {
	return tree.Leaf(node).At(level).Unknown && j.Fleet.Node(node).Labels[tree.Levels[level]] == ""
}

// remainder is what a loss leaves of a group.
type remainder struct {
	// ready counts the ready members that seem to be left.
	ready int
	// unlabelled counts those of them that may be lost after all, since their nodes lack a label.
	unlabelled int
	// needed is how many members the group needs after the loss.
	needed int
}

// effect says what a remainder means for a group.
func (g *Group) effect(rest remainder) Effect {
	switch {
	case g.Stopped:
		return Unaffected
	case g.onlySeemsToServe(rest):
		return Doubtful
	case g.isDown():
		return AlreadyDown
	case rest.ready < rest.needed:
		return Down
	case rest.ready < g.Ready:
		return Degraded
	default:
		return Unaffected
	}
}

// onlySeemsToServe reports whether a group is left with enough members, but by a count that cannot be trusted.
func (g *Group) onlySeemsToServe(rest remainder) bool {
	if rest.ready < rest.needed {
		return false
	}
	// The primary may be among the unlabelled members, so those that are sure to be left must be enough for a failover.
	dependsOnUnlabelled := rest.unlabelled > 0 && rest.ready-rest.unlabelled < g.Needed
	return g.partial || dependsOnUnlabelled
}

// isDown reports whether a group has too few ready members as it stands.
func (g *Group) isDown() bool {
	noLoss := func(int) bool { return false }
	return g.Ready < g.neededWithout(noLoss)
}

// neededWithout returns how many members a group needs once some nodes are lost, which depends on whether it must fail over.
func (g *Group) neededWithout(lost func(node int) bool) int {
	if g.NeededWithPrimary == g.Needed {
		return g.Needed
	}
	keepsPrimary := slices.ContainsFunc(g.Members, func(member Member) bool {
		return member.Primary && member.State == Ready && !lost(member.node)
	})
	if keepsPrimary {
		return g.NeededWithPrimary
	}
	return g.Needed
}
