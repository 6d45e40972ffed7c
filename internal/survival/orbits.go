package survival

import (
	"encoding/binary"
	"slices"

	"berth.dev/berth/internal/topology"
)

const noOrbit = -1

// orbit stands for domains that are interchangeable: they hold the same numbers of members, the same members can go to
// them, and their subtrees and their ancestors are alike. The empty hosts of a zone are one orbit.
type orbit struct {
	// Domain is one of them.
	*topology.Domain
	parent int
	copies int
	// held counts the placed members in each copy, by group.
	held [MaxGroups]int32
}

// orbits is a tree folded by its symmetries. Parents come before their children, and the root is first.
type orbits struct {
	list   []orbit
	leaves []int
	// of maps a domain's ID to its orbit, or to noOrbit if it is out of scope.
	of []int32
}

// fold finds the orbits for the members as they are placed now. The domains of the level apart, if any, are each kept
// in an orbit of their own.
func (r *Rule) fold(apart int) *orbits {
	held := map[*topology.Domain][MaxGroups]int32{}
	for i := range r.members {
		for d := r.members[i].At; d != nil; d = d.Parent {
			counts := held[d]
			for group := range r.quorums {
				if r.members[i].Groups.Has(group) {
					counts[group]++
				}
			}
			held[d] = counts
		}
	}
	shapes := r.shapes(held, apart)

	o := &orbits{list: []orbit{{Domain: r.tree.Domains[0], parent: noOrbit, copies: 1}}, of: make([]int32, len(shapes))}
	found := map[[2]int32]int32{}
	for _, d := range r.tree.Domains[1:] {
		if !r.inScope[d.ID] {
			o.of[d.ID] = noOrbit
			continue
		}
		key := [2]int32{o.of[d.Parent.ID], shapes[d.ID]}
		index, ok := found[key]
		if !ok {
			index = int32(len(o.list))
			found[key] = index
			o.list = append(o.list, orbit{Domain: d, parent: int(key[0]), held: held[d]})
			if len(d.Children) == 0 {
				o.leaves = append(o.leaves, int(index))
			}
		}
		o.list[index].copies++
		o.of[d.ID] = index
	}
	return o
}

// shapes numbers the domains so that two with the same number have interchangeable subtrees.
func (r *Rule) shapes(held map[*topology.Domain][MaxGroups]int32, apart int) []int32 {
	const ordinary = 0
	shapes := slices.Clone(r.kinds)
	special := make([]bool, len(shapes))
	for d := range held {
		special[d.ID] = true
	}
	numbers := map[string]int32{}
	var parts []int32
	var key []byte
	for _, d := range slices.Backward(r.tree.Domains[1:]) {
		mark := int32(ordinary)
		switch {
		case d.Level == apart:
			mark = -int32(d.ID)
		case d.Unknown && d.Value == "":
			mark = 1
		case d.Unknown:
			mark = 2
		case d.Value == "":
			mark = 3
		}
		if !r.inScope[d.ID] || len(d.Children) == 0 && mark == ordinary && !special[d.ID] {
			continue // An ordinary empty leaf has the number of its kind.
		}
		parts = parts[:0]
		for _, child := range d.Children {
			if r.inScope[child.ID] {
				parts = append(parts, shapes[child.ID])
			}
		}
		slices.Sort(parts)
		counts := held[d]
		parts = append(append(parts, mark, r.kinds[d.ID]), counts[:]...)
		key = key[:0]
		for _, part := range parts {
			key = binary.AppendVarint(key, int64(part))
		}
		number, ok := numbers[string(key)]
		if !ok {
			number = r.kindCount + int32(len(numbers)) + 1
			numbers[string(key)] = number
		}
		shapes[d.ID] = number
	}
	return shapes
}
