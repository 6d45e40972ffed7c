// Package evictions owns what Berth knows of preemptions under way, and the rule that keeps them from taking a
// replicated group below its quorum.
//
// It remembers two things that the API does not show in time, or at all: which pods have been chosen as victims, and how
// often a pod has preempted without getting to run. One lock guards both.
//
// A [Guard] applies the rule for one scheduling cycle. Upstream evicts the victims; this package only says who may go.
package evictions
