package ledger

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/storage"
)

// Request is one pod's question to the ledger. The ledger only reads it, so parallel calls may share one.
type Request struct {
	// Claims are all the pod's claims. Those that have a volume or a selected node cost nothing more.
	Claims   []*v1.PersistentVolumeClaim
	Priority int32
	// Pinned pods have data already. Seats do not hold them back, nor does a failure on the only node that they have.
	Pinned bool
	// AddsDisk is true of a pinned pod that needs a volume which it did not have before. Seats hold against that.
	AddsDisk bool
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
}

// provision is a volume that a driver would make for the claim with the key, from one of the pools.
type provision struct {
	key string
	demand
	pools []*pool
}

// Tracked reports whether the fit takes space from a pool that its driver publishes.
func (f *Fit) Tracked() bool { return len(f.provisions) > 0 }

// Penalties compares the fits of one request on several nodes, in points of a score. The best has 0.
func Penalties(fits []*Fit) []float64 {
	fills := make([]storage.Fills, len(fits))
	for i, fit := range fits {
		fills[i] = fit.fills
	}
	return storage.Penalties(fills)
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
	byClass := map[string][]*v1.PersistentVolumeClaim{}
	for _, claim := range request.Claims {
		if storage.Unplaced(claim) {
			name := volume.GetPersistentVolumeClaimClass(claim)
			byClass[name] = append(byClass[name], claim)
		}
	}
	fit := &Fit{}
	for _, name := range slices.Sorted(maps.Keys(byClass)) {
		class := l.lookup.Class(name)
		if !storage.Delayed(class) {
			continue // Its claims are bound before their pod is scheduled.
		}
		shortfall := l.fitClass(fit, request, node, class, byClass[name])
		if shortfall == nil {
			continue
		}
		if request.Refused != nil {
			request.Refused(shortfall, node)
		}
		return nil, shortfall
	}
	return fit, nil
}

// fitClass adds the claims of one class to a fit: with pre-made volumes where it can, and else with new ones.
func (l *Ledger) fitClass(
	fit *Fit, request *Request, node *v1.Node, class *storagev1.StorageClass, claims []*v1.PersistentVolumeClaim,
) *storage.Shortfall {
	// The volume binder, too, matches the smallest claim first.
	slices.SortStableFunc(claims, func(a, b *v1.PersistentVolumeClaim) int {
		return cmp.Compare(storage.Size(a), storage.Size(b))
	})
	claims = l.matchPremade(fit, request, node, class.Name, claims)
	if len(claims) == 0 {
		return nil
	}
	need := storage.NeedOf(class.Name, claims)
	if class.Provisioner == volume.NotSupportedProvisioner {
		return new(need.Unmet(storage.NoVolume))
	}
	if paused := l.pausedClaim(claims, node.Name); paused != nil && !request.Pinned {
		return &storage.Shortfall{Obstacle: storage.Failed, Class: class.Name, Claims: []string{paused.Name}}
	}
	if !l.tracked(class) {
		return nil
	}

	pools := l.classes[class.Name].poolsAt(node.Labels)
	roomiest, free, shortfall := l.bestPool(pools, request, &need)
	if shortfall != nil {
		return shortfall
	}
	if roomiest != nil {
		if fit.fills == nil {
			fit.fills = storage.Fills{}
		}
		fit.fills[class.Name] = l.fillOf(roomiest, node, free, need.Bytes)
	}
	for _, claim := range claims {
		fit.provisions = append(fit.provisions, provision{key: storage.Key(claim), demand: demandOf(claim, node.Labels), pools: pools})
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

func (l *Ledger) fillOf(p *pool, node *v1.Node, free, needed int64) storage.Fill {
	// A volume that is in no one place says nothing of a pool that is.
	siteless := len(p.required) == 0
	provisioned := l.stocks.Near(p.class, node.Labels, siteless)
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
