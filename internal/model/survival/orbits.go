package survival

import (
	"cmp"
	"slices"

	"berth.dev/berth/internal/model/topology"
)

// Folding a tree keeps one domain of each kind, with a count of its copies. Such a kind is an orbit.
//
// The survey says which domains are alike while they are empty. Placed members make a few of them differ. So a fold
// gives new shapes to those few and their ancestors, which it calls touched, and takes all the rest from the survey's
// tallies without visiting them.
//
// For example, three zones have 1,000 nodes each, and one member is on a node of zone a. The 3,004 domains fold into six:
//
//	root
//	├── zone a ×1
//	│   ├── the node with the member ×1
//	│   └── an empty node ×999
//	└── an empty zone ×2
//	    └── an empty node ×2,000

const (
	noOrbit   = -1
	rootOrbit = 0
)

// orbit stands for domains that are interchangeable: they hold the same numbers of members, the same members can go to
// them, and their subtrees and their ancestors are alike.
type orbit struct {
	// Domain is one of them.
	*topology.Domain
	// shape tells it from the other children of its parent.
	shape int32
	// parent and children are indexes into the list of orbits.
	parent   int
	children []int
	// copies is how many domains it stands for in the whole tree, under all the copies of its parent.
	copies int
	// held counts the placed members in each copy.
	held headcount
}

// headcount has a number for each group. It is nil where all are 0.
type headcount []int32

func (h headcount) of(group int) int {
	if h == nil {
		return 0
	}
	return int(h[group])
}

// orbits is a tree folded by its symmetries. It is immutable once fold has returned it.
type orbits struct {
	// list has the root first, and parents before their children. leaves are indexes into it.
	list   []orbit
	leaves []int

	survey *survey
	// touched are the few domains that differ from the survey. isTouched has a bit for each, by ID, so that a walk over
	// all nodes need not look each one up in the map.
	touched   map[*topology.Domain]*touchedDomain
	isTouched []uint64
}

// touchedDomain is a domain that holds a member, is the only place of one, or must be kept apart; or an ancestor of such.
type touchedDomain struct {
	*topology.Domain
	// children are only the touched ones. After reshape they are in the order of their shapes.
	children []*touchedDomain
	// held counts its placed members.
	held headcount
	// unique gives it an orbit of its own, whatever else is like it.
	unique bool
	shape  int32
}

// fold finds the orbits for the members as they are placed now, and keeps the given domains in orbits of their own.
// Its cost follows the members, not the nodes.
func (r *Rule) fold(apart ...*topology.Domain) *orbits {
	o := &orbits{
		survey:    r.survey,
		touched:   map[*topology.Domain]*touchedDomain{},
		isTouched: make([]uint64, len(r.tree.Domains)/64+1),
	}
	root := o.touch(r.tree.Root())
	for _, d := range slices.Concat(apart, r.onlyPlaces) {
		o.touch(d).unique = true
	}
	for i := range r.members {
		m := &r.members[i]
		for d := m.At; d != nil; d = d.Parent {
			o.count(d, m.Groups&^r.copied, len(r.quorums))
		}
	}
	r.countCopies(o)
	o.reshape(root, &numbering{})

	// The list is its own queue: each orbit appends its children.
	o.list = []orbit{{Domain: root.Domain, parent: noOrbit, copies: 1}}
	for i := 0; i < len(o.list); i++ {
		o.expand(i)
	}
	return o
}

// count enters a member of some groups in one domain. all is the number of groups in the problem.
func (o *orbits) count(d *topology.Domain, groups Groups, all int) {
	t := o.touch(d)
	for group := range groups.All() {
		if t.held == nil {
			t.held = make(headcount, all)
		}
		t.held[group]++
	}
}

// touch marks a domain and its ancestors as touched.
func (o *orbits) touch(d *topology.Domain) *touchedDomain {
	if t := o.asTouched(d); t != nil {
		return t
	}
	t := &touchedDomain{Domain: d}
	o.touched[d] = t
	o.isTouched[d.ID/64] |= 1 << (d.ID % 64)
	if d.Parent != nil {
		parent := o.touch(d.Parent)
		parent.children = append(parent.children, t)
	}
	return t
}

// asTouched returns nil for a domain that is as the survey found it.
func (o *orbits) asTouched(d *topology.Domain) *touchedDomain {
	if o.isTouched[d.ID/64]&(1<<(d.ID%64)) == 0 {
		return nil
	}
	return o.touched[d]
}

// reshape gives new shapes to a touched domain and to those inside it. Two get the same shape if they had the same in the
// survey, and differ from that in the same way. The new shapes follow the survey's, so none is taken for an old one.
func (o *orbits) reshape(t *touchedDomain, shapes *numbering) {
	for _, child := range t.children {
		o.reshape(child, shapes)
	}
	slices.SortFunc(t.children, func(a, b *touchedDomain) int { return cmp.Compare(a.shape, b.shape) })
	var identity int32
	if t.unique {
		identity = int32(t.ID)
	}
	traits := append([]int32{o.survey.shapes[t.ID], labelling(t.Domain), identity, int32(len(t.held))}, t.held...)
	for _, child := range t.children {
		traits = append(traits, child.shape)
	}
	t.shape = o.survey.lastShape + shapes.of(traits)
}

// expand adds the orbits of an orbit's children.
func (o *orbits) expand(parent int) {
	var touched []*touchedDomain
	if t := o.asTouched(o.list[parent].Domain); t != nil {
		touched = t.children
	}
	o.addTouched(parent, touched)
	o.addUntouched(parent, touched)
}

// addTouched adds an orbit for each run of touched children with one shape.
func (o *orbits) addTouched(parent int, touched []*touchedDomain) {
	copies := o.list[parent].copies
	for i, t := range touched {
		if i > 0 && touched[i-1].shape == t.shape {
			o.list[len(o.list)-1].copies += copies
			continue
		}
		o.add(orbit{Domain: t.Domain, shape: t.shape, parent: parent, copies: copies, held: t.held})
	}
}

// addUntouched adds an orbit for each shape that the survey tallied, less the children that have been touched since.
func (o *orbits) addUntouched(parent int, touched []*touchedDomain) {
	d := o.list[parent].Domain
	copies := o.list[parent].copies
	for _, kind := range o.survey.children[d] {
		left := kind.count
		for _, t := range touched {
			if o.survey.shapes[t.ID] == kind.shape {
				left--
			}
		}
		if left == 0 {
			continue
		}
		example := slices.IndexFunc(d.Children, func(child *topology.Domain) bool { return o.shapeOf(child) == kind.shape })
		o.add(orbit{Domain: d.Children[example], shape: kind.shape, parent: parent, copies: left * copies})
	}
}

func (o *orbits) add(child orbit) {
	index := len(o.list)
	o.list = append(o.list, child)
	parent := &o.list[child.parent]
	parent.children = append(parent.children, index)
	if child.IsLeaf() {
		o.leaves = append(o.leaves, index)
	}
}

func (o *orbits) shapeOf(d *topology.Domain) int32 {
	if t := o.asTouched(d); t != nil {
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
		return rootOrbit
	}
	return o.child(o.of(d.Parent), d)
}
