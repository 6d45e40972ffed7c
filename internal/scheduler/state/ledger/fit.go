package ledger

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/storage"
)

// Request is one pod's question to the ledger. The ledger only reads it, so parallel calls may share one.
type Request struct {
	// Claims are all the pod's claims. Those that have a volume or a selected node cost nothing more, unless the volume
	// follows the pod.
	Claims   []*v1.PersistentVolumeClaim
	Priority int32
	// Pinned pods have data already. Seats do not hold them back, nor does a failure on the only node that they have, nor
	// an agent that has stopped.
	Pinned bool
	// AddsDisk is true of a pinned pod that needs a volume which it did not have before. Seats hold against that.
	AddsDisk bool
	// DataOn is the node of a pinned pod's data, if only one node reaches that.
	DataOn string
	// WaitsForRoom refuses a node that lacks the room for a volume that follows the pod. Without it, the pod may go there and
	// leave its data behind.
	WaitsForRoom bool
	// AnySize rates all pre-made volumes alike, for a profile that scores them in its own way.
	AnySize bool
	// Seat is the owner whose hold is the pod's own.
	Seat string
	// Draft is what the members planned before it will take.
	Draft []*Fit
	// Refused, if set, is told of a shortfall while the ledger is locked, so that it can ask to hear of freed space
	// without missing any. Parallel calls of Fit call it in parallel.
	Refused func(*storage.Shortfall, *v1.Node)
}

// heldBackFrom returns the lowest priority of a charge that counts against the request.
func (r *Request) heldBackFrom() int64 {
	if r.Pinned && !r.AddsDisk {
		return noSeats
	}
	return int64(r.Priority)
}

// Fit is how a request would be met on one node. The zero value takes nothing.
type Fit struct {
	provisions []provision
	premade    []*v1.PersistentVolume
	// fills has the classes whose pools publish their capacity.
	fills storage.Fills
	// waste is that of the pre-made volumes, and roomless is as in Rating.
	waste    int
	roomless bool
}

// ForSuccessor returns the fit for claims whose names others still have. Whatever happens to those must not end its charges.
func (f *Fit) ForSuccessor() *Fit {
	apart := *f
	apart.provisions = slices.Clone(f.provisions)
	for i := range apart.provisions {
		apart.provisions[i].key += "/successor"
	}
	return &apart
}

// provision is a volume that a driver would make for the claim with the key, from one of the pools.
type provision struct {
	key string
	demand
	pools []*pool
}

// Fit checks a request against a node. Exactly one of its results is nil.
func (l *Ledger) Fit(request *Request, node *v1.Node) (fit *Fit, shortfall *storage.Shortfall) {
	l.read(l.hasNewPools, l.attachNewPools, func() {
		fit, shortfall = l.fit(request, node)
	})
	return fit, shortfall
}

// fit only reads. The caller holds either lock, and the charges are attached to all pools.
func (l *Ledger) fit(request *Request, node *v1.Node) (*Fit, *storage.Shortfall) {
	fit := &Fit{}
	wants, shortfall := l.newVolumes(fit, request, node)
	if shortfall == nil {
		shortfall = l.fitWithMoves(fit, request, node, wants)
	}
	if shortfall == nil {
		return fit, nil
	}
	if request.Refused != nil {
		request.Refused(shortfall, node)
	}
	return nil, shortfall
}

// fitWithMoves adds new volumes to a fit, and those that follow the pod if they must or can come too.
func (l *Ledger) fitWithMoves(fit *Fit, request *Request, node *v1.Node, newVolumes []want) *storage.Shortfall {
	moves := l.moves(request, node)
	if len(moves) == 0 {
		return l.fitWants(fit, request, node, newVolumes)
	}
	withMoves := l.fitWants(fit, request, node, slices.Concat(newVolumes, moves))
	if withMoves == nil {
		return nil
	}
	if without := l.fitWants(fit, request, node, newVolumes); without != nil {
		return without
	}
	if request.WaitsForRoom {
		withMoves.Moves = true
		return withMoves
	}
	fit.roomless = true
	return nil
}

// fitWants checks some wants against the pools of each of their classes. It changes the fit only if all are met.
func (l *Ledger) fitWants(fit *Fit, request *Request, node *v1.Node, wants []want) *storage.Shortfall {
	var fills storage.Fills
	toCheck := l.wantsToCheck(request, node, wants)
	for i := range toCheck {
		w := &toCheck[i]
		isChecked := slices.ContainsFunc(toCheck[:i], func(earlier want) bool { return earlier.class.Name == w.class.Name })
		// A provisioner publishes nothing for a class that binds at once.
		hasNoFigures := !storage.Delayed(w.class) && !l.classes[w.class.Name].hasPools()
		if isChecked || hasNoFigures || !l.tracked(w.class) {
			continue
		}
		need := needOf(w, toCheck)
		checked := need
		if w.reading.Capacity != drivers.Sum {
			checked = need.Largest()
		}
		pools := l.poolsFor(request, w, node)
		if len(pools) == 0 && w.reading.Measured {
			return new(checked.Unmet(storage.Unmeasured))
		}
		roomiest, free, shortfall := l.bestPool(pools, request, checked)
		if shortfall != nil {
			return shortfall
		}
		if roomiest == nil {
			continue
		}
		if fills == nil {
			fills = storage.Fills{}
		}
		fills[w.class.Name] = l.fillOf(roomiest, request, node, free, need.Bytes)
	}
	fit.fills = fills
	for i := range wants {
		fit.provisions = append(fit.provisions, l.provisionOn(&wants[i], node))
	}
	return nil
}

// bestPool returns the roomiest pool that can meet a need, and its free space. That pool is nil if those that can meet it
// do not publish their capacity. If none can, it returns the shortfall of the one that comes closest.
func (l *Ledger) bestPool(pools []*pool, request *Request, need *storage.Need) (roomiest *pool, most int64, _ *storage.Shortfall) {
	closest := need.Unmet(storage.NoPool)
	anyFits := false
	for _, p := range pools {
		if !p.figures.Usable() {
			continue
		}
		free := l.freeFor(request, p)
		shortfall, fits := p.figures.Check(need, free)
		if !fits {
			if shortfall.Closer(&closest) {
				closest = shortfall
			}
			continue
		}
		anyFits = true
		roomier := roomiest == nil || free > most
		if p.figures.HasCapacity() && roomier {
			roomiest = p
			most = free
		}
	}
	if !anyFits {
		return nil, 0, new(closest)
	}
	return roomiest, most, nil
}

func (l *Ledger) fillOf(p *pool, request *Request, node *v1.Node, free, needed int64) storage.Fill {
	if !l.classes[p.class].reading.Capacity.Falls() {
		// Nothing is in flight in such a pool, but a burst should not all go to one node.
		free -= int64(min(l.comingTo(p.class, node, request), storage.MaxBytes))
	}
	// A volume that is in no one place says nothing of a pool that is.
	siteless := len(p.required) == 0
	provisioned := l.provisionedNear(p.class, node, siteless)
	return storage.FillOf(p.figures.Capacity, free, needed, provisioned)
}

// freeFor returns a pool's free space as one request sees it: without the charges for its own claims, and with those of
// its draft.
func (l *Ledger) freeFor(request *Request, p *pool) int64 {
	priority := request.heldBackFrom()
	free := p.free(priority)
	var buffer [4]*charge // It keeps the usual list off the heap.
	for _, c := range l.appendOwnCharges(buffer[:0], request) {
		if c.priority < priority {
			continue // It was not taken off.
		}
		for _, s := range c.shares {
			if s.pool == p {
				free += c.due(s)
			}
		}
	}
	for _, fit := range request.Draft {
		for i := range fit.provisions {
			if slices.Contains(fit.provisions[i].pools, p) {
				free -= fit.provisions[i].bytes
			}
		}
	}
	return free
}

// appendOwnCharges lists the charges that are for a request's own claims or its own seat.
func (l *Ledger) appendOwnCharges(own []*charge, request *Request) []*charge {
	addEntry := func(key string) {
		if e := l.claims[key]; e != nil && !slices.Contains(own, e.charge) {
			own = append(own, e.charge)
		}
	}
	for _, claim := range request.Claims {
		if storage.Unplaced(claim) {
			addEntry(storage.Key(claim))
			continue
		}
		if claim.Spec.VolumeName != "" {
			addEntry(moveKey(storage.Key(claim)))
		}
		// Nothing tells whether the figure includes a found volume, and its member has nowhere else to go.
		if c := l.landed[claim.Spec.VolumeName]; c != nil && c.phase == chargeFound {
			own = append(own, c)
		}
	}
	if seat := l.holds[request.Seat]; seat != nil {
		for _, key := range seat.claims {
			addEntry(key)
		}
	}
	return own
}
