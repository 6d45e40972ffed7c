package ledger

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/storage"
)

// Request is one pod's question to the ledger.
type Request struct {
	// Claims are all the pod's claims. Those that have a volume or a selected node cost nothing more.
	Claims   []*v1.PersistentVolumeClaim
	Priority int32
	// Pinned pods have data already. Seats do not hold them back, nor does a failure on the only node that they have.
	Pinned bool
	// Seat is the owner whose hold is the pod's own.
	Seat string
	// Draft is what the members planned before it will take.
	Draft []*Fit
	// Refused, if set, is told of a shortfall while the ledger is locked, so that it can ask to hear of freed space
	// without missing any.
	Refused func(*storage.Shortfall)
}

// Fit is how a request would be met on one node.
type Fit struct {
	provisions []provision
	premade    []*v1.PersistentVolume
	// fills has the classes whose pools publish their capacity.
	fills map[string]fill
}

type provision struct {
	key string
	demand
	pools []*pool
}

// Fit checks a request against a node.
func (l *Ledger) Fit(request *Request, node *v1.Node) (*Fit, *storage.Shortfall) {
	l.mu.Lock()
	defer l.unlock()
	return l.fit(request, node)
}

func (l *Ledger) fit(request *Request, node *v1.Node) (*Fit, *storage.Shortfall) {
	l.attachAll()
	byClass := map[string][]*v1.PersistentVolumeClaim{}
	for _, claim := range request.Claims {
		if storage.Unplaced(claim) {
			name := volume.GetPersistentVolumeClaimClass(claim)
			byClass[name] = append(byClass[name], claim)
		}
	}
	fit := &Fit{}
	for _, name := range slices.Sorted(maps.Keys(byClass)) {
		// A claim of any other class is bound before its pod is scheduled.
		if class := l.objects.Class(name); storage.Delayed(class) {
			if shortfall := l.fitClass(fit, request, node, class, byClass[name]); shortfall != nil {
				if request.Refused != nil {
					request.Refused(shortfall)
				}
				return nil, shortfall
			}
		}
	}
	return fit, nil
}

func (l *Ledger) tracked(class *storagev1.StorageClass) bool {
	driver := l.objects.Driver(class.Provisioner)
	return driver != nil && ptr.Deref(driver.Spec.StorageCapacity, false)
}

func (l *Ledger) fitClass(
	fit *Fit, request *Request, node *v1.Node, class *storagev1.StorageClass, claims []*v1.PersistentVolumeClaim,
) *storage.Shortfall {
	claims = l.matchPremade(fit, request, node, class.Name, claims)
	if len(claims) == 0 {
		return nil
	}
	shortfall := &storage.Shortfall{Class: class.Name}
	for _, claim := range claims {
		shortfall.Claims = append(shortfall.Claims, claim.Name)
		shortfall.Needed = storage.Plus(shortfall.Needed, storage.Size(claim))
	}
	if class.Provisioner == volume.NotSupportedProvisioner {
		return shortfall
	}
	for _, claim := range claims {
		if f := l.failures[storage.Key(claim)][node.Name]; f != nil && l.clock.Now().Before(f.until) && !request.Pinned {
			return &storage.Shortfall{Obstacle: storage.Failed, Class: class.Name, Claims: []string{claim.Name}}
		}
	}
	if !l.tracked(class) {
		return nil
	}

	pools := l.classes[class.Name].poolsAt(node.Labels)
	roomiest, left, closest := l.bestPool(pools, request, claims, shortfall)
	if closest != nil {
		return closest
	}
	if roomiest != nil {
		if fit.fills == nil {
			fit.fills = map[string]fill{}
		}
		fit.fills[class.Name] = l.classes[class.Name].fill(roomiest, node, shortfall.Needed, left)
	}
	for _, claim := range claims {
		fit.provisions = append(fit.provisions, provision{
			storage.Key(claim), demand{class: class.Name, site: node.Labels, bytes: storage.Size(claim)}, pools,
		})
	}
	return nil
}

// matchPremade gives claims the pre-made volumes that suit them, smallest first as the volume binder does, and returns
// the others in that order.
func (l *Ledger) matchPremade(
	fit *Fit, request *Request, node *v1.Node, class string, claims []*v1.PersistentVolumeClaim,
) []*v1.PersistentVolumeClaim {
	slices.SortStableFunc(claims, func(a, b *v1.PersistentVolumeClaim) int {
		return cmp.Compare(storage.Size(a), storage.Size(b))
	})
	if l.classes[class] == nil {
		return claims
	}
	var free []*v1.PersistentVolume
	for pv := range l.classes[class].premade.near(node.Labels) {
		own := l.holds[request.Seat] != nil && l.holds[request.Seat].volumes[pv.Name] != ""
		drafted := slices.ContainsFunc(request.Draft, func(f *Fit) bool {
			return slices.ContainsFunc(f.premade, func(other *v1.PersistentVolume) bool { return other.Name == pv.Name })
		})
		if !drafted && (own || request.Pinned || l.heldVolumes[pv.Name] == 0) {
			free = append(free, pv)
		}
	}
	return slices.DeleteFunc(claims, func(claim *v1.PersistentVolumeClaim) bool {
		// The error is for a selector that does not parse, which matches nothing.
		pv, _ := volume.FindMatchingVolume(claim, free, node, nil, true, true)
		if pv != nil {
			fit.premade = append(fit.premade, pv)
			free = slices.DeleteFunc(free, func(other *v1.PersistentVolume) bool { return other == pv })
		}
		return pv != nil
	})
}

// bestPool returns the roomiest pool that publishes its capacity, and what it would have left after the claims, which are
// sorted by size. If no pool can take them, it completes the shortfall for the one that comes closest.
func (l *Ledger) bestPool(
	pools []*pool, request *Request, claims []*v1.PersistentVolumeClaim, sum *storage.Shortfall,
) (*pool, int64, *storage.Shortfall) {
	largest := claims[len(claims)-1]
	size := storage.Size(largest)
	closest := *sum
	closest.Obstacle = storage.NoPool
	var roomiest *pool
	left, fits := unknown, false
	for _, p := range pools {
		var shortfall storage.Shortfall
		switch free := l.freeFor(request, p); {
		case p.capacity == unknown && p.largest == unknown:
			continue
		case p.capacity != unknown && sum.Needed > free:
			shortfall = storage.Shortfall{
				Obstacle: storage.NoRoom, Class: sum.Class, Claims: sum.Claims,
				Needed: sum.Needed, Available: max(free, 0), InFlight: p.capacity - free,
			}
		case p.largest != unknown && size > p.largest:
			shortfall = storage.Shortfall{
				Obstacle: storage.TooLarge, Class: sum.Class, Claims: []string{largest.Name}, Needed: size, Available: p.largest,
			}
		default:
			if fits = true; p.capacity != unknown && free-sum.Needed > left {
				roomiest, left = p, free-sum.Needed
			}
			continue
		}
		if shortfall.Closer(&closest) {
			closest = shortfall
		}
	}
	if fits {
		return roomiest, left, nil
	}
	return nil, 0, &closest
}

// freeFor returns a pool's free space as one request sees it: without the charges for its own claims, and with those of
// its draft.
func (l *Ledger) freeFor(request *Request, p *pool) int64 {
	priority := int64(request.Priority)
	if request.Pinned {
		priority = noSeats
	}
	var own []*charge
	addEntry := func(key string) {
		if e := l.claims[key]; e != nil && !slices.Contains(own, e.charge) {
			own = append(own, e.charge)
		}
	}
	for _, claim := range request.Claims {
		if storage.Unplaced(claim) {
			addEntry(storage.Key(claim))
		} else if c := l.landed[claim.Spec.VolumeName]; c != nil && !c.made.IsZero() {
			// After a restart nothing tells whether the figure includes it, and the member has nowhere else to go.
			own = append(own, c)
		}
	}
	if h := l.holds[request.Seat]; h != nil {
		for _, key := range h.claims {
			addEntry(key)
		}
	}

	free := p.free(priority)
	for _, c := range own {
		for _, s := range c.shares {
			if s.pool == p && c.priority >= priority {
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
