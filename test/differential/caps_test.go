package differential

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// levels are those that the clusters have, widest first.
var levels = [...]string{zoneKey, hostKey}

// safety is the group's caps, and the layouts that keep them.
type safety struct {
	// caps are the most members in one domain, by level.
	caps     [len(levels)]int
	outlooks []outlook
	// eligible are the nodes that the next member could take on a good day.
	eligible []string
}

// outlook is one way in which the open members could be placed on a good day.
type outlook struct {
	// first is the next member's node.
	first  string
	layout layout
	// fullest is the most members of the whole group in one domain, by level.
	fullest [len(levels)]int
}

// allows reports whether the member after a layout may take a node. Caps that no layout keeps are no reason to refuse.
func (s safety) allows(l layout, node string) bool {
	leadsThere := func(o outlook) bool { return l.with(node).isPartOf(o.layout) && (len(l) > 0 || o.first == node) }
	return len(s.outlooks) == 0 || slices.ContainsFunc(s.outlooks, leadsThere)
}

// safeLayouts fixes the caps as the manual says: first the target at each level that can meet it, and then the smallest
// cap at each of the others.
func (o *oracle) safeLayouts(lostCount bool) safety {
	var s safety
	s.outlooks, s.eligible = o.outlooks(lostCount)
	size := len(o.open) + len(o.placesOfSiblings(lostCount)[0])
	try := func(level, most int) {
		kept := slices.DeleteFunc(slices.Clone(s.outlooks), func(out outlook) bool { return out.fullest[level] > most })
		if s.caps[level] == 0 && len(kept) > 0 {
			s.caps[level] = most
			s.outlooks = kept
		}
	}
	for level := range levels {
		try(level, max((size-1)/2, 1))
	}
	for level := range levels {
		for most := range size {
			try(level, most+1)
		}
	}
	return s
}

// outlooks returns the ways to place as many open members as a good day has places for, and the next member's eligible nodes.
func (o *oracle) outlooks(lostCount bool) (found []outlook, eligible []string) {
	longest := 0
	for _, siblings := range o.placesOfSiblings(lostCount) {
		choices := o.onAGoodDay(siblings)
		var places layout
		for _, pod := range siblings {
			places = append(places, pod.Spec.NodeName)
		}
		for _, first := range choices(nil) {
			eligible = append(eligible, first)
			o.walk(layout{first}, choices, func(l layout, _ []string) {
				if len(l) > longest {
					longest = len(l)
					found = nil
				}
				if len(l) == longest {
					found = append(found, outlook{first: first, layout: l, fullest: o.fullest(slices.Concat(l, places))})
				}
			})
		}
	}
	return found, eligible
}

func (o *oracle) fullest(nodes []string) (most [len(levels)]int) {
	for level, key := range levels {
		counts := map[string]int{}
		for _, node := range nodes {
			domain := o.node(node).Labels[key]
			counts[domain]++
			most[level] = max(most[level], counts[domain])
		}
	}
	return most
}

// placesOfSiblings returns each way in which the members that have data could come to be on nodes.
func (o *oracle) placesOfSiblings(lostCount bool) [][]*v1.Pod {
	ways := [][]*v1.Pod{nil}
	add := func(pod *v1.Pod, nodes ...string) {
		var longer [][]*v1.Pod
		for _, way := range ways {
			for _, node := range nodes {
				longer = append(longer, slices.Concat(way, []*v1.Pod{on(weightless(pod), node)}))
			}
		}
		ways = longer
	}
	for _, pod := range o.running {
		if isSibling(pod) {
			add(pod, pod.Spec.NodeName)
		}
	}
	for _, away := range o.absent {
		if isSibling(away.pod) && (lostCount || !away.lost) {
			add(away.pod, away.nodes...)
		}
	}
	return ways
}

// onAGoodDay returns the nodes that the member after a layout could take on a good day. On such a day every node is
// healthy and has room, the siblings are back, and only they hold host ports.
func (o *oracle) onAGoodDay(siblings []*v1.Pod) func(layout) []string {
	var nodes []*v1.Node
	for _, node := range o.nodes {
		healthy := node.DeepCopy()
		healthy.Spec.Unschedulable = false
		healthy.Spec.Taints = slices.DeleteFunc(healthy.Spec.Taints, func(taint v1.Taint) bool { return taint.Key != roleKey })
		nodes = append(nodes, healthy)
	}
	settled := slices.Clone(siblings)
	for _, pod := range o.running {
		if !isSibling(pod) {
			settled = append(settled, weightless(pod))
		}
	}

	known := map[string][]string{}
	return func(l layout) []string {
		key := fmt.Sprint(l)
		if _, asked := known[key]; !asked {
			pods := slices.Clone(settled)
			for i, node := range l {
				pods = append(pods, on(weightless(o.open[i]), node))
			}
			known[key] = both(o.stock.Passes(weightless(o.open[len(l)]), nodes, pods), o.disks.served)
		}
		return known[key]
	}
}

// weightless returns a copy of a pod that needs no room.
func weightless(pod *v1.Pod) *v1.Pod {
	light := *pod
	light.Spec.Volumes = nil
	light.Spec.Containers = []v1.Container{{}}
	if isSibling(pod) {
		light.Spec.Containers[0].Ports = pod.Spec.Containers[0].Ports
	}
	return &light
}
