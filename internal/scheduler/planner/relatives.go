package planner

import (
	"cmp"

	"berth.dev/berth/internal/model/topology"
)

// findRelatives has the planner keep members away from the database's relatives, unless the subject has no choice of nodes.
func (p *Planner) findRelatives(tree *topology.Tree) {
	if p.View.Subject.Pin.Node != "" {
		return
	}
	if places := p.relativesPlaces(tree); len(places) > 0 {
		p.relatives = tree.Crowding(func(add func(*topology.Domain, int)) {
			for _, place := range places {
				add(place, 1)
			}
		})
	}
}

// relativesPlaces returns, for each member of the databases that may hold copies of the subject's data, the narrowest domain
// that it is in, will return to, or has a seat in.
func (p *Planner) relativesPlaces(tree *topology.Tree) []*topology.Domain {
	var places []*topology.Domain
	for _, key := range p.State.Objects.Relatives(p.View.Database) {
		view := p.State.Promises.View(key)
		for _, member := range view.Counted() {
			node, hasNode := p.View.Fleet.Index(cmp.Or(member.Node, member.Pin.Node, view.Planned[member.Name].Node))
			if hasNode {
				places = append(places, tree.Leaf(node))
				continue
			}
			// The view's pin may be on another fleet than the cycle's.
			if pin := p.State.Objects.PinOf(member.Claims, p.View.Fleet); pin.Nodes.Len() > 0 {
				places = append(places, tree.Reach(pin.Nodes).Anchor)
			}
		}
	}
	return places
}
