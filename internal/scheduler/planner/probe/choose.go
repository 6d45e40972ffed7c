package probe

import (
	"context"
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

const (
	// smallCluster is the number of eligible nodes up to which every one is scored, as the stock scheduler does.
	smallCluster = 100
	// sample is how many feasible nodes are scored in a larger cluster.
	sample = 8
)

// Query says which nodes to look at, and how.
type Query struct {
	Ranking *survival.Ranking
	Tree    *topology.Tree
	// Relatives is zero if the database has none.
	Relatives Relatives
	// First is true for the first member of a database, which is kept away from other first members.
	First bool
	// Members is how many the database has.
	Members int
	// Evict adds, after all free nodes, those that preemption could clear.
	Evict bool
	// Tally, if set, counts the nodes that do not fit.
	Tally refusal.Tally
}

// Relatives is the crowding of a tree by the databases that may hold copies of the same data. The close ones count first.
type Relatives struct{ Close, All topology.Crowding }

// Large reports whether the member has too many eligible nodes to look closely at them all.
func (q Query) Large() bool { return q.Ranking.Nodes().Len() > smallCluster }

// Best returns the first of Choices.
func (b *Probe) Best(ctx context.Context, q Query) (node int, found bool) {
	for choice := range b.Choices(ctx, q) {
		return choice.Node, true
	}
	return 0, false
}

// Choices yields the allowed nodes that fit, best first: by the survival rule, then away from relatives, then near the pod's
// data, then by its own preferences, then with the best-fitting pre-made volumes, then packed if that is asked for (aims.go),
// then away from other first members, then by the profile's other scores.
// It looks at no more nodes than the caller needs.
func (b *Probe) Choices(ctx context.Context, q Query) iter.Seq[Choice] {
	return func(yield func(Choice) bool) {
		// full are the nodes that preemption might clear.
		var full []entry
		noteFull := func(e entry) { full = append(full, e) }

		for batch := range b.feasible(ctx, q, noteFull) {
			for _, e := range b.score(ctx, b.askExtenders(batch)) {
				if !yield(Choice{Node: int(e.node)}) {
					return
				}
			}
		}
		if !q.Evict {
			return
		}
		for batch := range slices.Chunk(full, smallCluster) {
			for _, choice := range b.clearable(ctx, batch) {
				if !yield(choice) {
					return
				}
			}
		}
	}
}

// feasible yields the nodes that pass the filters, in batches to be scored together. A batch never mixes ranks, so no
// score can outweigh the survival rule. noteFull is told of each node that is refused for what a preemption could mend.
func (b *Probe) feasible(ctx context.Context, q Query, noteFull func(entry)) iter.Seq[[]entry] {
	return func(yield func([]entry) bool) {
		size := b.batchSize(q)
		var batch []entry
		for e := range b.ordered(ctx, q) {
			isComplete := len(batch) == size || (len(batch) > 0 && !e.asSafeAs(&batch[0]))
			if isComplete {
				if !yield(batch) {
					return
				}
				batch = nil
			}

			status := b.Filter(ctx, int(e.node))
			if status.IsSuccess() {
				batch = append(batch, e)
				continue
			}
			for _, summary := range status.Reasons() {
				q.Tally.Add(summary, 1)
			}
			if status.Code() == fwk.Unschedulable {
				noteFull(e)
			}
		}
		yield(batch)
	}
}

func (b *Probe) batchSize(q Query) int {
	// The cheap order cannot foresee a soft spread, so that gets about the stock scheduler's sample.
	if !q.Large() || slices.ContainsFunc(b.pod.Spec.TopologySpreadConstraints, isSoft) {
		return max(smallCluster, q.Ranking.Nodes().Len()/10)
	}
	return sample
}

func isSoft(spread v1.TopologySpreadConstraint) bool {
	return spread.WhenUnsatisfiable == v1.ScheduleAnyway
}

// askExtenders keeps the nodes that the scheduler's extenders accept. They are asked only about the pod being scheduled,
// since a sibling's may not exist.
func (b *Probe) askExtenders(batch []entry) []entry {
	p := b.prober
	if b.pod != p.candidate.Pod {
		return batch
	}
	for _, extender := range p.handle.Extenders() {
		if len(batch) == 0 || !extender.IsInterested(b.pod) {
			continue
		}
		accepted, _, _, err := extender.Filter(b.pod, p.infosOf(batch))
		if err != nil && extender.IsIgnorable() {
			continue
		}
		p.noteError(fwk.AsStatus(err))
		p.contention.anywhere = true
		batch = slices.DeleteFunc(batch, func(e entry) bool {
			name := p.fleet.Node(int(e.node)).Name
			return !slices.ContainsFunc(accepted, func(info fwk.NodeInfo) bool { return info.Node().Name == name })
		})
	}
	return batch
}

func (p *Prober) infosOf(batch []entry) []fwk.NodeInfo {
	infos := make([]fwk.NodeInfo, len(batch))
	for i, e := range batch {
		infos[i] = p.info(int(e.node))
	}
	return infos
}
