package storage

import (
	"cmp"
	"slices"
)

// Pools that are filled evenly all run out of large holes at once, long before the class is full. So as a class fills, a
// member goes more and more to where it spoils the least room for members like those that the class has already.
//
// The numbers below were chosen on simulated fleets. docs/reference/performance.md has the results on others.
const (
	// Holes count from this fill of a class on. Evenness then counts less and less, and from packedFill on it only breaks ties.
	roomyFill  = 0.3
	packedFill = 0.85
	// evennessWeight is the weight of evenness at roomyFill, and tieWeight that from packedFill on.
	evennessWeight = 6
	tieWeight      = 0.03
	// loadWeight is that of the evenness of CPU and memory, against that of the pools.
	loadWeight = 3
	// lastHoleBonus is what a node's last hole for a shape is worth beyond any other, since siblings need distinct nodes.
	lastHoleBonus = 0.3
	// mostShapes bounds the work for each node.
	mostShapes = 12
)

// Shape is what one member takes of a node and of one class's pool there. It is also the room that a node has left.
type Shape struct{ Bytes, MilliCPU, Memory int64 }

// Less returns what remains of a room.
func (s Shape) Less(taken Shape) Shape {
	return Shape{Bytes: s.Bytes - taken.Bytes, MilliCPU: s.MilliCPU - taken.MilliCPU, Memory: s.Memory - taken.Memory}
}

// holes returns how many members of a shape a room takes. The shape's Bytes must be positive.
func (s Shape) holes(member Shape) int64 {
	count := s.Bytes / member.Bytes
	if member.MilliCPU > 0 {
		count = min(count, s.MilliCPU/member.MilliCPU)
	}
	if member.Memory > 0 {
		count = min(count, s.Memory/member.Memory)
	}
	return max(count, 0)
}

// IsRoomy reports whether a class, of which this share is taken, need not mind its holes.
func IsRoomy(fill float64) bool { return fill < roomyFill }

// Packing compares the nodes of one class for one member.
type Packing struct {
	member Shape
	fill   float64
	load   float64
	// shapes are distinct, and smallest first. worth is that of one hole for each.
	shapes []Shape
	worth  []float64
	// evenness is its weight at this fill.
	evenness float64
}

// NewPacking is for a member that takes some bytes, in a class of which the share fill is taken. load is the mean share of
// the nodes' CPU and memory that is requested. others are the shapes of members that the class has, in any order and with repeats.
func NewPacking(member Shape, others []Shape, fill, load float64) *Packing {
	p := &Packing{member: member, fill: fill, load: load, shapes: typical(append(slices.Clone(others), member))}
	roominess := min(max((packedFill-fill)/(packedFill-roomyFill), 0), 1)
	p.evenness = tieWeight + evennessWeight*roominess

	// A hole is worth its bytes, as a share of the largest. A shape counts by its bytes again, since large holes are the rare ones.
	var total float64
	for _, shape := range p.shapes {
		total += float64(shape.Bytes)
	}
	largest := float64(p.shapes[len(p.shapes)-1].Bytes)
	for _, shape := range p.shapes {
		bytes := float64(shape.Bytes)
		p.worth = append(p.worth, (bytes/largest)*(bytes/total))
	}
	return p
}

// typical returns the distinct shapes that take disk, smallest first. Of too many it picks evenly, down from the largest.
func typical(shapes []Shape) []Shape {
	shapes = slices.DeleteFunc(shapes, func(s Shape) bool { return s.Bytes <= 0 })
	slices.SortFunc(shapes, func(a, b Shape) int {
		return cmp.Or(cmp.Compare(a.Bytes, b.Bytes), cmp.Compare(a.MilliCPU, b.MilliCPU), cmp.Compare(a.Memory, b.Memory))
	})
	shapes = slices.Compact(shapes)
	if len(shapes) <= mostShapes {
		return shapes
	}
	picked := make([]Shape, mostShapes)
	for i := range picked {
		picked[i] = shapes[(i+1)*len(shapes)/mostShapes-1]
	}
	return picked
}

// Cost is lower for a better node. room is what the node has left, size is that of its pool, and load has the shares of its
// CPU and memory. A cost of 1 is about one hole for the largest shape.
func (p *Packing) Cost(room Shape, size float64, load Fill) float64 {
	fill := Fill{Taken: 1 - float64(room.Bytes)/size, Added: float64(p.member.Bytes) / size}
	return p.spoils(room) + p.evenness*(fill.variance(p.fill)+loadWeight*load.variance(p.load))
}

// spoils returns the worth of the holes that the member would take from a room.
func (p *Packing) spoils(room Shape) float64 {
	left := room.Less(p.member)
	var spoilt float64
	for i, shape := range p.shapes {
		before := room.holes(shape)
		after := left.holes(shape)
		lost := float64(before - after)
		if before > 0 && after == 0 {
			lost += lastHoleBonus
		}
		spoilt += lost * p.worth[i]
	}
	return spoilt
}
