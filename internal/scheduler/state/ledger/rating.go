package ledger

import (
	"maps"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

// Rating says how well a request's volumes suit one node, beside some others. In each field, lower is better and 0 is best.
type Rating struct {
	// Roomless is true if a volume that follows the pod would find no room there.
	Roomless bool
	// Waste is in the steps of storage.Waste, and Crowding in the whole steps of storage.Crowding.
	Waste, Crowding int
	// Penalty is all of that and the pools' fills, in points of a score.
	Penalty float64
	// Premade is true if the request would take a pre-made volume, and no new one.
	Premade bool
}

// A volume that stays behind, or a node that holds one more like the request, loses the whole score. So does a pre-made
// volume of about three times the size that another node offers.
const (
	roomlessPoints = 100
	crowdingPoints = 100
	wastePoints    = 10
)

// Rate compares the nodes that a request fits. The result is by the node's name.
func (l *Ledger) Rate(request *Request, nodes []*v1.Node) map[string]Rating {
	var fitting []*v1.Node
	var fits []*Fit
	var crowding []float64
	l.read(l.hasNewPools, l.attachNewPools, func() {
		for _, node := range nodes {
			if fit, shortfall := l.fit(request, node); shortfall == nil {
				fitting = append(fitting, node)
				fits = append(fits, fit)
			}
		}
		crowding = l.crowding(request, fitting, fits)
	})

	leastWaste := math.MaxInt
	for _, fit := range fits {
		leastWaste = min(leastWaste, fit.waste)
	}
	ratings := make(map[string]Rating, len(fits))
	for i, penalty := range penalties(fits) {
		fit := fits[i]
		r := Rating{Roomless: fit.roomless, Crowding: int(crowding[i]), Premade: len(fit.premade) > 0 && len(fit.provisions) == 0}
		if !request.AnySize {
			r.Waste = fit.waste - leastWaste
		}
		r.Penalty = penalty + crowdingPoints*crowding[i] + wastePoints*float64(r.Waste)
		if r.Roomless {
			r.Penalty += roomlessPoints
		}
		ratings[fitting[i].Name] = r
	}
	return ratings
}

// penalties compares the fills of one request on several nodes, in points of a score. The best has 0.
func penalties(fits []*Fit) []float64 {
	fills := make([]storage.Fills, len(fits))
	for i, fit := range fits {
		fills[i] = fit.fills
	}
	return storage.Penalties(fills)
}

// crowding compares some nodes by the bytes that are claimed on them, in the request's classes that have no figure to go by.
func (l *Ledger) crowding(request *Request, nodes []*v1.Node, fits []*Fit) []float64 {
	unpublished := map[string]int64{}
	for _, fit := range fits {
		bytes := map[string]int64{}
		for i := range fit.provisions {
			p := &fit.provisions[i]
			if _, hasFill := fit.fills[p.class]; !hasFill {
				bytes[p.class] = storage.Plus(bytes[p.class], p.bytes)
				unpublished[p.class] = max(unpublished[p.class], bytes[p.class])
			}
		}
	}

	claimed := make([]float64, len(nodes))
	var needed int64
	var counted []string
	for _, name := range slices.Sorted(maps.Keys(unpublished)) {
		if !l.isOnNodes(name, nodes) {
			continue
		}
		needed = storage.Plus(needed, unpublished[name])
		isCounted := slices.ContainsFunc(counted, func(other string) bool { return l.share(name, other) })
		if !isCounted {
			counted = append(counted, name)
			for i, node := range nodes {
				claimed[i] += l.provisionedNear(name, node, false) + l.comingTo(name, node, request)
			}
		}
	}
	return storage.Crowding(claimed, needed)
}

// isOnNodes reports whether the volumes of a class take the disks of the node that their pod is on. nodes could have one.
func (l *Ledger) isOnNodes(name string, nodes []*v1.Node) bool {
	class := l.lookup.Class(name)
	if class == nil || class.Provisioner == volume.NotSupportedProvisioner || len(nodes) == 0 {
		return false
	}
	fleet := l.lookup.Fleet()
	var sample *topology.NodeSet
	if node, known := fleet.Index(nodes[0].Name); known {
		sample = topology.SetOf(node)
	}
	place := l.placeOf(class, fleet, sample)
	return place == drivers.Node || place == drivers.Follows
}

// provisionedNear returns the bytes of the volumes around a node that are on the disks of a class.
func (l *Ledger) provisionedNear(name string, node *v1.Node, withSiteless bool) float64 {
	var bytes float64
	for c := range l.sharing(name) {
		bytes += l.stocks.Near(c.object.Name, node.Labels, withSiteless)
	}
	return bytes
}

// classOnHost is a storage class on the node with a hostname.
type classOnHost struct{ class, host string }

// countComing adds a charge to the bytes that are coming to its node, or with a sign of -1 takes it off.
func (l *Ledger) countComing(c *charge, sign int64) {
	key, isComing := c.comingTo()
	if !isComing {
		return
	}
	l.coming[key] += sign * c.bytes
	if l.coming[key] == 0 {
		delete(l.coming, key)
	}
}

// comingTo returns the place of a charge whose volume the stocks do not count there yet.
func (c *charge) comingTo() (key classOnHost, isComing bool) {
	if c.volumeExists() {
		return classOnHost{}, false
	}
	return classOnHost{class: c.class, host: c.sites[0][v1.LabelHostname]}, true
}

// comingTo returns the bytes that others than a request are still to take of a class's disks on a node.
func (l *Ledger) comingTo(name string, node *v1.Node, request *Request) float64 {
	host := node.Labels[v1.LabelHostname]
	var bytes float64
	for c := range l.sharing(name) {
		bytes += float64(l.coming[classOnHost{class: c.object.Name, host: host}])
	}
	isHere := func(d *demand) bool {
		return d.sites[0][v1.LabelHostname] == host && l.share(d.class, name)
	}
	for _, c := range l.appendOwnCharges(nil, request) {
		if !c.volumeExists() && isHere(&c.demand) {
			bytes -= float64(c.bytes)
		}
	}
	for _, fit := range request.Draft {
		for i := range fit.provisions {
			if d := &fit.provisions[i].demand; isHere(d) {
				bytes += float64(d.bytes)
			}
		}
	}
	return max(bytes, 0)
}

// ClaimedByNode returns the bytes that are claimed of a class's disks on each node of a fleet. It returns nil unless the
// class's volumes take the disks of their pod's node.
func (l *Ledger) ClaimedByNode(name string, fleet *topology.Fleet) []float64 {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if fleet.Len() == 0 || !l.isOnNodes(name, []*v1.Node{fleet.Node(0)}) {
		return nil
	}
	nobody := &Request{}
	claimed := make([]float64, fleet.Len())
	for i := range claimed {
		claimed[i] = l.provisionedNear(name, fleet.Node(i), false) + l.comingTo(name, fleet.Node(i), nobody)
	}
	return claimed
}

// WasteByNode guesses the waste of a request on each node of a fleet, from the sizes of the pre-made volumes alone. It returns
// nil if the request can take none.
func (l *Ledger) WasteByNode(request *Request, fleet *topology.Fleet) []int32 {
	l.mu.RLock()
	defer l.mu.RUnlock()
	var waste []int32
	for _, claim := range request.Claims {
		c := l.classes[volume.GetPersistentVolumeClaimClass(claim)]
		if request.AnySize || !storage.Unplaced(claim) || c == nil || len(c.premadeByName) == 0 || !storage.Delayed(c.object) {
			continue
		}
		if waste == nil {
			waste = make([]int32, fleet.Len())
		}
		asked := storage.Size(claim)
		smallest := storage.Summarise(&c.premade, func(volumes []*v1.PersistentVolume) int64 { return l.smallestOf(volumes, asked) })
		for node := range waste {
			waste[node] += int32(storage.Waste(asked, c.sizeOn(fleet.Node(node), smallest, asked)))
		}
	}
	return waste
}

// smallestOf returns the least size of those volumes that are free and have at least so many bytes, or storage.MaxBytes.
func (l *Ledger) smallestOf(volumes []*v1.PersistentVolume, asked int64) int64 {
	least := int64(storage.MaxBytes)
	for _, pv := range volumes {
		if size := storage.BytesOf(pv.Spec.Capacity); size >= asked && l.heldVolumes[pv.Name] == 0 {
			least = min(least, size)
		}
	}
	return least
}

// sizeOn returns the size of the volume that a claim would get on a node. smallest has the smallestOf each segment.
func (c *class) sizeOn(node *v1.Node, smallest *storage.Segments[int64], asked int64) int64 {
	least := int64(storage.MaxBytes)
	for size := range smallest.Near(node.Labels) {
		least = min(least, size)
	}
	if least == storage.MaxBytes && c.object.Provisioner != volume.NotSupportedProvisioner {
		return asked // The driver makes one.
	}
	return least
}
