package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/text"
	"berth.dev/berth/pkg/plugins/seats"
)

// place is a node that the filters have refused. They stop at its first obstacle, but a fix must lift all of them.
type place struct {
	node      string
	obstacles []obstacle
}

type obstacle struct {
	// kind is equal for obstacles that differ only in their numbers.
	kind      string
	fact, fix string
	// short is the share of a request that is lacking. It is above 1 if no amount freed on the node would do.
	short float64
}

const hopeless = 2

// measure finds the numbers behind a refusal.
func (s *surveyor) measure(node *v1.Node, status *fwk.Status) *place {
	p := &place{node: node.Name, obstacles: s.resources(node)}
	explained := len(p.obstacles) > 0 && (status.Plugin() == names.NodeResourcesFit || status.Plugin() == seats.Name)
	request := s.attempt.Candidate().Storage
	if _, shortfall := s.sim.Cluster.Ledger.Fit(&request, node); shortfall != nil {
		o := obstacle{kind: shortfall.Reason(), short: hopeless}
		o.fact, o.fix = splitRemedy(shortfall.Explain())
		if shortfall.Obstacle == storage.NoRoom {
			o.fact, o.fix = strings.Replace(o.fact, " at best", " free", 1), strings.TrimSuffix(o.fix, ", or ask for less")
			o.short = float64(shortfall.Needed-shortfall.Available) / float64(shortfall.Needed)
		}
		p.obstacles, explained = append(p.obstacles, o), explained || slices.Contains(status.Reasons(), shortfall.Reason())
	}
	if !explained {
		p.obstacles = slices.Insert(p.obstacles, 0, refusal(node, status))
	}
	return p
}

// refusal words an obstacle that has no amount.
func refusal(node *v1.Node, status *fwk.Status) obstacle {
	fact := strings.ReplaceAll(status.Message(), "node(s) ", "")
	o := obstacle{fact: fact, fix: "lift what " + status.Plugin() + " refuses (" + fact + ")", short: hopeless}
	switch by := status.Plugin(); {
	case node.Spec.Unschedulable && (by == names.NodeUnschedulable || by == names.TaintToleration):
		o = obstacle{fact: "cordoned", fix: "lift the cordon"}
	case by == names.TaintToleration && !topology.Ready(node):
		o = obstacle{fact: "not ready", fix: "get the kubelet ready"}
	case by == names.TaintToleration:
		o.fix, o.short = "remove the taint, or tolerate it", 0
	case by == names.InterPodAffinity:
		o.fix, o.short = "satisfy the required pod affinity or anti-affinity, or make that a preference", 0
	case by == names.PodTopologySpread:
		o.fix, o.short = "satisfy the pod's topologySpreadConstraints, or set them to ScheduleAnyway", 0
	case by == names.NodePorts:
		o.fix, o.short = "free the host port", 0
	}
	o.kind = o.fact
	return o
}

// resources asks NodeResourcesFit what a node lacks, with the seats that hold against the pod taken.
func (s *surveyor) resources(node *v1.Node) []obstacle {
	info, candidate := s.sim.NodeInfo(node.Name), s.attempt.Candidate()
	promised := v1.ResourceList{}
	var holders []string
	promise := func(holder string, r state.Resources) {
		holders = append(holders, holder)
		for name, amount := range r.AsPod().Spec.Containers[0].Resources.Requests {
			amount.Add(promised[name])
			promised[name] = amount
		}
	}
	for _, other := range info.GetPods() {
		if s.sim.Placed(other.GetPod()) != nil {
			promise(other.GetPod().Name, state.RequestsOf(other.GetPod()))
		}
	}
	if held := s.sim.Cluster.Held(candidate, info); held.AllowedPodNumber > 0 && !candidate.Storage.Pinned {
		promise("planned or restarting members", held)
		info = withPod(info, held.AsPod())
	}

	var obstacles []obstacle
	for _, lack := range noderesources.Fits(s.attempt.Pod, info, nil, noderesources.ResourceRequestsOptions{EnablePodLevelResources: true}) {
		name, missing := lack.ResourceName, lack.Requested+lack.Used-lack.Capacity
		o := obstacle{
			kind: string(name), short: min(float64(missing)/float64(lack.Requested), 1),
			fact: fmt.Sprintf("%s %s needed, %s free", amount(name, lack.Requested), name, amount(name, max(lack.Capacity-lack.Used, 0))),
			fix:  fmt.Sprintf("free %s %s", amount(name, missing), name),
		}
		switch kept := promised[name]; {
		case name == v1.ResourcePods:
			o.fact, o.fix = fmt.Sprintf("at its limit of %d pods", lack.Capacity), "remove "+text.Count(int(missing), "pod")
		case lack.Requested > lack.Capacity:
			o.fact = fmt.Sprintf("%s %s needed, %s in all", amount(name, lack.Requested), name, amount(name, lack.Capacity))
			o.fix, o.short = fmt.Sprintf("add %s %s", amount(name, missing), name), hopeless
		case !kept.IsZero():
			o.fact += " (after " + kept.String() + " promised to " + text.List(holders, "and") + ")"
		}
		obstacles = append(obstacles, o)
	}
	return obstacles
}

func withPod(info fwk.NodeInfo, pod *v1.Pod) fwk.NodeInfo {
	info = info.Snapshot()
	info.AddPodInfo(&framework.PodInfo{Pod: pod})
	return info
}

// amount formats one of NodeResourcesFit's figures. Bytes are rounded up to whole MiB.
func amount(name v1.ResourceName, value int64) string {
	const mebibyte = 1 << 20
	switch {
	case name == v1.ResourceCPU:
		return resource.NewMilliQuantity(value, resource.DecimalSI).String()
	case value > mebibyte:
		return resource.NewQuantity((value+mebibyte-1)/mebibyte*mebibyte, resource.BinarySI).String()
	}
	return fmt.Sprint(value)
}

func (p *place) join(separator string, part func(obstacle) string) string {
	parts := make([]string, len(p.obstacles))
	for i, o := range p.obstacles {
		parts[i] = part(o)
	}
	return strings.Join(parts, separator)
}

func (p *place) kinds() string { return p.join("/", func(o obstacle) string { return o.kind }) }
func (p *place) facts() string { return p.join("; ", func(o obstacle) string { return o.fact }) }

// fix says how to make the pod fit there. It is empty for no place.
func (p *place) fix() string {
	if p == nil {
		return ""
	}
	return "on node " + p.node + ", " + p.join(" and ", func(o obstacle) string { return o.fix })
}

func (p *place) distance() (sum float64) {
	for _, o := range p.obstacles {
		sum += o.short
	}
	return sum
}

// compare puts first the place that needs the fewest and the smallest changes.
func (p *place) compare(other *place) int {
	size := func(p *place) float64 { return float64(len(p.obstacles)) + p.distance() }
	return cmp.Or(cmp.Compare(size(p), size(other)), cmp.Compare(p.node, other.node))
}
