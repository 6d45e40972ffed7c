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
	return factAndFix(
		fmt.Sprintf("claim %s has its volume on node %s, which no longer exists", r.Claim, r.Node),
		"bring the node back, or if the data is lost, delete the pod and all its claims, and the member is placed anew")
}

// DataUnreachable is a member whose volumes no one node can reach together.
type DataUnreachable struct {
	Claim string
}

// Reason implements Refusal.
func (DataUnreachable) Reason() Reason { return ReasonDataUnreachable }

// Words implements Refusal.
func (r DataUnreachable) Words() Words {
	return factAndFix(
		"no node can reach the volume of claim "+r.Claim+" together with the pod's other volumes",
		"add a node where they are, or if they are in different places, delete the claims and the pod")
}

// DataNodeRefuses is a member whose volume is on one node, which a filter refuses.
type DataNodeRefuses struct {
	Claim string
	Node  string
	By    Filter
}

// Reason implements Refusal.
func (DataNodeRefuses) Reason() Reason { return ReasonKeptFromData }

// Words implements Refusal.
func (r DataNodeRefuses) Words() Words {
	where := fmt.Sprintf("claim %s has its volume on node %s", r.Claim, r.Node)
	switch r.By.Rule {
	case RuleCordon:
		return factAndFix(where+", which is cordoned", "the pod returns after kubectl uncordon "+r.Node)
	case RuleNotReady:
		return factAndFix(where+", which is not ready", "repair it, or if the data is lost, delete the pod and all its claims")
	case RuleResources:
		return factAndFix(
			where+", which is full ("+r.By.Message+")",
			"move other pods off it, or give the database a higher PriorityClass")
	default:
		return factAndFix(where+", which refuses the pod ("+r.By.Message+")", "lift that, since the volume cannot move")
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
	return factAndFix(
		fmt.Sprintf("claim %s has its volume where %d nodes can reach it, and none can take the pod", r.Claim, r.Nodes),
		"make room on one, or add a node there")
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
