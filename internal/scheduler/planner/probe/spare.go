package probe

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/allowance"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// classPrefix makes a name in a room of a storage class. No resource's name starts with it.
const classPrefix = "/"

// RoomOf returns what a member would take of a node and of its pools.
func RoomOf(model group.Model) allowance.Room {
	size := promises.SizeOf(model.Pod)
	room := allowance.Room{}
	addPod(room, &size, 1)
	for _, claim := range model.Claims {
		if storage.Unplaced(claim) {
			name := classPrefix + volume.GetPersistentVolumeClaimClass(claim)
			room[name] = storage.Plus(room[name], storage.Size(claim))
		}
	}
	return room
}

func addPod(room allowance.Room, size *promises.Size, times int64) {
	room[string(v1.ResourcePods)] += times
	room[string(v1.ResourceCPU)] += times * size.MilliCPU
	room[string(v1.ResourceMemory)] += times * size.Memory
	room[string(v1.ResourceEphemeralStorage)] += times * size.EphemeralStorage
	for name, amount := range size.Scalars {
		room[string(name)] += times * amount
	}
}

// Spare returns the room on some nodes that no pod and no seat has. Of the storage classes it has those that the models
// ask for, and that publish their capacity.
func (p *Prober) Spare(nodes *topology.NodeSet, models []group.Model) allowance.Room {
	var free promises.Size
	free.Scalars = map[v1.ResourceName]int64{}
	var slots int64
	for node := range nodes.All() {
		info := p.infos[node]
		if info == nil {
			continue
		}
		total := info.GetAllocatable()
		used := info.GetRequested()
		slots += int64(total.GetAllowedPodNumber() - len(info.GetPods()))
		free.MilliCPU += total.GetMilliCPU() - used.GetMilliCPU()
		free.Memory += total.GetMemory() - used.GetMemory()
		free.EphemeralStorage += total.GetEphemeralStorage() - used.GetEphemeralStorage()
		for name, amount := range total.GetScalarResources() {
			free.Scalars[name] += amount - used.GetScalarResources()[name]
		}
	}
	room := allowance.Room{}
	addPod(room, &free, 1)
	room[string(v1.ResourcePods)] = slots

	p.state.Promises.EachEmptySeat(func(name string, size *promises.Size) {
		if node, known := p.fleet.Index(name); known && nodes.Has(node) {
			addPod(room, size, -1)
		}
	})
	for _, model := range models {
		for _, claim := range model.Claims {
			p.addSpareDisk(room, volume.GetPersistentVolumeClaimClass(claim), nodes)
		}
	}
	return room
}

// addSpareDisk adds a class, unless the room has it. Nodes that share a pool each report all of it, so of such a class only
// the roomiest pool is counted.
func (p *Prober) addSpareDisk(room allowance.Room, class string, nodes *topology.NodeSet) {
	name := classPrefix + class
	if _, added := room[name]; added {
		return
	}
	isLocal := p.state.Ledger.HasLocalPools(class, p.fleet)
	p.state.Ledger.FreeByNode(class, p.fleet, func(node int, _, besideSeats int64) {
		switch {
		case !nodes.Has(node):
		case isLocal:
			room[name] = storage.Plus(room[name], besideSeats)
		default:
			room[name] = max(room[name], besideSeats)
		}
	})
}
