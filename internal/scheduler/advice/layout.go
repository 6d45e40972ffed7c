package advice

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// In the scheduler, the first mostScreened allowed nodes are put in a rough order, and the best mostInspected go to the
// filters. A layout has at most mostStops members.
const (
	mostScreened  = 512
	mostInspected = 8
	mostStops     = 7
)

// search asks for the nodes that come nearest to taking some members, each of which is taken to be like the pod.
type search struct {
	nodes  *topology.NodeSet
	wanted int
	// ranking has the caps for the pod itself. It is nil if none apply.
	ranking *survival.Ranking
	// rule and members, the pod's first, give the caps for the others. They are set if there are caps, and others.
	rule    *survival.Rule
	members []int
	// atData is true for a pod whose volumes confine it.
	atData bool
}

// stop is where one member of a layout would go.
type stop struct {
	// Place has no Node if none of the allowed nodes exists.
	refusal.Place
	// node is an allowed node, that of the Place if it has one. It is noNode if the caps allow none.
	node    int
	ranking *survival.Ranking
	// shared is true if an earlier member has the node too. The obstacles are then those of both.
	shared bool
	// outage is true if none of the allowed nodes is in service.
	outage bool
	// sizes are what some other node is too small for. They are set if there is no Place to tell.
	sizes map[v1.ResourceName]int64
	// wide is true if any node had an obstacle that a new one beside it would have too.
	wide bool
	// around are the obstacles of a node beside the allowed one, if that is only expected.
	around []refusal.Obstacle
}

const noNode = -1

// ready reports whether the member could go there as things are.
func (s stop) ready() bool { return s.Node != "" && len(s.Obstacles) == 0 }

// layout picks a node for one member after another, each time the one that needs the least. The caps leave room for the
// members still to come, so an early pick does not strand a later one.
func (a *Advisor) layout(ctx context.Context, s search) []stop {
	var stops []stop
	trial := a.newInspector()
	for k := range s.wanted {
		ranking := s.ranking
		if s.rule != nil {
			ranking = s.rule.Rank(s.members[k])
		}
		next := trial.nearest(ctx, s.nodes, ranking, stops)
		stops = append(stops, next)
		if next.node == noNode || len(stops) == s.wanted {
			continue
		}
		if s.rule != nil {
			s.rule.Place(s.members[k], next.node)
		}
		if next.Node != "" {
			trial.suppose(a.info(next.node))
		}
	}
	return stops
}

// nearest finds the next stop. Earlier members only add to a node's obstacles, so the nodes are taken in the order in
// which they would suit the pod alone, until none can beat the best.
func (in *inspector) nearest(ctx context.Context, nodes *topology.NodeSet, ranking *survival.Ranking, earlier []stop) stop {
	best := stop{node: noNode, ranking: ranking, outage: true}
	var allowed []screened
	for node := range nodes.All() {
		// A node that a volume would reach with one more label is not in the ranking.
		if ranking != nil && ranking.Nodes().Has(node) && !ranking.Allows(node) {
			continue
		}
		if best.node == noNode {
			best.node = node
		}
		if info := in.info(node); info != nil {
			allowed = append(allowed, screened{node: node, info: info})
			best.outage = best.outage && !inService(info)
		}
		if len(allowed) == mostScreened && !in.Thorough {
			best.outage = false // That is not known of the rest.
			break
		}
	}

	allowed = in.shortlist(allowed, mostInspected+len(earlier))
	for i := range allowed {
		allowed[i].alone, _ = in.Inspect(ctx, allowed[i].node) // It exists.
		best.wide = best.wide || slices.ContainsFunc(allowed[i].alone.Obstacles, isWide)
	}
	slices.SortFunc(allowed, func(a, b screened) int { return a.alone.Compare(b.alone) })
	for _, next := range allowed {
		if best.Node != "" && next.alone.Compare(best.Place) > 0 {
			break
		}
		place := in.after(ctx, next, earlier)
		if best.Node == "" || place.Compare(best.Place) < 0 {
			best.Place = place
			best.node = next.node
		}
	}
	if best.Node == "" {
		best.sizes = in.oversizes(ctx, nodes)
		best.around = in.obstaclesAround(ctx, best.node)
		best.wide = slices.ContainsFunc(best.around, isWide)
	}
	best.shared = best.Node != "" && slices.ContainsFunc(earlier, func(s stop) bool { return s.Node == best.Node })
	return best
}

// obstaclesAround inspects a node that exists in the narrowest domain around another, which may be noNode.
func (in *inspector) obstaclesAround(ctx context.Context, node int) []refusal.Obstacle {
	if node == noNode {
		return nil
	}
	for _, leaf := range in.tree().Leaf(node).Parent.Children {
		if i := slices.IndexFunc(leaf.Nodes, in.Exists); i >= 0 {
			return in.inspect(ctx, in.info(leaf.Nodes[i])).Obstacles
		}
	}
	return nil
}

// oversizes returns the requests for which the first of some nodes is too small or, if none of them exists, the first of all.
func (a *Advisor) oversizes(ctx context.Context, nodes *topology.NodeSet) map[v1.ResourceName]int64 {
	for node := range nodes.All() {
		if place, exists := a.Inspect(ctx, node); exists {
			return sizesOf(place)
		}
	}
	for node := range a.fleet.Len() {
		if place, exists := a.Inspect(ctx, node); exists {
			return sizesOf(place)
		}
	}
	return nil
}

func isWide(o refusal.Obstacle) bool { return o.Wide }

// after inspects a node with the earlier members in place. On a node that one of them has, it keeps only the steps that
// still hold for two: no port can be freed of a sibling, and the disk that was lacking for the first is not counted.
func (in *inspector) after(ctx context.Context, node screened, earlier []stop) refusal.Place {
	if len(earlier) == 0 {
		return node.alone
	}
	place := in.inspect(ctx, node.info)
	for _, s := range earlier {
		if s.Node != place.Node {
			continue
		}
		for i, o := range place.Obstacles {
			fix := refusal.Fix{Steps: o.Steps}
			diskTwice := isAboutDisk(o) && slices.ContainsFunc(s.Obstacles, isAboutDisk)
			if diskTwice || fix.Has(refusal.FreePort, refusal.Detach, refusal.AskForLess) {
				place.Obstacles[i].Steps = nil
			}
		}
	}
	return place
}

func isAboutDisk(o refusal.Obstacle) bool {
	return refusal.Fix{Steps: o.Steps}.Has(refusal.AddDisk, refusal.AddLargerDisk, refusal.AddVolume)
}

// inService also goes by the taints, which come with the conditions and are what the filters see.
func inService(info fwk.NodeInfo) bool {
	node := info.Node()
	isDown := func(taint v1.Taint) bool {
		return taint.Key == v1.TaintNodeNotReady || taint.Key == v1.TaintNodeUnreachable || taint.Key == v1.TaintNodeOutOfService
	}
	return topology.InService(node) && !slices.ContainsFunc(node.Spec.Taints, isDown)
}

// screened is an allowed node that exists.
type screened struct {
	node int
	info fwk.NodeInfo
	// distance is a guess at how far it is from a fit, and alone what the filters say of it.
	distance float64
	alone    refusal.Place
}

// shortlist keeps the nodes that seem nearest, by their labels and taints and by the CPU and memory that they lack.
func (a *Advisor) shortlist(nodes []screened, most int) []screened {
	if a.Thorough || len(nodes) <= most {
		return nodes
	}
	size := promises.SizeOf(a.Pod)
	share := func(needed, used, capacity int64) float64 {
		return float64(max(needed+used-capacity, 0)) / float64(max(needed, 1))
	}
	for i := range nodes {
		info := nodes[i].info
		used, capacity := info.GetRequested(), info.GetAllocatable()
		// A node that the pod does not select is the least likely to be meant for it.
		nodes[i].distance = float64(4*len(unselectedBy(a.Pod, info.Node()))+2*len(untolerated(a.Pod, info.Node()))) +
			share(size.MilliCPU, used.GetMilliCPU(), capacity.GetMilliCPU()) +
			share(size.Memory, used.GetMemory(), capacity.GetMemory())
	}
	slices.SortStableFunc(nodes, func(a, b screened) int { return cmp.Compare(a.distance, b.distance) })
	return nodes[:most]
}
