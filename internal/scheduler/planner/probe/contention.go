package probe

import (
	"math"
	"slices"

	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/promises"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

var (
	// lasting are the filters whose refusals no pod's departure can end. The ledger itself tells of freed disk.
	lasting = []string{
		names.NodeName, names.NodeUnschedulable, names.NodeAffinity, names.TaintToleration, names.NodeDeclaredFeatures,
		names.VolumeZone, berthconfig.BerthVolumes,
	}
	// local are the filters that refuse a node only for the pods on it.
	local = []string{names.NodeResourcesFit, names.NodePorts, names.NodeVolumeLimits, berthconfig.BerthSeats}
)

// contention is what a cycle's probes have learnt of which pods are in the way.
type contention struct {
	// nodes marks those that were refused for the pods on them. It is nil until one is.
	nodes []bool
	// anywhere is true once there has been a refusal that a pod on any node may be the cause of.
	anywhere bool
}

func (p *Prober) noteContended(node int) {
	if p.contention.nodes == nil {
		p.contention.nodes = make([]bool, len(p.infos))
	}
	p.contention.nodes[node] = true
}

func (p *Prober) noteRefusal(node int, status *fwk.Status) {
	switch {
	case slices.Contains(lasting, status.Plugin()):
	case slices.Contains(local, status.Plugin()) && status.Code() == fwk.Unschedulable:
		p.noteContended(node)
	case status.Plugin() == names.NodeResourcesFit:
		// The node is too small, even if it were empty.
	default:
		p.contention.anywhere = true
	}
}

// Vacancy says which pods' departures could change what the probes have found. It returns nil if any could.
func (p *Prober) Vacancy() *requeue.Vacancy {
	if p.contention.anywhere || p.err != nil || len(p.probes) == 0 {
		return nil
	}
	vacancy := &requeue.Vacancy{
		Namespace: p.candidate.Pod.Namespace,
		Least:     requeue.Room{MilliCPU: math.MaxInt64, Memory: math.MaxInt64},
		Priority:  math.MinInt32,
	}
	for _, probe := range p.probes {
		size := promises.SizeOf(probe.pod)
		vacancy.Least.MilliCPU = min(vacancy.Least.MilliCPU, size.MilliCPU)
		vacancy.Least.Memory = min(vacancy.Least.Memory, size.Memory)
		vacancy.Priority = max(vacancy.Priority, corev1helpers.PodPriority(probe.pod))
		if requeue.HasRules(probe.pod) {
			vacancy.WithRules = append(vacancy.WithRules, probe.pod)
		}
	}
	if p.state.Promises.FiltersOf(p.candidate.Pod).Resources == nil {
		vacancy.Least = requeue.Room{} // This profile puts pods on full nodes too.
	}
	fleet, contended := p.fleet, p.contention.nodes
	vacancy.IsContended = func(name string) bool {
		node, known := fleet.Index(name)
		return !known || (contended != nil && contended[node])
	}
	return vacancy
}
