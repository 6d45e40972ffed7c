package ledger

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

// InFlight returns, for each class with any, the bytes that are promised but not in a published figure.
func (l *Ledger) InFlight() map[string]int64 {
	bytes := map[string]int64{}
	l.read(l.hasNewPools, l.attachNewPools, func() {
		for c := range l.charges() {
			// A charge is in every pool at its site, but only one of them will hold the volume.
			var most int64
			for _, s := range c.shares {
				most = max(most, c.due(s))
			}
			if most > 0 {
				bytes[c.class] = storage.Plus(bytes[c.class], most)
			}
		}
	})
	return bytes
}

// Holders returns the claims, other than a request's own, that have space in flight in a class's pools at a node.
func (l *Ledger) Holders(request *Request, class string, node *v1.Node) []types.NamespacedName {
	l.mu.RLock()
	defer l.mu.RUnlock()
	own := l.appendOwnCharges(nil, request)
	var holders []types.NamespacedName
	for _, p := range l.classes[class].poolsAt(node.Labels) {
		for c, s := range p.booked {
			if c.due(s) > 0 && c.priority >= request.heldBackFrom() && !slices.Contains(own, c) {
				holders = append(holders, c.claim)
			}
		}
	}
	return holders
}

// FreeByNode calls visit for each node of the fleet that has a pool of the class. It gives the most free space of the
// node's pools, without the seats and with them. It visits none unless the class's claims are summed against that.
func (l *Ledger) FreeByNode(name string, fleet *topology.Fleet, visit func(node int, free, besideSeats int64)) {
	due := func() bool { return l.hasNewPools() || l.classes[name].needsIndex(fleet) }
	catchUp := func() {
		l.attachNewPools()
		l.classes[name].index(fleet)
	}
	l.read(due, catchUp, func() {
		c := l.classes[name]
		if !c.hasPools() || c.reading.Capacity != drivers.Sum {
			return
		}
		for node, pools := range c.poolsByNode {
			if len(pools) > 0 {
				current := l.current(pools)
				visit(node, mostFree(current, noSeats), mostFree(current, allSeats))
			}
		}
	})
}

func mostFree(pools []*pool, priority int64) int64 {
	var most int64
	for _, p := range pools {
		most = max(most, p.free(priority))
	}
	return most
}

// NeedsFreeSpace reports whether a claim can only be met from what FreeByNode gives: its driver's figure is a sum, no
// pre-made volume could serve, and it is not charged already.
func (l *Ledger) NeedsFreeSpace(request *Request, claim *v1.PersistentVolumeClaim) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	class := l.lookup.Class(volume.GetPersistentVolumeClaimClass(claim))
	if !storage.Delayed(class) || !l.tracked(class) || l.readingOf(class).Capacity != drivers.Sum {
		return false
	}
	if request.Pinned && l.readingOf(class).Measured {
		return false // It needs no current figure.
	}
	if c := l.classes[class.Name]; c != nil && len(c.premadeByName) > 0 {
		return false
	}
	e := l.claims[storage.Key(claim)]
	firmlyCharged := e != nil && e.charge.priority == noSeats
	return !firmlyCharged
}
