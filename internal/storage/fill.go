package storage

import (
	"math"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/volume"
)

// Fill is the fraction of a pool that is taken, without a request and with it.
//
// A driver publishes only what is free, so a pool's size is that figure plus the volumes provisioned at its site. This is
// good enough to compare nodes. Whether a claim fits never rests on it.
type Fill struct{ Before, After float64 }

// Unevenness returns how much the request adds to the pool's squared distance from a mean fill.
func (f Fill) Unevenness(mean float64) float64 {
	return math.Pow(f.After-mean, 2) - math.Pow(f.Before-mean, 2)
}

// stock sums the provisioned volumes of one class at one site.
type stock struct {
	class   *class
	site    labels.Set
	volumes map[string]int64
	bytes   int64
}

// fill returns the Fill of a pool that has so much left after a request.
func (c *class) fill(p *pool, node *v1.Node, needed, left int64) Fill {
	size := max(float64(p.capacity), 1)
	for s := range c.stocks.near(node.Labels) {
		size += float64(s.bytes)
	}
	return Fill{Before: 1 - float64(left+needed)/size, After: 1 - float64(left)/size}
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
	l.stockOf[pv.Name], s.volumes[pv.Name] = s, bytesOf(pv.Spec.Capacity)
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
