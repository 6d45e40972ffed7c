package probe

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// gauge is what a pass over all nodes needs of one. Gauges lie side by side in memory, where NodeInfos do not.
type gauge struct {
	// generation is that of the NodeInfo when it was read.
	generation          int64
	freeCPU, freeMemory int64
	// load is the share of the node that is requested.
	load float32
	// avoided is true if the node has a PreferNoSchedule taint.
	avoided bool
}

// share returns the mean of the fractions of a node's CPU and memory.
func share(milliCPU, memory int64, info fwk.NodeInfo) float32 {
	total := info.GetAllocatable()
	ofCPU := float32(milliCPU) / float32(max(total.GetMilliCPU(), 1))
	ofMemory := float32(memory) / float32(max(total.GetMemory(), 1))
	return (ofCPU + ofMemory) / 2
}

func gaugeOf(info fwk.NodeInfo) gauge {
	total := info.GetAllocatable()
	used := info.GetRequested()
	// The stock scores count a default for a pod that requests nothing.
	scored := info.GetNonZeroRequested()
	return gauge{
		generation: info.GetGeneration(),
		freeCPU:    total.GetMilliCPU() - used.GetMilliCPU(),
		freeMemory: total.GetMemory() - used.GetMemory(),
		load:       share(scored.GetMilliCPU(), scored.GetMemory(), info),
		avoided: slices.ContainsFunc(info.Node().Spec.Taints, func(taint v1.Taint) bool {
			return taint.Effect == v1.TaintEffectPreferNoSchedule
		}),
	}
}

// measure reads the nodes that have changed since the last cycle, and adds the seats to their loads.
func (p *Prober) measure() {
	p.loads = make([]float32, len(p.infos))
	for node, info := range p.infos {
		if info != nil && info.GetGeneration() != p.gauges[node].generation {
			p.gauges[node] = gaugeOf(info)
		}
		p.loads[node] = p.gauges[node].load
	}
	p.seated = map[int]storage.Shape{}
	p.state.Promises.EachEmptySeat(func(name string, size *promises.Size) {
		if node, ok := p.fleet.Index(name); ok && p.infos[node] != nil {
			p.loads[node] += share(size.MilliCPU, size.Memory, p.infos[node])
			others := p.seated[node]
			p.seated[node] = storage.Shape{MilliCPU: others.MilliCPU + size.MilliCPU, Memory: others.Memory + size.Memory}
		}
	})
}

// disk is the free space of one storage class on every node.
type disk struct {
	class string
	// free leaves seats aside, so a node with less than a request needs cannot take it. The load counts them: it is 0 for
	// the node with the most space, and 1 for one with none.
	free []int64
	load []float32
	// besideSeats is free less the seats. It and census are nil for a class without figures.
	besideSeats []int64
	census      *census
}

// diskNeed is a request's new claims of one class.
type diskNeed struct {
	*disk
	bytes int64
}

// diskOf measures a class once for each cycle. Its slices are nil if nothing tells one node's disks from another's.
func (p *Prober) diskOf(class string) *disk {
	if i := slices.IndexFunc(p.disks, func(d *disk) bool { return d.class == class }); i >= 0 {
		return p.disks[i]
	}
	d := &disk{class: class}
	var most float32
	p.state.Ledger.FreeByNode(class, p.fleet, func(node int, free, besideSeats int64) {
		if d.free == nil {
			d.free = make([]int64, len(p.infos))
			d.load = make([]float32, len(p.infos))
			d.besideSeats = make([]int64, len(p.infos))
		}
		d.free[node] = free
		d.besideSeats[node] = besideSeats
		d.load[node] = float32(besideSeats) // It becomes a load below, once the most is known.
		most = max(most, d.load[node])
	})
	for node, space := range d.load {
		d.load[node] = 1 - space/max(most, 1)
	}
	if d.free == nil {
		d.measureByClaims(p.state.Ledger.ClaimedByNode(class, p.fleet))
	} else {
		d.census = p.takeCensus(d)
	}
	p.disks = append(p.disks, d)
	return d
}

// measureByClaims is for a class whose figures, if it has any, screen out no node. Its load is 1 where most is claimed.
func (d *disk) measureByClaims(claimed []float64) {
	if claimed == nil {
		return
	}
	most := max(slices.Max(claimed), 1)
	for _, bytes := range claimed {
		d.free = append(d.free, storage.MaxBytes)
		d.load = append(d.load, float32(bytes/most))
	}
}

// diskNeeds sums, by class, the claims that only free space can meet.
func (b *Probe) diskNeeds() []diskNeed {
	var needs []diskNeed
	for _, claim := range b.Storage().Claims {
		if !storage.Unplaced(claim) {
			continue
		}
		d := b.prober.diskOf(volume.GetPersistentVolumeClaimClass(claim))
		if d.free == nil {
			continue
		}
		i := slices.IndexFunc(needs, func(need diskNeed) bool { return need.disk == d })
		if i < 0 {
			i = len(needs)
			needs = append(needs, diskNeed{disk: d})
		}
		if b.prober.state.Ledger.NeedsFreeSpace(b.Storage(), claim) {
			needs[i].bytes += storage.Size(claim)
		}
	}
	return needs
}
