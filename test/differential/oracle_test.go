package differential

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/refusal"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// oracle answers by brute force where the next new member may go. It asks stock about hard rules, and has Berth's own
// rules from the manual.
type oracle struct {
	*cluster
	stock *rig.Stock
	// open are the pods of the members that have no place yet, in order.
	open []*v1.Pod
}

// layout has the nodes of the first few open members. They are alike, so the order is of no account.
type layout []string

func (l layout) with(node string) layout {
	return slices.Sorted(slices.Values(slices.Concat(l, layout{node})))
}

func (l layout) count(node string) int { return len(both(l, []string{node})) }

func (l layout) isPartOf(whole layout) bool {
	return !slices.ContainsFunc(l, func(node string) bool { return l.count(node) > whole.count(node) })
}

func newOracle(c *cluster, stock *rig.Stock, next int) *oracle {
	o := &oracle{cluster: c, stock: stock}
	for ordinal := next; ordinal < c.size(); ordinal++ {
		pod, _, _ := c.member(ordinal)
		o.open = append(o.open, pod)
	}
	return o
}

// walk calls visit for every layout that the open members can reach from a start, with the nodes that the next one may take.
func (o *oracle) walk(start layout, choices func(layout) []string, visit func(layout, []string)) {
	seen := map[string]bool{}
	var step func(layout)
	step = func(l layout) {
		if seen[fmt.Sprint(l)] {
			return
		}
		seen[fmt.Sprint(l)] = true
		var next []string
		if len(l) < len(o.open) {
			next = choices(l)
		}
		visit(l, next)
		for _, node := range next {
			step(l.with(node))
		}
	}
	step(start)
}

// pods returns the running pods and those of a layout.
func (o *oracle) pods(l layout) []*v1.Pod {
	pods := slices.Clone(o.running)
	for i, node := range l {
		pods = append(pods, on(o.open[i], node))
	}
	return pods
}

// passedByStock returns the nodes that stock would pass today for the member after a layout.
func (o *oracle) passedByStock(l layout) []string {
	passed := o.stock.Passes(o.open[len(l)], o.nodes, o.pods(l))
	// Its informers have not been told which pre-made volumes are taken.
	return slices.DeleteFunc(passed, func(node string) bool { return o.disks.class == preMade && o.lacksDisk(l, node) })
}

// stockIsSureToFinish reports whether stock places every open member, whichever of its nodes it gives each.
func (o *oracle) stockIsSureToFinish() bool {
	isSure := true
	o.walk(nil, o.passedByStock, func(l layout, next []string) {
		isSure = isSure && (len(l) == len(o.open) || len(next) > 0)
	})
	return isSure
}

// couldStart reports whether enough members fit for the group to start, be it against the caps or the seats.
func (o *oracle) couldStart() bool {
	withDisk := func(l layout) []string {
		return slices.DeleteFunc(o.passedByStock(l), func(node string) bool { return o.lacksDisk(l, node) })
	}
	return o.neededToStart() == 1 || len(o.longest(withDisk)) >= o.neededToStart()
}

// longest returns a layout of as many members as can be placed.
func (o *oracle) longest(choices func(layout) []string) layout {
	var longest layout
	o.walk(nil, choices, func(l layout, _ []string) {
		if len(l) > len(longest) {
			longest = l
		}
	})
	return longest
}

// lacksDisk reports whether the claims of the member after a layout add up to more than a node has left.
func (o *oracle) lacksDisk(l layout, node string) bool {
	needed := (l.count(node) + 1) * o.disks.claims
	for _, away := range o.absent {
		if o.disks.scratch && isSibling(away.pod) && !away.lost && slices.Equal(away.nodes, []string{node}) {
			needed++
		}
	}
	return needed > o.disks.room[node]
}

// takesASeat reports whether the member after a layout could not be on a node beside the absent members.
func (o *oracle) takesASeat(l layout, node string) bool {
	pods := o.pods(l)
	for _, away := range o.absent {
		// A member that has a choice of nodes keeps no room on any, only its distance across the zone.
		elsewhere := slices.DeleteFunc(slices.Clone(away.nodes), func(other string) bool { return other == node && len(away.nodes) > 1 })
		if !away.lost {
			pods = append(pods, on(away.pod, elsewhere[0]))
		}
	}
	pod := o.open[len(l)].DeepCopy()
	pod.Spec.TopologySpreadConstraints = nil
	pod.Spec.Affinity.PodAffinity = nil
	return !slices.Contains(o.stock.Passes(pod, o.nodes, pods), node)
}

// confirm returns the reasons that keep the next member from every node that stock passes, or an error if there are none.
func (o *oracle) confirm() ([]refusal.Reason, error) {
	var err error
	// Berth cannot know whether a lost member will be back, and holds to the stricter reading.
	for _, lostCount := range []bool{false, true} {
		var reasons []refusal.Reason
		reasons, err = o.confirmUnder(o.safeLayouts(lostCount))
		if err == nil {
			return reasons, nil
		}
	}
	return nil, err
}

func (o *oracle) confirmUnder(safe safety) ([]refusal.Reason, error) {
	obstacles := func(l layout, node string) []refusal.Reason {
		var found []refusal.Reason
		if !safe.allows(l, node) {
			found = append(found, refusal.ReasonCaps)
		}
		if o.lacksDisk(l, node) {
			found = append(found, refusal.ReasonStorage)
		}
		if o.takesASeat(l, node) {
			found = append(found, refusal.ReasonSeat)
		}
		return found
	}
	fitting := func(l layout) []string {
		return slices.DeleteFunc(o.passedByStock(l), func(node string) bool { return len(obstacles(l, node)) > 0 })
	}

	longest := o.longest(fitting)
	if len(longest) >= o.neededToStart() {
		return nil, fmt.Errorf("members fit on %v, under the caps %v", longest, safe.caps)
	}
	var reasons []refusal.Reason
	if o.neededToStart() > 1 {
		reasons = append(reasons, refusal.ReasonCannotStart)
	}
	for _, node := range o.passedByStock(nil) {
		reasons = append(reasons, obstacles(nil, node)...)
		if !slices.Contains(safe.eligible, node) {
			// Stock passes it only while a sibling is away. Berth names what is wrong with the other nodes.
			reasons = append(reasons, refusal.Advice{}.Reason())
		}
	}
	return reasons, nil
}

// neededToStart returns how many of the open members must fit for the first to be placed.
func (o *oracle) neededToStart() int {
	lost := 0
	for _, away := range o.absent {
		if away.lost {
			lost++
		}
	}
	switch {
	case len(o.open)+lost < o.size():
		return 1
	case o.policy.Start == berth.StartAll:
		return len(o.open)
	case o.disks.class == zonal:
		return 1
	default:
		return o.size()/2 + 1
	}
}

func isSibling(pod *v1.Pod) bool { return pod.Labels["app"] == "db" }
