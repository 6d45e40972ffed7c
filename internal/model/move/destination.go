package move

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/model/policy"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Destination is the nodes that a move lets its member go to. The survival rule then chooses among them.
type Destination struct {
	to labels.Selector
	// left is the node that the member must not return to, or "".
	left string
}

// DestinationOf reads spec.to, status.from and status.lost.
func DestinationOf(m *berth.MemberMove) (Destination, error) {
	to, err := policy.AsSelector(m.Spec.To)
	if err != nil {
		return Destination{}, fmt.Errorf("spec.to of MemberMove %s: %w", m.Name, err)
	}
	if m.Status.Lost {
		return Destination{to: to}, nil
	}
	return Destination{to: to, left: m.Status.From}, nil
}

// Has reports whether the member may go to a node. It may not go to one that is itself to be left.
func (d Destination) Has(node *v1.Node) bool {
	return node.Name != d.left && !IsToBeLeft(node) && d.to.Matches(labels.Set(node.Labels))
}

// IsToBeLeft reports whether a node is labelled for its members to leave.
func IsToBeLeft(node *v1.Node) bool { return node.Labels[berth.LabelEvacuate] == "true" }

// SelectorOf returns the spec.to for some labels, or nil if there are none.
func SelectorOf(nodeLabels map[string]string) *berth.Selector {
	if len(nodeLabels) == 0 {
		return nil
	}
	selector := &berth.Selector{MatchLabels: map[string]berth.LabelValue{}}
	for key, value := range nodeLabels {
		selector.MatchLabels[key] = berth.LabelValue(value)
	}
	return selector
}
