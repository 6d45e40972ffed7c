// Package horizon owns what the scheduler knows of nodes beyond the present moment: which have only just been deleted,
// which an autoscaler could add, and which will never have a storage class's volumes. It also wakes the members that wait
// for a time.
//
// The rules are in the model's packages prospect and supply. This package feeds them, and keeps their answers for as long as
// those hold. Deleted nodes are remembered in memory. A standby does so too, so a change of leader loses nothing.
//
// One lock guards it. It is held while the informers' stores are read, and nests only around the waker's.
package horizon

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/source/autoscalers"
	"berth.dev/berth/internal/source/objects"
)

// Horizon is safe for concurrent use.
type Horizon struct {
	// Autoscalers may be replaced until the informers start.
	Autoscalers *autoscalers.Watcher

	objects *objects.Cache
	waker   *requeue.Waker
	clock   clock.PassiveClock

	mu sync.Mutex
	// fleet is the latest that has been seen. marks, zones and starting are what its nodes show.
	fleet    *topology.Fleet
	starting prospect.Starting
	marks    prospect.Marks
	zones    map[string]bool
	// deleted are the nodes that earlier fleets had, by name. Each has the time as its DeletionTimestamp.
	deleted map[string]*v1.Node
	// emptyZones has the offers of each zone that has volumes and no node.
	emptyZones map[string][]prospect.Offer
	// prospects were made from offers. They are nil while they are outdated.
	prospects *prospect.Prospects
	offers    []prospect.Offer
	// canAsk is true while a request for a node would reach an autoscaler that can add one.
	canAsk bool

	drivers drivers
	// alarms has, for each database, when its waiting members must be tried again.
	alarms map[group.Key]time.Time
}

// New returns a Horizon that knows of no autoscaler.
func New(cache *objects.Cache, waker *requeue.Waker, clock clock.PassiveClock) *Horizon {
	return &Horizon{
		Autoscalers: autoscalers.Fixed(nil),
		objects:     cache,
		waker:       waker,
		clock:       clock,
		deleted:     map[string]*v1.Node{},
		emptyZones:  map[string][]prospect.Offer{},
		drivers:     newDrivers(),
		alarms:      map[group.Key]time.Time{},
	}
}

// Prospects returns a fleet with the nodes that may come. It returns the same pointer until they change.
func (h *Horizon) Prospects(fleet *topology.Fleet) *prospect.Prospects {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refresh()
	if fleet != h.fleet {
		// A node has changed since the caller got its fleet, which therefore may still have one that is deleted.
		return prospect.New(fleet, h.offers, h.deletedFrom(fleet))
	}
	return h.prospects
}

// CanAsk reports whether a request for a node would reach an autoscaler that can add one. Waiting pods are woken when that
// changes.
func (h *Horizon) CanAsk() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refresh()
	return h.canAsk
}

// MayOfferMore reports whether the autoscalers may be able to add nodes that earlier prospects knew nothing of. It asks the
// API server, and so belongs to the binding.
func (h *Horizon) MayOfferMore(ctx context.Context, earlier *prospect.Prospects) bool {
	caughtUp := h.Autoscalers.Reread(ctx)
	if !caughtUp {
		return true
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refresh()
	return slices.ContainsFunc(h.offers, func(offer prospect.Offer) bool { return !earlier.Includes(offer) })
}

// refresh brings the prospects up to date, and wakes the waiting members if that may help one.
func (h *Horizon) refresh() {
	now := h.clock.Now()
	if fleet := h.objects.Fleet(); fleet != h.fleet {
		h.follow(fleet, now)
	}
	signs := h.Autoscalers.Signs(now)
	signs.Marks = h.marks
	h.starting = h.starting.Young(now)
	onDemand := signs.Offers()
	offers := slices.Concat(onDemand, h.volumeOffers(), h.starting.Offers())
	canAsk := signs.TakesRequests && len(onDemand) > 0
	if canAsk != h.canAsk || !reflect.DeepEqual(offers, h.offers) {
		h.offers = offers
		h.canAsk = canAsk
		h.outdate()
	}
	if h.prospects == nil {
		h.prospects = prospect.New(h.fleet, h.offers, h.deletedFrom(h.fleet))
	}
}

func (h *Horizon) outdate() {
	h.prospects = nil
	h.waker.Wake(requeue.Nodes{})
}

// follow moves on to a new fleet. Deletions are found by comparing the two, since the store can be ahead of any handler.
func (h *Horizon) follow(fleet *topology.Fleet, now time.Time) {
	for i := 0; h.fleet != nil && i < h.fleet.Len(); i++ {
		node := h.fleet.Node(i)
		if _, exists := fleet.Index(node.Name); !exists {
			meta := metav1.ObjectMeta{Name: node.Name, Labels: node.Labels, DeletionTimestamp: &metav1.Time{Time: now}}
			h.deleted[node.Name] = &v1.Node{ObjectMeta: meta, Spec: node.Spec}
		}
	}
	h.fleet = fleet
	h.starting = prospect.StartingIn(fleet)
	h.marks = prospect.Marks{}
	h.zones = map[string]bool{}
	for i := range fleet.Len() {
		node := fleet.Node(i)
		delete(h.deleted, node.Name)
		h.marks.Add(node)
		for key, value := range node.Labels {
			if prospect.IsZoneKey(key) {
				h.zones[value] = true
			}
		}
	}
	h.prospects = nil
}

// deletedFrom returns, in order, the remembered nodes that a fleet lacks.
func (h *Horizon) deletedFrom(fleet *topology.Fleet) []*v1.Node {
	var nodes []*v1.Node
	for _, name := range slices.Sorted(maps.Keys(h.deleted)) {
		if _, exists := fleet.Index(name); !exists {
			nodes = append(nodes, h.deleted[name])
		}
	}
	return nodes
}

// volumeOffers returns those of the zones that have a bound volume, and no node. Reading a zone's volumes takes a while,
// so it is done once for each tick.
func (h *Horizon) volumeOffers() []prospect.Offer {
	var offers []prospect.Offer
	for _, zone := range h.objects.ZonesWithVolumes() {
		if h.zones[zone] {
			continue
		}
		if h.emptyZones[zone] == nil {
			h.emptyZones[zone] = prospect.VolumeOffers(zone, h.objects.VolumesIn(zone), h.objects.IsMounted)
		}
		offers = append(offers, h.emptyZones[zone]...)
	}
	return offers
}

// WakeAt has a database's waiting members tried again at a time, unless they are due earlier.
func (h *Horizon) WakeAt(key group.Key, at time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if earlier, set := h.alarms[key]; !set || at.Before(earlier) {
		h.alarms[key] = at
	}
}

// Tick runs the timers on to the clock's time. Call it several times a second.
func (h *Horizon) Tick() {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.clock.Now()
	for name, node := range h.deleted {
		if now.Sub(node.DeletionTimestamp.Time) >= prospect.Patience {
			delete(h.deleted, name)
			h.outdate()
		}
	}
	clear(h.emptyZones)
	h.refresh()
	h.tickDrivers(now)
	for key, at := range h.alarms {
		if !now.Before(at) {
			delete(h.alarms, key)
			h.waker.Wake(requeue.Database(key))
		}
	}
}
