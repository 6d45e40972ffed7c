package verdict

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/source/snapshot"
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

// lostNodes refuses a loss that takes no node, since a slip in a name must not pass for good news.
func (a *auditor) lostNodes() (*topology.NodeSet, error) {
	var lost []int
	for _, name := range a.Loss.Nodes {
		node, ok := a.Fleet.Index(name)
		if !ok && a.blind {
			return nil, fmt.Errorf("no pod that could be read is on node %q, and nodes are missing: %s", name, a.snapshot.Missing[snapshot.Nodes])
		} else if !ok {
			return nil, fmt.Errorf("there is no node %q", name)
		}
		lost = append(lost, node)
	}
	for _, label := range a.Loss.Labels {
		before, values := len(lost), sets.New[string]()
		for node := range a.Fleet.Len() {
			if value, ok := a.Fleet.Node(node).Labels[label.Key]; ok && value == label.Value {
				lost = append(lost, node)
			} else if ok {
				values.Insert(value)
			}
		}
		switch {
		case len(lost) > before:
		case a.blind:
			return nil, fmt.Errorf("cannot tell which nodes have %s=%s, since nodes are missing: %s; try --lose-node",
				label.Key, label.Value, a.snapshot.Missing[snapshot.Nodes])
		case values.Len() == 0:
			return nil, fmt.Errorf("no node has the label %q; give the whole key, such as %s", label.Key, v1.LabelTopologyZone)
		default:
			return nil, fmt.Errorf("no node has %s=%s; its values are %s", label.Key, label.Value, text.List(sets.List(values), "and"))
		}
	}
	return topology.SetOf(lost...), nil
}

func (a *auditor) afterLoss(g *Group, lost *topology.NodeSet) *AfterLoss {
	left, unlabelled := g.Ready, 0
	for _, m := range g.Members {
		if m.State != Ready {
			continue
		}
		if lost.Has(m.node) {
			left--
		} else if slices.ContainsFunc(a.Loss.Labels, func(label Label) bool {
			level := slices.Index(g.tree.Levels, label.Key)
			return level >= 0 && g.tree.Leaf(m.node).At(level).Unknown && a.Fleet.Node(m.node).Labels[label.Key] == ""
		}) {
			unlabelled++
		}
	}
	effect := g.effect(left, g.NeededAfterLoss)
	if a.snapshot.Lacks(snapshot.Pods, g.Namespace) || g.doubtful(left, unlabelled, g.NeededAfterLoss) {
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
