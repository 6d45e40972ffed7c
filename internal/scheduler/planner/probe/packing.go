package probe

import (
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/state/promises"
)

const (
	// censusNodes is about how many nodes' pods a census reads.
	censusNodes = 64
	// costSteps is how finely packing costs are told apart. Within one step, the order goes on to first members and scores.
	costSteps = 1000
)

// census is what changes slowly about a class whose pools are on the nodes. It is kept between cycles.
type census struct {
	// sizes are those of the pools, by node. They are nil for a class whose pools are elsewhere.
	sizes []float64
	// shapes are those of some of the pods that have volumes of the class. They are nil until they are needed.
	shapes []storage.Shape
	// cyclesLeft says when it is taken again. That costs a pass over all nodes, so a larger fleet keeps it for longer.
	cyclesLeft int
}

// takeCensus returns the census of a class that has figures. Call it once in a cycle.
func (p *Prober) takeCensus(d *disk) *census {
	if c := p.censuses[d.class]; c != nil && c.cyclesLeft > 0 {
		c.cyclesLeft--
		return c
	}
	// A driver publishes only what is free.
	c := &census{sizes: p.state.Ledger.ClaimedByNode(d.class, p.fleet), cyclesLeft: p.fleet.Len() / smallCluster}
	for node := range c.sizes {
		c.sizes[node] += float64(d.besideSeats[node])
	}
	p.censuses[d.class] = c
	return c
}

// shapesOf reads the pods on some of the nodes that have a pool of a class.
func (p *Prober) shapesOf(d *disk) []storage.Shape {
	if d.census.shapes != nil {
		return d.census.shapes
	}
	var pooled []int
	for node, size := range d.census.sizes {
		if size > 0 && p.infos[node] != nil {
			pooled = append(pooled, node)
		}
	}
	shapes := []storage.Shape{}
	for i := 0; i < len(pooled); i += len(pooled)/censusNodes + 1 {
		for _, info := range p.infos[pooled[i]].GetPods() {
			claims, _ := p.state.Objects.ClaimsOf(info.GetPod()) // One that is missing takes no disk.
			requests := info.CalculateResource().Resource
			shapes = append(shapes, storage.Shape{
				Bytes:    bytesOf(claims, d.class),
				MilliCPU: requests.GetMilliCPU(),
				Memory:   requests.GetMemory(),
			})
		}
	}
	d.census.shapes = shapes
	return shapes
}

func bytesOf(claims []*v1.PersistentVolumeClaim, class string) (bytes int64) {
	for _, claim := range claims {
		if volume.GetPersistentVolumeClaimClass(claim) == class {
			bytes = storage.Plus(bytes, storage.Size(claim))
		}
	}
	return bytes
}

// packer judges nodes for a member's claims of one class that is no longer roomy.
type packer struct {
	*disk
	packing *storage.Packing
}

// packers returns those of the probe's classes that are not roomy on the given nodes.
func (b *Probe) packers(nodes *topology.NodeSet) []packer {
	var packers []packer
	for _, need := range b.needs.disks {
		if need.bytes == 0 || need.census == nil || need.census.sizes == nil {
			continue
		}
		var free, size, load float64
		for node := range nodes.All() {
			free += float64(need.besideSeats[node])
			size += need.census.sizes[node]
			load += float64(b.prober.loadOf(node))
		}
		fill := 1 - free/max(size, 1)
		if size == 0 || storage.IsRoomy(fill) {
			continue
		}
		member := storage.Shape{Bytes: need.bytes, MilliCPU: b.needs.size.MilliCPU, Memory: b.needs.size.Memory}
		packing := storage.NewPacking(member, b.prober.shapesOf(need.disk), fill, load/float64(nodes.Len()))
		packers = append(packers, packer{disk: need.disk, packing: packing})
	}
	return packers
}

// packingCost returns what a member would cost on a node, in steps.
func (b *Probe) packingCost(packers []packer, node int) int32 {
	p := b.prober
	info := p.infos[node]
	load := storage.Fill{Taken: float64(p.loadOf(node)), Added: float64(share(b.needs.size.MilliCPU, b.needs.size.Memory, info))}
	var cost float64
	for _, class := range packers {
		cost += class.packing.Cost(p.roomOn(node, class.disk), max(class.census.sizes[node], 1), load)
	}
	return int32(min(max(math.Round(cost*costSteps), math.MinInt32), math.MaxInt32))
}

// roomOn returns what a node has left beside the seats and the picks.
func (p *Prober) roomOn(node int, d *disk) storage.Shape {
	room := storage.Shape{Bytes: d.besideSeats[node], MilliCPU: p.gauges[node].freeCPU, Memory: p.gauges[node].freeMemory}
	room = room.Less(p.seated[node])
	if p.picked == nil || !p.picked[node] {
		return room
	}
	for i := range p.picks {
		if made := &p.picks[i]; made.Node == node {
			size := promises.SizeOf(made.pod.GetPod())
			room = room.Less(storage.Shape{Bytes: bytesOf(made.claims, d.class), MilliCPU: size.MilliCPU, Memory: size.Memory})
		}
	}
	return room
}

// fullestLast returns a key for each domain of a level, by ID, that is lower for more free space on the given nodes. It lets
// the emptiest zones take the members that are one too many for an even spread.
func fullestLast(packers []packer, tree *topology.Tree, level int, nodes *topology.NodeSet) map[int]uint64 {
	free := map[int]float64{}
	for node := range nodes.All() {
		for _, class := range packers {
			free[tree.Leaf(node).At(level).ID] += float64(class.besideSeats[node])
		}
	}
	var amounts []float64
	for _, bytes := range free {
		amounts = append(amounts, -bytes)
	}
	slices.Sort(amounts)
	keys := make(map[int]uint64, len(free))
	for id, bytes := range free {
		position, _ := slices.BinarySearch(amounts, -bytes)
		keys[id] = uint64(position)
	}
	return keys
}
