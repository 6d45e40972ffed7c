package ledger

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

const (
	unknown int64 = -1
	// noSeats is a priority that no seat has.
	noSeats int64 = math.MaxInt32 + 1
)

// class is what one storage class has to offer.
type class struct {
	pools      segments[*pool]
	bySelector map[string]*pool
	// premade are the volumes that wait for a claim.
	premade segments[*v1.PersistentVolume]
	byName  map[string]*v1.PersistentVolume
	// stocks are the volumes that have been provisioned.
	stocks segments[*stock]
	bySite map[string]*stock

	// byNode caches the pools of each node of fleet.
	fleet  *topology.Fleet
	byNode [][]*pool
}

func (l *Ledger) class(name string) *class {
	if l.classes[name] == nil {
		l.classes[name] = &class{bySelector: map[string]*pool{}, byName: map[string]*v1.PersistentVolume{}, bySite: map[string]*stock{}}
	}
	return l.classes[name]
}

func (c *class) poolsAt(site map[string]string) []*pool {
	if c == nil {
		return nil
	}
	var pools []*pool
	for p := range c.pools.near(site) {
		if p.selector.Matches(labels.Set(site)) {
			pools = append(pools, p)
		}
	}
	return pools
}

// pool is a storage class in one topology segment.
type pool struct {
	class    string
	selector labels.Selector
	required map[string]string
	// objects describe it. There is more than one while a provisioner replaces its objects.
	objects map[string]*storagev1.CSIStorageCapacity
	created time.Time
	// capacity and largest are the published figures, or unknown.
	capacity, largest int64

	// firm is what is in flight, and seats what seats keep, by priority.
	firm  int64
	seats map[int64]int64
	// open are the charges that the published figure may come to include.
	open map[*charge]*share
}

// free returns the space left by the charges in flight, and by the seats of at least the given priority.
func (p *pool) free(priority int64) int64 {
	if p.capacity == unknown {
		return storage.MaxBytes
	}
	free := p.capacity - p.firm
	if priority == noSeats || len(p.seats) == 0 {
		return free
	}
	for seatPriority, bytes := range p.seats {
		if seatPriority >= priority {
			free -= bytes
		}
	}
	return free
}

func figure(q *resource.Quantity) int64 {
	if q == nil {
		return unknown
	}
	return storage.BytesOf(v1.ResourceList{v1.ResourceStorage: *q})
}

// ObserveCapacity records a new or changed CSIStorageCapacity.
func (l *Ledger) ObserveCapacity(object *storagev1.CSIStorageCapacity) {
	// Its class and topology are immutable. One without a topology is within no node's reach.
	selector, err := metav1.LabelSelectorAsSelector(object.NodeTopology)
	if err != nil || object.NodeTopology == nil {
		return
	}
	l.mu.Lock()
	defer l.unlock()
	key, c := object.Namespace+"/"+object.Name, l.class(object.StorageClassName)
	p := c.bySelector[selector.String()]
	if old := l.published[key]; old != nil && old != p {
		l.withdraw(key) // It was deleted and made again while the watch was down.
	}
	if p == nil {
		p = &pool{
			class: object.StorageClassName, selector: selector, required: requiredBy(object.NodeTopology),
			objects: map[string]*storagev1.CSIStorageCapacity{}, created: object.CreationTimestamp.Time,
			capacity: unknown, largest: unknown, seats: map[int64]int64{}, open: map[*charge]*share{},
		}
		c.bySelector[selector.String()], c.fleet = p, nil
		c.pools.add(p.required, p)
		l.unattached = true
	} else {
		l.attachAll()
	}
	l.published[key], p.objects[key] = p, object
	l.publish(p)
}

// ForgetCapacity records that a CSIStorageCapacity is gone.
func (l *Ledger) ForgetCapacity(object *storagev1.CSIStorageCapacity) {
	l.mu.Lock()
	defer l.unlock()
	l.withdraw(object.Namespace + "/" + object.Name)
}

func (l *Ledger) withdraw(key string) {
	p := l.published[key]
	if p == nil {
		return
	}
	delete(l.published, key)
	delete(p.objects, key)
	if len(p.objects) > 0 {
		l.publish(p)
		return
	}
	c := l.classes[p.class]
	c.pools.remove(p.required, p)
	delete(c.bySelector, p.selector.String())
	c.fleet = nil
}

func requiredBy(selector *metav1.LabelSelector) map[string]string {
	required := map[string]string{}
	maps.Copy(required, selector.MatchLabels)
	for _, req := range selector.MatchExpressions {
		if req.Operator == metav1.LabelSelectorOpIn && len(req.Values) == 1 {
			required[req.Key] = req.Values[0]
		}
	}
	return required
}

// publish takes a pool's figures from the newest of its objects.
func (l *Ledger) publish(p *pool) {
	newest := slices.MaxFunc(slices.Collect(maps.Values(p.objects)), func(a, b *storagev1.CSIStorageCapacity) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	capacity, largest := figure(newest.Capacity), figure(newest.MaximumVolumeSize)
	l.touch(p)
	if capacity != unknown && capacity < p.capacity {
		p.credit(p.capacity - capacity)
	}
	reshaped := (capacity == unknown) != (p.capacity == unknown) || (largest == unknown) != (p.largest == unknown) ||
		largest > p.largest
	p.capacity, p.largest = capacity, largest
	if reshaped {
		l.freed(p.class, p.free(noSeats))
	}
}

// credit takes a fall of the published figure as evidence that it now includes so many bytes of the open charges.
// An update alone is no evidence: it may have been measured before they were made.
func (p *pool) credit(bytes int64) {
	for _, c := range slices.SortedFunc(maps.Keys(p.open), compareCharges) {
		s := p.open[c]
		covered := min(bytes, c.bytes-s.covered)
		p.firm -= c.due(s)
		s.covered += covered
		p.firm += c.due(s)
		if s.covered == c.bytes {
			delete(p.open, c)
		}
		if bytes -= covered; bytes == 0 {
			return
		}
	}
}

// FreeByNode calls visit for each node of the fleet that has a pool of the class. It gives the most free space of the
// node's pools, without the seats and with them.
func (l *Ledger) FreeByNode(name string, fleet *topology.Fleet, visit func(node int, free, besideSeats int64)) {
	l.mu.Lock()
	defer l.unlock()
	l.attachAll()
	c := l.classes[name]
	if c == nil || len(c.bySelector) == 0 {
		return
	}
	if c.fleet != fleet {
		c.fleet, c.byNode = fleet, make([][]*pool, fleet.Len())
		for i := range c.byNode {
			c.byNode[i] = c.poolsAt(fleet.Node(i).Labels)
		}
	}
	for node, pools := range c.byNode {
		var free, besideSeats int64
		for _, p := range pools {
			free, besideSeats = max(free, p.free(noSeats)), max(besideSeats, p.free(math.MinInt32))
		}
		if len(pools) > 0 {
			visit(node, free, besideSeats)
		}
	}
}

// NeedsFreeSpace reports whether a claim can only be met from what FreeByNode gives: its driver tracks capacity, no
// pre-made volume could serve, and it is not charged already.
func (l *Ledger) NeedsFreeSpace(claim *v1.PersistentVolumeClaim) bool {
	l.mu.Lock()
	defer l.unlock()
	class := l.objects.Class(volume.GetPersistentVolumeClaimClass(claim))
	if !storage.Delayed(class) || !l.tracked(class) || len(l.class(class.Name).byName) > 0 {
		return false
	}
	e := l.claims[storage.Key(claim)]
	return e == nil || e.charge.priority != noSeats
}

// NodeLocal reports whether a class has pools or pre-made volumes that belong to single nodes.
func (l *Ledger) NodeLocal(name string, fleet *topology.Fleet) bool {
	l.mu.Lock()
	defer l.unlock()
	c := l.classes[name]
	return c != nil && (c.pools.anyKey(fleet.NamesNode) || c.premade.anyKey(fleet.NamesNode))
}
