package ledger

import (
	"math"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/storage"
)

// The weights of Penalties. Greater ones even out the disks at the expense of CPU and memory.
const (
	unevennessWeight = 60
	scarcityWeight   = 20
	// smallShare is the share of a pool below which a request's size no longer weakens the pull towards emptier pools.
	smallShare = 0.1
)

// fill is the fraction of a pool that is taken, and the fraction that a request adds.
//
// A driver publishes only what is free, so a pool's size is that figure plus the volumes provisioned at its site. This is
// good enough to compare nodes. Whether a claim fits never rests on it.
type fill struct{ taken, added float64 }

// Tracked reports whether the fit takes space from a pool that its driver publishes.
func (f *Fit) Tracked() bool { return len(f.provisions) > 0 }

// Penalties compares the fits of one request on several nodes, in points of a score. The best has 0.
//
// In each class, a fit pays for what it adds to the variance of the pools' fills, and for the share that it takes of the
// space that is left.
func Penalties(fits []*Fit) []float64 {
	sums, counts := map[string]fill{}, map[string]float64{}
	for _, fit := range fits {
		for class, f := range fit.fills {
			sums[class] = fill{sums[class].taken + f.taken, sums[class].added + f.added}
			counts[class]++
		}
	}
	penalties, least := make([]float64, len(fits)), math.Inf(1)
	for i, fit := range fits {
		for class, f := range fit.fills {
			if f.added > 0 {
				mean := fill{sums[class].taken / counts[class], sums[class].added / counts[class]}
				variance := f.added * (2*(f.taken-mean.taken) + f.added) * max(1, smallShare/mean.added)
				penalties[i] += unevennessWeight*variance + scarcityWeight*f.added/max(1-f.taken, f.added)
			}
		}
		least = min(least, penalties[i])
	}
	for i := range penalties {
		penalties[i] -= least
	}
	return penalties
}

// stock sums the provisioned volumes of one class at one site.
type stock struct {
	class   *class
	site    labels.Set
	volumes map[string]int64
	bytes   int64
}

// fill returns the fill of a pool that has so much left after a request.
func (c *class) fill(p *pool, node *v1.Node, needed, left int64) fill {
	size := max(float64(p.capacity), 1)
	for s := range c.stocks.near(node.Labels) {
		// A volume that is in no one place says nothing of a pool that is.
		if len(s.site) > 0 || len(p.required) == 0 {
			size += float64(s.bytes)
		}
	}
	return fill{taken: 1 - float64(left+needed)/size, added: float64(needed) / size}
}

// count adds a volume to its stock, if a driver made it.
func (l *Ledger) count(pv *v1.PersistentVolume) {
	l.discount(pv.Name)
	if pv.Annotations[volume.AnnDynamicallyProvisioned] == "" {
		return
	}
	c, site := l.class(volume.GetPersistentVolumeClass(pv)), labels.Set(requiredLabels(pv))
	s := c.bySite[site.String()]
	if s == nil {
		s = &stock{class: c, site: site, volumes: map[string]int64{}}
		c.bySite[site.String()] = s
		c.stocks.add(site, s)
	}
	l.stockOf[pv.Name], s.volumes[pv.Name] = s, storage.BytesOf(pv.Spec.Capacity)
	s.bytes += s.volumes[pv.Name]
}

func (l *Ledger) discount(name string) {
	s := l.stockOf[name]
	if s == nil {
		return
	}
	s.bytes -= s.volumes[name]
	delete(s.volumes, name)
	delete(l.stockOf, name)
	if len(s.volumes) == 0 {
		delete(s.class.bySite, s.site.String())
		s.class.stocks.remove(s.site, s)
	}
}
