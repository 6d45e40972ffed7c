package measured

import (
	"maps"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"berth.dev/berth/internal/model/drivers"
)

// Classes knows which classes are measured, and which of them share a pool. The zero value has none.
//
// Two classes that share a file system on any node are taken to do so on all. Where nodes differ, that leaves space unused.
type Classes struct {
	// links counts the figures that say that two classes share. Each figure also links its class to itself.
	links map[link]int
	// pools has, for each measured class, the first in order of the classes that share its pool.
	pools map[string]string
}

type link struct{ class, other string }

// ClassesIn returns the classes that some objects show.
func ClassesIn(objects []*storagev1.CSIStorageCapacity) *Classes {
	c := &Classes{}
	for _, object := range objects {
		c.Replace(nil, FigureIn(object))
	}
	return c
}

// Replace counts one figure in place of another. Either may be nil. It reports whether any class is now read otherwise.
func (c *Classes) Replace(before, after *Figure) (changed bool) {
	if c.links == nil {
		c.links = map[link]int{}
	}
	came := c.count(after, +1)
	went := c.count(before, -1)
	if !came && !went {
		return false
	}
	pools := c.findPools()
	changed = !maps.Equal(pools, c.pools)
	c.pools = pools
	return changed
}

// count reports whether a link has come or gone.
func (c *Classes) count(figure *Figure, step int) (cameOrWent bool) {
	if figure == nil {
		return false
	}
	known := len(c.links)
	for _, other := range append([]string{figure.Class}, figure.SharesWith...) {
		l := link{class: figure.Class, other: other}
		c.links[l] += step
		if c.links[l] == 0 {
			delete(c.links, l)
		}
	}
	return len(c.links) != known
}

// findPools follows the links from each class in order, so that a pool is named after its first class.
func (c *Classes) findPools() map[string]string {
	neighbours := map[string][]string{}
	for l := range c.links {
		otherIsMeasured := c.links[link{class: l.other, other: l.other}] > 0
		if otherIsMeasured {
			neighbours[l.class] = append(neighbours[l.class], l.other)
			neighbours[l.other] = append(neighbours[l.other], l.class)
		}
	}
	pools := map[string]string{}
	var join func(class, pool string)
	join = func(class, pool string) {
		if _, hasPool := pools[class]; hasPool {
			return
		}
		pools[class] = pool
		for _, other := range neighbours[class] {
			join(other, pool)
		}
	}
	for _, class := range slices.Sorted(maps.Keys(neighbours)) {
		join(class, class)
	}
	return pools
}

// Names returns those of the measured classes, in order.
func (c *Classes) Names() []string { return slices.Sorted(maps.Keys(c.pools)) }

// Read is [drivers.Read], with what the agents have found.
func (c *Classes) Read(class *storagev1.StorageClass) *drivers.Reading {
	pool, isMeasured := c.pools[class.Name]
	if !isMeasured {
		return drivers.Read(class)
	}
	return drivers.ReadMeasured(class, pool)
}
