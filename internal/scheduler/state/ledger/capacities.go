package ledger

import (
	"cmp"
	"maps"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/model/measured"
	"berth.dev/berth/internal/model/storage"
)

// ObserveCapacity records a new or changed CSIStorageCapacity.
func (l *Ledger) ObserveCapacity(object *storagev1.CSIStorageCapacity) {
	// Its class and topology are immutable. One without a topology is within no node's reach.
	selector, err := metav1.LabelSelectorAsSelector(object.NodeTopology)
	if err != nil || object.NodeTopology == nil {
		return
	}
	l.mu.Lock()
	defer l.unlock()
	key := capacityKey(object)
	c := l.ensureClass(object.StorageClassName)
	p := c.poolsBySelector[selector.String()]
	if old := l.published[key]; old != nil && old != p {
		l.withdraw(key) // It was deleted and made again while the watch was down.
	}
	if p == nil {
		p = newPool(object, selector)
		c.addPool(p)
		l.newPools = true
	} else {
		l.attachNewPools() // A fall of the figure is credited only to the charges that the pool has.
	}
	l.published[key] = p
	p.objects[key] = object
	l.publish(p)
}

// ForgetCapacity records that a CSIStorageCapacity is gone.
func (l *Ledger) ForgetCapacity(object *storagev1.CSIStorageCapacity) {
	l.mu.Lock()
	defer l.unlock()
	l.withdraw(capacityKey(object))
}

func capacityKey(object *storagev1.CSIStorageCapacity) string {
	return object.Namespace + "/" + object.Name
}

func newPool(object *storagev1.CSIStorageCapacity, selector labels.Selector) *pool {
	return &pool{
		class:    object.StorageClassName,
		selector: selector,
		required: storage.RequiredBySelector(object.NodeTopology),
		objects:  map[string]*storagev1.CSIStorageCapacity{},
		created:  object.CreationTimestamp.Time,
		figures:  storage.NoFigures(),
		seats:    map[int64]int64{},
		booked:   map[*charge]*share{},
		open:     map[*charge]*share{},
	}
}

// withdraw removes an object from its pool. The pool goes with its last object.
func (l *Ledger) withdraw(key string) {
	p := l.published[key]
	if p == nil {
		return
	}
	delete(l.published, key)
	delete(p.objects, key)
	if len(p.objects) == 0 {
		l.classes[p.class].removePool(p)
		l.replaceMeasured(p, nil)
		return
	}
	l.publish(p)
}

// publish takes a pool's figures from the newest of its objects.
func (l *Ledger) publish(p *pool) {
	newest := slices.MaxFunc(slices.Collect(maps.Values(p.objects)), func(a, b *storagev1.CSIStorageCapacity) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	measuredBefore := p.measured
	l.replaceMeasured(p, measured.FigureIn(newest))
	l.touch(p)
	before := p.figures
	p.figures = storage.FiguresOf(newest)
	if fall := coveredBy(p.figures.FallSince(before), measuredBefore, p.measured); fall > 0 {
		p.credit(fall)
	}
	// More free space needs no word here: unlock announces it.
	if p.figures.LoosenedSince(before) {
		l.freed(p.class, p.free(noSeats))
	}
}
