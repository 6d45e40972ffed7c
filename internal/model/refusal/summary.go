package refusal

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// A summary is what a filter says of one node. It names no node, domain or amount, so that the scheduler can count the
// nodes that are alike: "3 node(s) did not have enough free storage".
const (
	SummaryNoDisk           = "node(s) did not have enough free storage"
	SummaryOutOfReach       = "node(s) were out of reach of the member's volumes or storage classes"
	SummaryNotPlanned       = "node(s) were not the member's planned place"
	SummaryUnavailable      = "node(s) were not available to the pod"
	SummaryOutOfPreemptions = "out of preemptions"
)

// SummaryOfSeat is for a node on which a pod would fit only by taking a resource from a seat.
func SummaryOfSeat(resource v1.ResourceName) string {
	return fmt.Sprintf("node(s) kept their %s as a seat for a database member that is planned or restarting", resource)
}

// SummaryOfLack is for a node that lacks a resource, in the words of upstream's NodeResourcesFit.
func SummaryOfLack(resource v1.ResourceName) string {
	return "Insufficient " + string(resource)
}

// Tally counts nodes by their summaries. A nil Tally counts nothing.
type Tally map[string]int

// Add counts so many more nodes.
func (t Tally) Add(summary string, nodes int) {
	if t != nil && nodes > 0 {
		t[summary] += nodes
	}
}

// String gives "2 Insufficient cpu, 1 node(s) ...".
func (t Tally) String() string {
	var parts []string
	for _, summary := range slices.Sorted(maps.Keys(t)) {
		parts = append(parts, fmt.Sprintf("%d %s", t[summary], summary))
	}
	return strings.Join(parts, ", ")
}
