package survival

import (
	"slices"

	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// oracle states the rule on a fully labelled tree by listing every complete layout.
type oracle struct {
	Problem
	layouts [][]*topology.Domain
}

func newOracle(p Problem) *oracle {
	o := &oracle{Problem: p}
	layout := make([]*topology.Domain, len(p.Members))
	var fill func(i int)
	fill = func(i int) {
		switch {
		case i == len(layout):
			o.layouts = append(o.layouts, slices.Clone(layout))
		case p.Members[i].At != nil:
			layout[i] = p.Members[i].At
			fill(i + 1)
		default:
			for node := range p.Members[i].Nodes.All() {
				layout[i] = p.Tree.Leaf(node)
				fill(i + 1)
			}
		}
	}
	fill(0)
	return o
}

// copyOf returns the copy that a member is, or is a part of, in a group.
func copyOf(p Problem, member, group int) int {
	if p.Copied.Has(group) {
		return p.Members[member].Copy
	}
	return member
}

// spread returns the copies in the fullest domain of a level, and the sum of the squares of all.
func spread(p Problem, layout []*topology.Domain, group, level int) (fullest, squares int) {
	// repeats reports whether a member adds nothing to its domain.
	repeats := func(i int) bool {
		for j := range i {
			if p.Members[j].Groups.Has(group) && copyOf(p, i, group) == copyOf(p, j, group) && layout[i].At(level) == layout[j].At(level) {
				return true
			}
		}
		return false
	}
	var buffer [16]*topology.Domain
	held := buffer[:0]
	for i, leaf := range layout {
		if p.Members[i].Groups.Has(group) && (!p.Copied.Has(group) || !repeats(i)) {
			held = append(held, leaf.At(level))
		}
	}
	for _, a := range held {
		together := 0
		for _, b := range held {
			if a == b {
				together++
			}
		}
		fullest, squares = max(fullest, together), squares+together
	}
	return fullest, squares
}

func (o *oracle) within(layouts [][]*topology.Domain, group, level, most int) [][]*topology.Domain {
	return slices.DeleteFunc(slices.Clone(layouts), func(layout []*topology.Domain) bool {
		fullest, _ := spread(o.Problem, layout, group, level)
		return fullest > most
	})
}

func (o *oracle) size(group int) int {
	copies := map[int]bool{}
	for i, m := range o.Members {
		if m.Groups.Has(group) {
			copies[copyOf(o.Problem, i, group)] = true
		}
	}
	return len(copies)
}

func (o *oracle) domains(level int) int {
	seen := map[*topology.Domain]bool{}
	for _, layout := range o.layouts {
		for _, leaf := range layout {
			seen[leaf.At(level)] = true
		}
	}
	return len(seen)
}

// caps returns a group's cap at each level. The group's size stands for none.
func (o *oracle) caps(group int) []int {
	size, kept := o.size(group), o.layouts
	caps := make([]int, len(o.Tree.Levels))
	sharded := o.Groups[group] == berth.QuorumSharded
	target := max(min((size-1)/2, size-o.AtLeast[group]), 1)
	for level := range caps {
		if left := o.within(kept, group, level, target); len(left) > 0 && !sharded {
			caps[level], kept = target, left
		}
	}
	spreadDone := false
	for level := range caps {
		if sharded && (spreadDone || o.domains(level) < 2) {
			caps[level] = size
			continue
		}
		spreadDone = true
		for most := 1; caps[level] == 0; most++ {
			if left := o.within(kept, group, level, most); len(left) > 0 {
				caps[level], kept = most, left
			}
		}
	}
	return caps
}

// allowed returns the layouts that keep the caps of the given groups.
func (o *oracle) allowed(groups ...int) [][]*topology.Domain {
	kept := o.layouts
	for _, group := range groups {
		for level, most := range o.caps(group) {
			kept = o.within(kept, group, level, most)
		}
	}
	return kept
}

// diversity returns the sums of squares of a layout, widest level first.
func diversity(p Problem, layout []*topology.Domain) []int {
	sums := make([]int, len(p.Tree.Levels))
	for level := range sums {
		_, sums[level] = spread(p, layout, 0, level)
	}
	return sums
}

// best returns the best diversity among the layouts that have the member on the node, or nil.
func (o *oracle) best(layouts [][]*topology.Domain, member, node int) []int {
	var best []int
	for _, layout := range layouts {
		if layout[member] == o.Tree.Leaf(node) {
			if d := diversity(o.Problem, layout); best == nil || slices.Compare(d, best) < 0 {
				best = d
			}
		}
	}
	return best
}
