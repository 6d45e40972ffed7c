package prospect

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/topology"
)

const (
	// usualZones is how many zones are assumed where nothing names them.
	usualZones = 3
	// hostsPerZone is how many new hosts are expected in a zone. No group needs more for its target cap.
	hostsPerZone = 4
)

// namelessZones stand for the zones that are assumed beside a first. No label can have such a value.
var namelessZones = []string{"a new zone", "a second new zone"}

// Prospects are a fleet with the nodes that may come.
type Prospects struct {
	// Fleet is the given one itself, if nothing is expected.
	Fleet  *topology.Fleet
	offers []Offer
	// deleted are the expected nodes that existed lately.
	deleted *topology.NodeSet
	// hosts has the other expected nodes by zone, which is empty in a cluster without zones.
	hosts map[string][]int
	// nameless are the keys in hosts of the zones that are only assumed.
	nameless []string
	// gkePools has the nodes of each of GKE's node pools, if an offer is about one.
	gkePools map[string]*topology.NodeSet
}

// New returns the prospects of a fleet. deleted are the nodes that it has lost lately, each with its DeletionTimestamp.
func New(fleet *topology.Fleet, offers []Offer, deleted []*v1.Node) *Prospects {
	p := &Prospects{Fleet: fleet, offers: offers, hosts: map[string][]int{}}
	if fleet.Len() == 0 || len(offers)+len(deleted) == 0 {
		return p
	}
	expected := slices.Clone(deleted)
	var numbers []int
	for i := range deleted {
		numbers = append(numbers, fleet.Len()+i)
	}
	p.deleted = topology.SetOf(numbers...)
	if slices.ContainsFunc(offers, func(offer Offer) bool { return offer.gkePool != "" }) {
		p.gkePools = gkePoolsOf(fleet)
	}

	neighbours := p.zonesToExpect(fleet)
	for _, zone := range slices.Sorted(maps.Keys(neighbours)) {
		for range hostsPerZone {
			number := fleet.Len() + len(expected)
			p.hosts[zone] = append(p.hosts[zone], number)
			expected = append(expected, expectedNode(number, zone, neighbours[zone]))
		}
	}
	p.Fleet = fleet.Expecting(expected)
	return p
}

// Includes reports whether the prospects were made with an offer.
func (p *Prospects) Includes(offer Offer) bool {
	return slices.ContainsFunc(p.offers, func(known Offer) bool { return reflect.DeepEqual(known, offer) })
}

// zonesToExpect returns every zone that an offer could be about, each with the node whose labels say most about it.
func (p *Prospects) zonesToExpect(fleet *topology.Fleet) map[string]*v1.Node {
	neighbours := map[string]*v1.Node{}
	if len(p.offers) == 0 {
		return neighbours
	}
	for i := range fleet.Len() {
		neighbours[zoneOfNode(fleet.Node(i))] = fleet.Node(i)
	}
	existing := slices.SortedFunc(maps.Values(neighbours), func(a, b *v1.Node) int { return cmp.Compare(zoneOfNode(b), zoneOfNode(a)) })
	if zoneOfNode(existing[0]) != "" {
		p.nameless = namelessZones
	}
	further := slices.Clone(p.nameless)
	for _, offer := range p.offers {
		further = append(further, offer.Zones...)
	}
	for _, zone := range further {
		// The name of a cloud's zone starts with that of its region.
		inRegion := slices.IndexFunc(existing, func(node *v1.Node) bool {
			region := node.Labels[v1.LabelTopologyRegion]
			return region != "" && strings.HasPrefix(zone, region)
		})
		neighbours[zone] = cmp.Or(neighbours[zone], existing[max(inRegion, 0)])
	}
	return neighbours
}

// IsNameless reports whether an expected node's zone only stands for one that is assumed.
func (p *Prospects) IsNameless(zone string) bool { return slices.Contains(p.nameless, zone) }

func zoneOfNode(node *v1.Node) string { return node.Labels[v1.LabelTopologyZone] }

// expectedNode returns a new host in a zone, in the region and the rack of a node that exists.
func expectedNode(number int, zone string, neighbour *v1.Node) *v1.Node {
	node := movedTo(neighbour, zone)
	node.Name = fmt.Sprint("new node ", number)
	node.Labels[v1.LabelHostname] = node.Name
	node.Spec.Taints = nil
	return node
}

// movedTo returns what a new node like the given one would be in a zone.
func movedTo(like *v1.Node, zone string) *v1.Node {
	labels := map[string]string{}
	for key, value := range like.Labels {
		switch {
		case key == v1.LabelHostname || value == like.Name:
			value = unnamed
		case value != "" && value == zoneOfNode(like):
			value = zone
		}
		labels[key] = value
	}
	if zone != "" {
		labels[v1.LabelTopologyZone] = zone
	}
	return &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: unnamed, Labels: labels},
		Spec:       v1.NodeSpec{Taints: like.Spec.Taints, Unschedulable: like.Spec.Unschedulable},
	}
}
