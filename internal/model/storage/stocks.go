package storage

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/volume"
)

// Stocks sums the volumes that drivers have provisioned, by class and site. A driver publishes only what is free, so
// these sums are what tells how large a pool is.
type Stocks struct {
	byKey    map[stockKey]*stock
	byVolume map[string]*stock
	byClass  map[string]*Segments[*stock]
}

type stockKey struct{ class, site string }

// stock is the provisioned volumes of one class at one site.
type stock struct {
	key  stockKey
	site map[string]string
	// volumes has the size of each volume by name, and bytes is their sum.
	volumes map[string]int64
	bytes   int64
}

// NewStocks returns empty stocks.
func NewStocks() *Stocks {
	return &Stocks{
		byKey:    map[stockKey]*stock{},
		byVolume: map[string]*stock{},
		byClass:  map[string]*Segments[*stock]{},
	}
}

// Set counts a volume in place of any earlier one of its name, if a driver made it.
func (s *Stocks) Set(pv *v1.PersistentVolume) {
	s.Remove(pv.Name)
	if pv.Annotations[volume.AnnDynamicallyProvisioned] == "" {
		return
	}
	size := BytesOf(pv.Spec.Capacity)
	st := s.stockAt(volume.GetPersistentVolumeClass(pv), RequiredByVolume(pv))
	st.volumes[pv.Name] = size
	st.bytes += size
	s.byVolume[pv.Name] = st
}

// stockAt returns the stock of a class at a site, and makes it if there is none.
func (s *Stocks) stockAt(class string, site map[string]string) *stock {
	key := stockKey{class: class, site: labels.Set(site).String()}
	if st := s.byKey[key]; st != nil {
		return st
	}
	st := &stock{key: key, site: site, volumes: map[string]int64{}}
	s.byKey[key] = st
	if s.byClass[class] == nil {
		s.byClass[class] = &Segments[*stock]{}
	}
	s.byClass[class].Add(site, st)
	return st
}

// Remove stops counting the named volume.
func (s *Stocks) Remove(name string) {
	st := s.byVolume[name]
	if st == nil {
		return
	}
	st.bytes -= st.volumes[name]
	delete(st.volumes, name)
	delete(s.byVolume, name)
	if len(st.volumes) == 0 {
		delete(s.byKey, st.key)
		s.byClass[st.key.class].Remove(st.site, st)
	}
}

// Near returns the bytes of a class's volumes at the sites around a node. Volumes that are at no one site count only if
// withSiteless is true.
func (s *Stocks) Near(class string, nodeLabels map[string]string, withSiteless bool) float64 {
	stocks := s.byClass[class]
	if stocks == nil {
		return 0
	}
	var bytes float64
	for st := range stocks.Near(nodeLabels) {
		if len(st.site) > 0 || withSiteless {
			bytes += float64(st.bytes)
		}
	}
	return bytes
}
