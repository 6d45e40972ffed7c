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

// The effects. Doubtful is for a group that seems to keep its quorum, but of which something is not known.
const (
	Down        Effect = "Down"
	AlreadyDown Effect = "AlreadyDown"
	Doubtful    Effect = "Unknown"
	Degraded    Effect = "Degraded"
	Unaffected  Effect = "Unaffected"
)

// Effects returns them all, worst first.
func Effects() []Effect { return []Effect{Down, AlreadyDown, Doubtful, Degraded, Unaffected} }

// AfterLoss is a group after a loss.
type AfterLoss struct {
	Effect Effect `json:"effect"`
	Ready  int    `json:"ready"`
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
	left, unlabelled := g.Ready, 0
	for _, m := range g.Members {
		if m.State != Ready {
			continue
		}
		if lost.Has(m.node) {
			left--
		} else if slices.ContainsFunc(loss.Labels, func(label Label) bool {
			level := slices.Index(g.tree.Levels, label.Key)
			return level >= 0 && g.tree.Leaf(m.node).At(level).Unknown && j.Fleet.Node(m.node).Labels[label.Key] == ""
		}) {
			unlabelled++
		}
	}
	effect := g.effect(left, g.NeededAfterLoss)
	if j.Cluster.Lacks(resourcePods, g.Namespace) || g.doubtful(left, unlabelled, g.NeededAfterLoss) {
		effect = Doubtful
	}
	return &AfterLoss{Effect: effect, Ready: left}
}

// nothing is the loss of no node.
func nothing(int) bool { return false }

// neededWithout returns how many members a group needs once some nodes are lost, which depends on whether it must fail over.
func (g *Group) neededWithout(lost func(node int) bool) int {
	if g.NeededWithPrimary == g.Needed {
		return g.Needed
	}
	keepsPrimary := slices.ContainsFunc(g.Members, func(m Member) bool { return m.Primary && m.State == Ready && !lost(m.node) })
	if keepsPrimary {
		return g.NeededWithPrimary
	}
	return g.Needed
}

// doubtful reports whether a group only seems to be left with enough members. Those that are unlabelled may be lost too,
// and the primary among them.
func (g *Group) doubtful(left, unlabelled, needed int) bool {
	return left >= needed && (g.partial || unlabelled > 0 && left-unlabelled < g.Needed)
}

// effect says what it means for a group to be left with so many ready members, when it needs so many.
func (g *Group) effect(left, needed int) Effect {
	switch {
	case g.Ready < g.neededWithout(nothing):
		return AlreadyDown
	case left < needed:
		return Down
	case left < g.Ready:
		return Degraded
	}
	return Unaffected
}
