package ledger

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

// survey fills one supply. It only reads the ledger, whose lock is held.
type survey struct {
	ledger   *Ledger
	fleet    *topology.Fleet
	csiNodes topology.CSINodes
	supply   *Supply

	// byNodes finds a segment by the list of its nodes. bySet spares making that list again for the same set.
	byNodes map[string]*Segment
	bySet   map[*topology.NodeSet]*Segment
	byPool  map[*pool]*Segment
	// nodesBySite has the nodes of each site that has been asked about.
	nodesBySite map[string]*topology.NodeSet
}

func (l *Ledger) newSurvey(classes []string, reading Reading, csiNodes topology.CSINodes) *survey {
	return &survey{
		ledger:      l,
		fleet:       l.lookup.Fleet(),
		csiNodes:    csiNodes,
		supply:      &Supply{Classes: classes, Reading: reading},
		byNodes:     map[string]*Segment{},
		bySet:       map[*topology.NodeSet]*Segment{},
		byPool:      map[*pool]*Segment{},
		nodesBySite: map[string]*topology.NodeSet{},
	}
}

// segmentOf returns the segment of exactly some nodes, or nil if there are none. A new one has no room, unless nothing is
// known of the supply's.
func (s *survey) segmentOf(nodes *topology.NodeSet) *Segment {
	if nodes.Len() == 0 {
		return nil
	}
	if segment := s.bySet[nodes]; segment != nil {
		return segment
	}
	key := fmt.Sprint(slices.Collect(nodes.All()))
	segment := s.byNodes[key]
	if segment == nil {
		segment = &Segment{Nodes: nodes}
		if s.supply.Reading == ReadingNone {
			segment.Free = storage.Unpublished
			segment.Largest = storage.Unpublished
		}
		s.byNodes[key] = segment
		s.supply.Segments = append(s.supply.Segments, segment)
	}
	s.bySet[nodes] = segment
	return segment
}

// addPools gives each segment the figures of one pool. Classes that share disks each publish the same space, and the driver
// writes their figures at different times, so that of the class with the least is taken.
func (s *survey) addPools() {
	least := map[*Segment]*pool{}
	for _, name := range s.supply.Classes {
		if !s.supply.Reading.HasFigures() || s.ledger.readingOfClass(name) != s.supply.Reading {
			continue
		}
		for segment, p := range s.roomiestPools(s.ledger.classes[name]) {
			if other := least[segment]; other == nil || p.free(allSeats) < other.free(allSeats) {
				least[segment] = p
			}
		}
	}
	for segment, p := range least {
		segment.takeFigures(p)
		if !s.ledger.isCurrent(p) {
			segment.Unmeasured = true
			segment.Free = 0
			segment.Largest = 0
		}
	}
}

// roomiestPools returns, for each segment, the pool of a class from which a pod would be served.
func (s *survey) roomiestPools(c *class) map[*Segment]*pool {
	nodesOf := map[*pool][]int{}
	for node := range s.fleet.Len() {
		for _, p := range c.poolsAt(s.fleet.Node(node).Labels) {
			nodesOf[p] = append(nodesOf[p], node)
		}
	}
	roomiest := map[*Segment]*pool{}
	for p, nodes := range nodesOf {
		if !p.figures.Usable() {
			continue
		}
		segment := s.segmentOf(topology.SetOf(nodes...))
		s.byPool[p] = segment
		if other := roomiest[segment]; other == nil || p.free(allSeats) > other.free(allSeats) {
			roomiest[segment] = p
		}
	}
	return roomiest
}

func (s *Segment) takeFigures(p *pool) {
	s.Promised = p.firm
	for _, bytes := range p.seats {
		s.Kept += bytes
	}
	for c, share := range p.booked {
		if c.volumeExists() {
			s.Settling += c.due(share)
		}
	}
	s.Largest = max(p.free(allSeats), 0)
	s.Free = s.Largest
	if p.figures.Largest != storage.Unpublished {
		s.Largest = min(s.Largest, p.figures.Largest)
	}
	if !p.figures.HasCapacity() {
		s.Free = storage.Unpublished
	}
}

// addChargesOutsidePools counts the volumes to come that lower no figure, since their class has none, or one that need not fall.
func (s *survey) addChargesOutsidePools() {
	for c := range s.ledger.charges() {
		isInPools := len(c.shares) > 0 && s.supply.Reading == ReadingSum
		if isInPools || c.volumeExists() || !slices.Contains(s.supply.Classes, c.class) {
			continue
		}
		for _, site := range c.sites {
			segment := s.segmentAt(site)
			switch {
			case segment == nil:
			case c.priority == noSeats:
				segment.Promised = storage.Plus(segment.Promised, c.bytes)
			default:
				segment.Kept = storage.Plus(segment.Kept, c.bytes)
			}
		}
	}
}

// addVolumes counts the volumes that are taken. One with replicas counts at each.
func (s *survey) addVolumes(volumes []*v1.PersistentVolume) {
	for _, pv := range volumes {
		if awaitsClaim(pv) {
			continue
		}
		bytes := storage.BytesOf(pv.Spec.Capacity)
		for _, segment := range s.segmentsOfVolume(pv) {
			if segment == nil {
				s.supply.Stranded = storage.Plus(s.supply.Stranded, bytes)
				continue
			}
			segment.Used = storage.Plus(segment.Used, bytes)
		}
	}
}

// segmentsOfVolume has nil for a place that no node reaches.
func (s *survey) segmentsOfVolume(pv *v1.PersistentVolume) []*Segment {
	if len(s.byPool) == 0 && !s.ledger.follows(pv) {
		return []*Segment{s.segmentOf(s.reaching(pv))}
	}
	var segments []*Segment
	for _, site := range s.ledger.sitesOf(pv) {
		segments = append(segments, s.segmentAt(site))
	}
	return segments
}

// addPremade counts the volumes that wait for a claim. Those of a class that has a driver take nothing from its pools, so
// it returns a further supply for each such class.
func (s *survey) addPremade() []*Supply {
	var further []*Supply
	for _, name := range s.supply.Classes {
		volumes := s.ledger.classes[name].premadeByName
		into := s
		if len(volumes) > 0 && s.supply.Reading != ReadingPremade {
			into = s.ledger.newSurvey([]string{name}, ReadingPremade, s.csiNodes)
			further = append(further, into.supply)
		}
		into.addWaiting(volumes)
	}
	return further
}

func (s *survey) addWaiting(volumes map[string]*v1.PersistentVolume) {
	firmest := map[string]holdPhase{}
	for _, h := range s.ledger.holds {
		for name := range h.volumes {
			firmest[name] = max(firmest[name], h.phase)
		}
	}
	for name, pv := range volumes {
		bytes := storage.BytesOf(pv.Spec.Capacity)
		segment := s.segmentOf(s.reaching(pv))
		phase, isHeld := firmest[name]
		switch {
		case segment == nil:
			s.supply.Stranded = storage.Plus(s.supply.Stranded, bytes)
		case isHeld && phase == holdSeat:
			segment.Kept = storage.Plus(segment.Kept, bytes)
		case isHeld || pv.Spec.ClaimRef != nil:
			segment.Promised = storage.Plus(segment.Promised, bytes)
		default:
			segment.Free = storage.Plus(segment.Free, bytes)
			segment.Largest = max(segment.Largest, bytes)
		}
	}
}

// segmentAt returns the narrowest segment that has a pool at a site, or else that of the site's own nodes. It may be nil.
func (s *survey) segmentAt(site map[string]string) *Segment {
	var narrowest *Segment
	for _, name := range s.supply.Classes {
		for _, p := range s.ledger.classes[name].poolsAt(site) {
			segment := s.byPool[p]
			if segment != nil && (narrowest == nil || segment.Nodes.Len() < narrowest.Nodes.Len()) {
				narrowest = segment
			}
		}
	}
	if narrowest != nil {
		return narrowest
	}
	return s.segmentOf(s.nodesAt(site))
}

// reaching returns the nodes from which a volume can be used.
func (s *survey) reaching(pv *v1.PersistentVolume) *topology.NodeSet {
	nodes, confined := s.fleet.Reaching(pv, s.csiNodes)
	if !confined {
		return s.nodesAt(nil)
	}
	return nodes
}

// nodesAt returns the nodes that have all the labels of a site.
func (s *survey) nodesAt(site map[string]string) *topology.NodeSet {
	if node, exists := s.fleet.Named(v1.LabelHostname, site[v1.LabelHostname]); exists {
		return topology.SetOf(node)
	}
	key := labels.Set(site).String()
	if nodes, known := s.nodesBySite[key]; known {
		return nodes
	}
	selector := labels.SelectorFromValidatedSet(site)
	var nodes []int
	for node := range s.fleet.Len() {
		if selector.Matches(labels.Set(s.fleet.Node(node).Labels)) {
			nodes = append(nodes, node)
		}
	}
	s.nodesBySite[key] = topology.SetOf(nodes...)
	return s.nodesBySite[key]
}
