package probe

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

const (
	// smallCluster is the number of eligible nodes up to which every one is scored, as the stock scheduler does.
	smallCluster = 100
	// sample is how many feasible nodes are scored in a larger cluster.
	sample = 8
)

// preferences are the plugins that score what the pod itself asks for.
var preferences = []string{names.NodeAffinity, names.TaintToleration, names.InterPodAffinity, names.PodTopologySpread}

// Query says which nodes to look at, and how.
type Query struct {
	Ranking *survival.Ranking
	Tree    *topology.Tree
	// First is true for the first member of a database, which is kept away from other first members.
	First bool
	// Evict adds, after all free nodes, those that preemption could clear.
	Evict bool
	// Refusals, if set, counts the reasons of the nodes that do not fit.
	Refusals Refusals
}

// Refusals counts nodes by why they did not fit.
type Refusals map[string]int

func (r Refusals) add(reason string, nodes int) {
	if r != nil && nodes > 0 {
		r[reason] += nodes
	}
}

func (r Refusals) String() string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(r)) {
		parts = append(parts, fmt.Sprint(r[reason], " ", reason))
	}
	return strings.Join(parts, ", ")
}

// Choices yields the allowed nodes that fit, best first: by the survival rule, then by the pod's own preferences, then
// away from other first members, then by the profile's other scores. It looks at no more nodes than the caller needs.
func (b *Probe) Choices(ctx context.Context, q Query) iter.Seq[Choice] {
	return func(yield func(Choice) bool) {
		var batch, full []entry
		flush := func() bool {
			scored := b.score(ctx, b.extend(batch))
			batch = nil
			return !slices.ContainsFunc(scored, func(e entry) bool { return !yield(Choice{Node: int(e.node)}) })
		}
		size := b.batchSize(q)
		for e := range b.ordered(q) {
			if len(batch) > 0 && (len(batch) == size || e.rank != batch[0].rank) && !flush() {
				return
			}
			status := b.Filter(ctx, int(e.node))
			if status.IsSuccess() {
				batch = append(batch, e)
				continue
			}
			for _, reason := range status.Reasons() {
				q.Refusals.add(reason, 1)
			}
			if q.Evict && status.Code() == fwk.Unschedulable {
				full = append(full, e)
			}
		}
		if !flush() {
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

// Large reports whether the member has too many eligible nodes to look closely at them all.
func (q Query) Large() bool { return q.Ranking.Nodes().Len() > smallCluster }

// Best returns the first of Choices, or -1.
func (b *Probe) Best(ctx context.Context, q Query) int {
	for choice := range b.Choices(ctx, q) {
		return choice.Node
	}
	return -1
}

func (b *Probe) batchSize(q Query) int {
	nodes, spec := q.Ranking.Nodes().Len(), &b.pod.Spec
	// The order of the entries cannot foresee preferences about other pods, so those get the stock scheduler's sample.
	if nodes <= smallCluster || spec.Affinity != nil && (spec.Affinity.PodAffinity != nil &&
		len(spec.Affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0 ||
		spec.Affinity.PodAntiAffinity != nil &&
			len(spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0) ||
		slices.ContainsFunc(spec.TopologySpreadConstraints, func(c v1.TopologySpreadConstraint) bool {
			return c.WhenUnsatisfiable == v1.ScheduleAnyway
		}) {
		return max(smallCluster, nodes/10)
	}
	return sample
}

// extend keeps the nodes that the scheduler's extenders accept. They are asked only about the pod being scheduled.
func (b *Probe) extend(batch []entry) []entry {
	p := b.prober
	for _, extender := range p.handle.Extenders() {
		if b.pod != p.candidate.Pod || len(batch) == 0 || !extender.IsInterested(b.pod) {
			continue
		}
		infos := make([]fwk.NodeInfo, len(batch))
		for i, e := range batch {
			infos[i] = p.info(int(e.node))
		}
		accepted, _, _, err := extender.Filter(b.pod, infos)
		if err != nil && extender.IsIgnorable() {
			continue
		}
		p.check(fwk.AsStatus(err))
		batch = slices.DeleteFunc(batch, func(e entry) bool {
			name := p.fleet.Node(int(e.node)).Name
			return !slices.ContainsFunc(accepted, func(info fwk.NodeInfo) bool { return info.Node().Name == name })
		})
	}
	return batch
}

// score sorts feasible nodes of one rank, best first.
func (b *Probe) score(ctx context.Context, batch []entry) []entry {
	if len(batch) < 2 {
		return batch
	}
	p := b.prober
	infos := make([]fwk.NodeInfo, len(batch))
	for i, e := range batch {
		infos[i] = p.info(int(e.node))
		if held := p.cluster.Held(b.candidate, infos[i]); held.AllowedPodNumber > 0 {
			infos[i] = infos[i].Snapshot()
			infos[i].AddPodInfo(&framework.PodInfo{Pod: held.AsPod()})
		}
	}
	pod := b.pod
	if len(pod.Spec.TopologySpreadConstraints) == 0 {
		// The survival rule replaces the default soft spread, which costs a pass over all nodes. PodTopologySpread leaves
		// that out for a pod with any constraint of its own, and does not score a hard one.
		withConstraint := *pod
		withConstraint.Spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{{WhenUnsatisfiable: v1.DoNotSchedule}}
		pod = &withConstraint
	}
	if !p.check(p.handle.RunPreScorePlugins(ctx, b.state, pod, infos)).IsSuccess() {
		return batch
	}
	scores, status := p.handle.RunScorePlugins(ctx, b.state, pod, infos)
	if !p.check(status).IsSuccess() {
		return batch
	}

	preference, total := map[int32]int64{}, map[int32]int64{}
	for i, e := range batch {
		total[e.node] = scores[i].TotalScore
		for _, score := range scores[i].Scores {
			if slices.Contains(preferences, score.Name) {
				preference[e.node] += score.Score
			}
		}
	}
	slices.SortStableFunc(batch, func(x, y entry) int {
		return cmp.Or(cmp.Compare(preference[y.node], preference[x.node]), cmp.Compare(x.firsts, y.firsts),
			cmp.Compare(total[y.node], total[x.node]))
	})
	return batch
}
