package topology

// Reach is the part of a Tree that a set of nodes touches.
type Reach struct {
	// Anchor is the narrowest domain that holds all the nodes, or nil if there are none.
	Anchor *Domain
	// has is by the domain's ID. It is nil for at most one node, of which Anchor says everything.
	has []bool
}

// Has reports whether one of the nodes is in the domain.
func (r *Reach) Has(d *Domain) bool {
	if r.has == nil {
		return d.Contains(r.Anchor)
	}
	return r.has[d.ID]
}

// Reach returns the domains that the nodes are in. For several nodes it is remembered by the set's address, which is why
// [Fleet.Eligible] returns the same set for the same question.
func (t *Tree) Reach(nodes *NodeSet) *Reach {
	switch nodes.Len() {
	case 0:
		return &Reach{}
	case 1:
		return &Reach{Anchor: t.Leaf(nodes.First())}
	}
	return t.Memo(nodes, func() any { return t.newReach(nodes) }).(*Reach)
}

func (t *Tree) newReach(nodes *NodeSet) *Reach {
	r := &Reach{Anchor: t.Leaf(nodes.First()), has: make([]bool, len(t.Domains))}
	for node := range nodes.All() {
		leaf := t.Leaf(node)
		// The ancestors of a marked domain are marked already.
		for d := leaf; d != nil && !r.has[d.ID]; d = d.Parent {
			r.has[d.ID] = true
		}
		for !r.Anchor.Contains(leaf) {
			r.Anchor = r.Anchor.Parent
		}
	}
	return r
}
