package survival

import (
	"cmp"
	"slices"

	"berth.dev/berth/internal/model/topology"
)

const noOrbit = -1

// orbit stands for domains that are interchangeable: they hold the same numbers of members, the same members can go to
// them, and their subtrees and their ancestors are alike. The empty hosts of a zone are one orbit.
type orbit struct {
	// Domain is one of them.
	*topology.Domain
	shape    int32
	parent   int
	children []int
	copies   int
	// held counts the placed members in each copy, by group.
	held [MaxGroups]int32
}

// orbits is a tree folded by its symmetries. Parents come before their children, and the root is first.
type orbits struct {
	list   []orbit
	leaves []int

	survey *survey
	// touched are the few domains that differ from the survey. isTouched has a bit for each, by ID.
	touched   map[*topology.Domain]*touch
	isTouched []uint64
}

// touch is a domain that holds a member, is the only place of one, or must be kept apart; or an ancestor of such.
type touch struct {
	*topology.Domain
	children []*touch
	held     [MaxGroups]int32
	unique   bool
	shape    int32
}

// fold finds the orbits for the members as they are placed now, and keeps the given domains in orbits of their own.
// Its cost follows the members, not the nodes.
func (r *Rule) fold(apart ...*topology.Domain) *orbits {
	root := r.tree.Domains[0]
	o := &orbits{
		survey: r.survey, touched: map[*topology.Domain]*touch{}, isTouched: make([]uint64, len(r.tree.Domains)/64+1),
	}
	o.touch(root)
	for _, d := range slices.Concat(apart, r.onlyPlaces) {
		o.touch(d).unique = true
	}
	for i := range r.members {
		for d := r.members[i].At; d != nil; d = d.Parent {
			for t, group := o.touch(d), 0; group < len(r.quorums); group++ {
				if r.members[i].Groups.Has(group) {
					t.held[group]++
				}
			}
		}
	}
	o.reshape(o.touched[root], &numbering{})
	o.list = []orbit{{Domain: root, parent: noOrbit, copies: 1}}
	for i := 0; i < len(o.list); i++ {
		o.expand(i)
	}
	return o
}

func (o *orbits) touch(d *topology.Domain) *touch {
	if t := o.touchOf(d); t != nil {
		return t
	}
	t := &touch{Domain: d}
	o.touched[d] = t
	o.isTouched[d.ID/64] |= 1 << (d.ID % 64)
	if d.Parent != nil {
		parent := o.touch(d.Parent)
		parent.children = append(parent.children, t)
	}
	return t
}

func (o *orbits) touchOf(d *topology.Domain) *touch {
	if o.isTouched[d.ID/64]&(1<<(d.ID%64)) == 0 {
		return nil
	}
	return o.touched[d]
}

// reshape numbers a touched domain by its surveyed shape and by how it differs from that.
func (o *orbits) reshape(t *touch, numbers *numbering) {
	for _, child := range t.children {
		o.reshape(child, numbers)
	}
	slices.SortFunc(t.children, func(a, b *touch) int { return cmp.Compare(a.shape, b.shape) })
	parts := append([]int32{o.survey.shapes[t.ID], labelling(t.Domain), 0}, t.held[:]...)
	if t.unique {
		parts[2] = int32(t.ID)
	}
	for _, child := range t.children {
		parts = append(parts, child.shape)
	}
	t.shape = o.survey.count + numbers.of(parts)
}

// expand adds the orbits of an orbit's children.
func (o *orbits) expand(parent int) {
	d, copies := o.list[parent].Domain, o.list[parent].copies
	add := func(child orbit) {
		child.parent, child.copies = parent, child.copies*copies
		if len(child.Children) == 0 {
			o.leaves = append(o.leaves, len(o.list))
		}
		o.list[parent].children = append(o.list[parent].children, len(o.list))
		o.list = append(o.list, child)
	}
	var touched []*touch
	if t := o.touchOf(d); t != nil {
		touched = t.children
	}
	for i, t := range touched {
		if i > 0 && touched[i-1].shape == t.shape {
			o.list[len(o.list)-1].copies += copies
		} else {
			add(orbit{Domain: t.Domain, shape: t.shape, copies: 1, held: t.held})
		}
	}
	for _, kind := range o.survey.children[d] {
		for _, t := range touched {
			if o.survey.shapes[t.ID] == kind.shape {
				kind.count--
			}
		}
		if kind.count > 0 {
			i := slices.IndexFunc(d.Children, func(child *topology.Domain) bool { return o.shapeOf(child) == kind.shape })
			add(orbit{Domain: d.Children[i], shape: kind.shape, copies: kind.count})
		}
	}
}

func (o *orbits) shapeOf(d *topology.Domain) int32 {
	if t := o.touchOf(d); t != nil {
		return t.shape
	}
	return o.survey.shapes[d.ID]
}

// child returns the orbit of a domain, given its parent's. It is noOrbit if no member is or can be there.
func (o *orbits) child(parent int, d *topology.Domain) int {
	if parent == noOrbit {
		return noOrbit
	}
	shape := o.shapeOf(d)
	for _, child := range o.list[parent].children {
		if o.list[child].shape == shape {
			return child
		}
	}
	return noOrbit
}

// of returns the orbit of a domain.
func (o *orbits) of(d *topology.Domain) int {
	if d.Parent == nil {
		return 0
	}
	return o.child(o.of(d.Parent), d)
}
