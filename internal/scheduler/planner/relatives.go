package planner

import (
	"cmp"

	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/planner/probe"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// findRelatives has the planner keep members away from the database's relatives, unless the subject has no choice of nodes.
func (p *Planner) findRelatives(tree *topology.Tree) {
	if p.View.Subject.Pin.Node != "" {
		return
	}
	var nearest, all []*topology.Domain
	for _, key := range p.State.Objects.Relatives(p.View.Database) {
		relative := p.State.Promises.View(key)
		places := p.placesOf(relative, tree)
		all = append(all, places...)
		if p.View.IsCloseTo(relative.Database) {
			nearest = append(nearest, places...)
		}
	}
	if len(all) > 0 {
		p.relatives = probe.Relatives{Close: crowdingOf(tree, nearest), All: crowdingOf(tree, all)}
	}
}

func crowdingOf(tree *topology.Tree, places []*topology.Domain) topology.Crowding {
	return tree.Crowding(func(add func(*topology.Domain, int)) {
		for _, place := range places {
			add(place, 1)
		}
	})
}

// placesOf returns, for each member of a database, the narrowest domain that it is in, will return to, or has a seat in.
func (p *Planner) placesOf(view *promises.View, tree *topology.Tree) []*topology.Domain {
	var places []*topology.Domain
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
	return places
}
