package storage

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/volume"
)

// Stocks sums the volumes that drivers have provisioned, by class and site. A driver publishes only what is free, so
// these sums are what tells how large a pool is, and how much a node holds where the driver publishes nothing.
type Stocks struct {
	byKey    map[stockKey]*stock
	byVolume map[string]*stock
	byClass  map[string]*Segments[*stock]
	// confined has, by class, the stocks of volumes with node affinity, and mayFollow counts those of volumes that MayFollow.
	confined  map[string]*Segments[*stock]
	mayFollow map[string]int
}

type stockKey struct {
	class, site         string
	confined, mayFollow bool
}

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
		byKey:     map[stockKey]*stock{},
		byVolume:  map[string]*stock{},
		byClass:   map[string]*Segments[*stock]{},
		confined:  map[string]*Segments[*stock]{},
		mayFollow: map[string]int{},
	}
}

// Set counts a volume in place of any earlier one of its name, if a driver made it.
func (s *Stocks) Set(pv *v1.PersistentVolume) { s.SetAt(pv, RequiredByVolume(pv)) }

// SetAt is Set for a volume whose site is not in its node affinity.
func (s *Stocks) SetAt(pv *v1.PersistentVolume, site map[string]string) {
	s.Remove(pv.Name)
	if pv.Annotations[volume.AnnDynamicallyProvisioned] == "" {
		return
	}
	size := BytesOf(pv.Spec.Capacity)
	key := stockKey{
		class:     volume.GetPersistentVolumeClass(pv),
		site:      labels.Set(site).String(),
		confined:  len(affinityTerms(pv)) > 0,
		mayFollow: MayFollow(pv),
	}
	st := s.ensureStock(key, site)
	st.volumes[pv.Name] = size
	st.bytes += size
	s.byVolume[pv.Name] = st
}

func (s *Stocks) ensureStock(key stockKey, site map[string]string) *stock {
	if st := s.byKey[key]; st != nil {
		return st
	}
	st := &stock{key: key, site: site, volumes: map[string]int64{}}
	s.byKey[key] = st
	if s.byClass[key.class] == nil {
		s.byClass[key.class] = &Segments[*stock]{}
		s.confined[key.class] = &Segments[*stock]{}
	}
	s.byClass[key.class].Add(site, st)
	if key.confined {
		s.confined[key.class].Add(site, st)
	}
	if key.mayFollow {
		s.mayFollow[key.class]++
	}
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
	if len(st.volumes) > 0 {
		return
	}
	delete(s.byKey, st.key)
	s.byClass[st.key.class].Remove(st.site, st)
	if st.key.confined {
		s.confined[st.key.class].Remove(st.site, st)
	}
	if st.key.mayFollow {
		s.mayFollow[st.key.class]--
	}
}

// VolumesOf returns the names of the volumes of a class.
func (s *Stocks) VolumesOf(class string) []string {
	var names []string
	for name, st := range s.byVolume {
		if st.key.class == class {
			names = append(names, name)
		}
	}
	return names
}

// AnyMayFollow reports whether a driver has made a volume of a class that MayFollow.
func (s *Stocks) AnyMayFollow(class string) bool { return s.mayFollow[class] > 0 }

// AnyKey reports whether the node affinity of some volume of a class requires a label whose key passes the test.
func (s *Stocks) AnyKey(class string, test func(key string) bool) bool {
	stocks := s.confined[class]
	return stocks != nil && stocks.AnyKey(test)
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
