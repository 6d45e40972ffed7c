package planner

import (
	"context"
	"fmt"
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/planner/probe"
	"berth.dev/berth/internal/scheduler/planner/search"
	"berth.dev/berth/internal/scheduler/state"
)

// world lets the search see the survival rule and the profile's filters. The search numbers members by their position
// in members, which holds indexes into the layout.
type world struct {
	ctx     context.Context //nolint:containedctx // It lives for one cycle, and the search knows no contexts.
	cycle   *Cycle
	members []int
	evict   bool

	// shapes numbers interchangeable members, by their index in the layout. Each shape has one probe.
	shapes map[int]int
	probes map[int]*probe.Probe

	offered      probe.Choice
	placed, kept []state.Assignment
	// obstacle describes the first member that found no node.
	obstacle *obstacle
}

var _ search.World = (*world)(nil)

type obstacle struct {
	member    *group.Member
	ranking   *survival.Ranking
	refusals  probe.Refusals
	shortfall *storage.Shortfall
}

func (c *Cycle) newWorld(ctx context.Context, members []int) *world {
	w := &world{ctx: ctx, cycle: c, members: members, shapes: map[int]int{}, probes: map[int]*probe.Probe{}}
	numbers, pods := map[string]int{}, map[*v1.Pod]string{}
	for _, i := range members {
		model := c.Problem.Models[i]
		if pods[model.Pod] == "" {
			pods[model.Pod] = fmt.Sprint(podShape(model.Pod), c.Cluster.BarredFromPreempting(model.Pod))
		}
		parts := []any{c.Problem.Members[i].Groups, pods[model.Pod]}
		for _, claim := range model.Claims {
			if storage.Unplaced(claim) {
				parts = append(parts, volume.GetPersistentVolumeClaimClass(claim), claim.Spec.Resources.Requests.Storage(),
					claim.Spec.Selector, claim.Spec.AccessModes)
			}
		}
		shape := fmt.Sprint(parts...)
		if _, ok := numbers[shape]; !ok {
			numbers[shape] = len(numbers)
		}
		w.shapes[i] = numbers[shape]
	}
	return w
}

// podShape is equal for pods that the filters treat alike.
func podShape(pod *v1.Pod) string {
	spec := &pod.Spec
	encoded, _ := json.Marshal([]any{ // API types always encode.
		spec.NodeSelector, spec.Affinity, spec.Tolerations, spec.TopologySpreadConstraints, spec.Priority,
		state.RequestsOf(pod), schedutil.GetHostPorts(pod),
	})
	return string(encoded)
}

func (w *world) probe(member int) *probe.Probe {
	c := w.cycle
	if member == c.Problem.Subject {
		return c.subject
	}
	shape, model := w.shapes[member], c.Problem.Models[member]
	if w.probes[shape] == nil {
		w.probes[shape] = c.Prober.Sibling(w.ctx, model)
	}
	w.probes[shape].Storage().Claims = model.Claims
	return w.probes[shape]
}

func (w *world) Nodes(position int) iter.Seq[int] {
	return func(yield func(int) bool) {
		c, member := w.cycle, w.members[position]
		q := c.query(member, c.rule.Rank(member))
		q.Evict, q.Refusals = w.evict, probe.Refusals{}
		c.Candidate.TakeShortfall()
		none := true
		for choice := range w.probe(member).Choices(w.ctx, q) {
			if none, w.offered = false, choice; !yield(choice.Node) {
				return
			}
			w.probe(member) // A twin has used the probe meanwhile.
		}
		if none && w.obstacle == nil {
			w.obstacle = &obstacle{c.Problem.Members[member], q.Ranking, q.Refusals, c.Candidate.TakeShortfall()}
		}
	}
}

func (w *world) Place(position, node int) {
	c, member := w.cycle, w.members[position]
	a := state.Assignment{Member: c.Problem.Members[member], Pod: c.Problem.Models[member].Pod}
	a.Node, a.Fit = c.View.Fleet.Node(node).Name, w.probe(member).Place(w.ctx, a.Pod, w.offered)
	if len(w.offered.Victims) > 0 {
		a.Evicts = sets.New[types.UID]()
		for _, victim := range w.offered.Victims {
			a.Evicts.Insert(victim.GetPod().UID)
		}
	}
	// Room that an earlier member's victims leave is not free either until they are gone.
	for _, earlier := range w.placed {
		if earlier.Node == a.Node && earlier.Evicts != nil {
			a.Evicts = earlier.Evicts.Union(a.Evicts)
		}
	}
	w.placed = append(w.placed, a)
	c.rule.Place(member, node)
}

func (w *world) Remove(position int) {
	w.cycle.rule.Remove(w.members[position])
	w.cycle.Prober.Undo(w.ctx)
	w.placed = w.placed[:len(w.placed)-1]
}

func (w *world) Keep() { w.kept = slices.Clone(w.placed) }

func (w *world) Work() int { return w.cycle.Prober.Work() }

// Bound supposes that a node which can take one member of a shape can take any number.
func (w *world) Bound(wanted func(position int) bool) int {
	byShape, fits := map[int]*topology.NodeSet{}, map[int]*topology.NodeSet{}
	for position, member := range w.members {
		if !wanted(position) {
			continue
		}
		if _, ok := byShape[w.shapes[member]]; !ok {
			b := w.probe(member)
			byShape[w.shapes[member]] = w.cycle.Problem.Survival.Members[member].Nodes.Where(func(node int) bool {
				status := b.Filter(w.ctx, node)
				return status.IsSuccess() || w.evict && status.Code() == fwk.Unschedulable && len(b.Victims(w.ctx, node)) > 0
			})
		}
		fits[member] = byShape[w.shapes[member]]
	}
	return w.cycle.rule.MostPlaceable(fits)
}
