package refusal

import (
	"fmt"
	"strings"
)

// DataNodeGone is a member whose volume is on a node that no longer exists.
type DataNodeGone struct {
	Claim string
	Node  string
}

// Reason implements Refusal.
func (DataNodeGone) Reason() Reason { return ReasonDataNodeGone }

// Words implements Refusal.
func (r DataNodeGone) Words() Words {
	return fact(fmt.Sprintf("claim %s has its volume on node %s, which no longer exists", r.Claim, r.Node))
}

// DataUnreachable is a member whose volumes no one node can reach together.
type DataUnreachable struct {
	Claim string
	// Labels, if known, are those that its volume asks for, and that no node has.
	Labels []Label
}

// Reason implements Refusal.
func (DataUnreachable) Reason() Reason { return ReasonDataUnreachable }

// Words implements Refusal.
func (r DataUnreachable) Words() Words {
	if len(r.Labels) > 0 {
		return fact("no node has " + theLabels(r.Labels) + ", which the volume of claim " + r.Claim + " asks for")
	}
	return fact("the volume of claim " + r.Claim + " is out of the pod's reach")
}

// DataNodeRefuses is a member whose volume is on one node, which a filter refuses.
type DataNodeRefuses struct {
	Claim string
	Node  string
	By    Filter
	// Unbound is true if the node is only selected, and the volume still to be made.
	Unbound bool
}

// Reason implements Refusal.
func (DataNodeRefuses) Reason() Reason { return ReasonKeptFromData }

// Words implements Refusal.
func (r DataNodeRefuses) Words() Words {
	where := fmt.Sprintf("claim %s has its volume on node %s", r.Claim, r.Node)
	if r.Unbound {
		where = fmt.Sprintf("claim %s is to get its volume on node %s", r.Claim, r.Node)
	}
	switch r.By.Rule {
	case RuleCordon:
		return fact(where + ", which is cordoned")
	case RuleNotReady:
		return fact(where + ", which is not ready")
	case RuleResources:
		return fact(where + ", which lacks room (" + r.By.Message + ")")
	default:
		return fact(where + ", which refuses the pod")
	}
}

// DataNodesRefuse is a member whose volume several nodes reach, none of which can take it.
type DataNodesRefuse struct {
	Claim string
	Nodes int
}

// Reason implements Refusal.
func (DataNodesRefuse) Reason() Reason { return ReasonKeptFromData }

// Words implements Refusal.
func (r DataNodesRefuse) Words() Words {
	return fact(fmt.Sprintf("claim %s has its volume where %d nodes can reach it, and none can take the pod", r.Claim, r.Nodes))
}

// StuckOnDeadNode is a pod that must go before its member can run again, and whose kubelet cannot confirm that it has.
type StuckOnDeadNode struct {
	Node string
}

// Reason implements Refusal.
func (StuckOnDeadNode) Reason() Reason { return ReasonKeptFromData }

// Words implements Refusal.
func (r StuckOnDeadNode) Words() Words {
	return fact("node " + r.Node + " is not ready, so the pod, once deleted, stays Terminating there, and keeps its name and its volumes")
}

// NoNodeAtData is a pod that has a volume and no room beside it, where nothing more is known.
type NoNodeAtData struct {
	Claim string
}

// Reason implements Refusal.
func (NoNodeAtData) Reason() Reason { return ReasonKeptFromData }

// Words implements Refusal.
func (r NoNodeAtData) Words() Words {
	return fact("no node that reaches the volume of claim " + r.Claim + " can take it")
}

// OwnRules is a member that its own spread or anti-affinity keeps from its data. It is worded for an event of its own.
type OwnRules struct {
	Claim string
	// Fields name the rules, such as "topologySpreadConstraints".
	Fields []string
}

// Reason implements Refusal.
func (OwnRules) Reason() Reason { return ReasonKeptFromData }

// Words implements Refusal.
func (r OwnRules) Words() Words {
	return factAndFix(
		fmt.Sprintf("The pod's own %s keeps it from the volume of claim %s. Berth counts members by their volumes and "+
			"needs no such rule", strings.Join(r.Fields, " and "), r.Claim),
		"remove it, or make it a preference")
}
