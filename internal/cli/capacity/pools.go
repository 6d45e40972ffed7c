package capacity

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/scheduler/state/ledger"
	"berth.dev/berth/internal/source/snapshot"
)

// noClass stands for the class of volumes that name none.
const noClass = "<none>"

// Pool is the disks on which some storage classes draw.
type Pool struct {
	// Name is for people.
	Name    string         `json:"name"`
	Classes []string       `json:"classes"`
	Reading ledger.Reading `json:"reading"`
	// Disk is the sum of its zones.
	Disk
	Zones []*PoolZone `json:"zones"`
	// Stranded is in volumes that no node of the cluster reaches. It is in no other figure.
	Stranded Amount `json:"stranded,omitempty"`

	// settling is the part of Promised that is in Used too.
	settling Amount
	// unmeasured are the nodes on which berth-agent's figure is not current.
	unmeasured []string
}

// PoolZone is the part of a pool that is reached from one zone, or from the same several.
type PoolZone struct {
	// Zones has "" for nodes without the label.
	Zones []string `json:"zones"`
	// Disk is the sum of its segments.
	Disk
	Segments []*Segment `json:"segments"`
}

// Segment is the part of a pool that one node reaches, or the same several.
type Segment struct {
	// Nodes are all that reach it, whether or not they were chosen.
	Nodes []string `json:"nodes"`
	Disk
}

// pools never returns nil, which JSON would give as null.
func (m meter) pools() []*Pool {
	pools := []*Pool{}
	for _, supply := range m.sim.State.Ledger.Supplies(m.sim.Snapshot.Volumes, m.sim.Cluster.CSINodes) {
		pool := m.poolOf(supply)
		// The ledger knows a name from any claim or capacity that has it.
		isOnlyAName := len(supply.Segments) == 0 && supply.Stranded == 0 && m.sim.Cluster.Class(supply.Classes[0]) == nil
		isElsewhere := len(supply.Segments) > 0 && len(pool.Zones) == 0
		if !isOnlyAName && !isElsewhere {
			pools = append(pools, pool)
		}
	}
	slices.SortFunc(pools, func(a, b *Pool) int { return cmp.Compare(a.Name, b.Name) })
	return pools
}

func (m meter) poolOf(supply *ledger.Supply) *Pool {
	pool := &Pool{
		Name:     nameOf(supply),
		Classes:  supply.Classes,
		Reading:  supply.Reading,
		Zones:    []*PoolZone{},
		Stranded: Amount(supply.Stranded),
	}
	for _, source := range supply.Segments {
		if source.Nodes.Intersect(m.chosen).Len() == 0 {
			continue
		}
		segment := &Segment{Disk: m.diskOf(source, supply.Reading)}
		zones := sets.New[string]()
		for node := range source.Nodes.All() {
			segment.Nodes = append(segment.Nodes, m.fleet.Node(node).Name)
			zones.Insert(zoneOf(m.fleet.Node(node)))
		}
		slices.Sort(segment.Nodes)
		pool.addSegment(sets.List(zones), segment)
		pool.settling = pool.settling.plus(Amount(source.Settling))
		if source.Unmeasured {
			pool.unmeasured = append(pool.unmeasured, segment.Nodes...)
		}
	}
	if len(pool.Zones) == 0 {
		pool.Disk = m.withoutUnread(Disk{}, supply.Reading)
	}
	pool.sort()
	return pool
}

// nameOf gives "fast+fast-xfs", or "old (pre-made)".
func nameOf(supply *ledger.Supply) string {
	name := cmp.Or(strings.Join(supply.Classes, "+"), noClass)
	if supply.Reading == ledger.ReadingPremade {
		return name + " (pre-made)"
	}
	return name
}

func (m meter) diskOf(segment *ledger.Segment, reading ledger.Reading) Disk {
	disk := Disk{
		Used:     Amount(segment.Used),
		Promised: Amount(segment.Promised),
		Room:     Room{Kept: Amount(segment.Kept), Free: Amount(segment.Free), Largest: Amount(segment.Largest)},
	}
	disk = m.withoutUnread(disk, reading)
	isOpen := segment.Nodes.Intersect(m.chosen).Where(m.inService).Len() > 0
	// Room that is not known must not look like a pool that is full.
	if !isOpen && disk.Free != Unknown {
		disk.closeDown()
	}
	return disk
}

// withoutUnread makes Unknown the figures that rest on what is not published, or could not be read.
func (m meter) withoutUnread(disk Disk, reading ledger.Reading) Disk {
	if reading == ledger.ReadingNone {
		disk.forget()
	}
	if m.lacks(snapshot.Volumes) {
		disk.Used = Unknown
	}
	if m.lacks(snapshot.Volumes) || m.lacks(snapshot.Claims) {
		disk.Promised = Unknown
		disk.Kept = Unknown
		disk.forget()
	}
	return disk
}

func (p *Pool) addSegment(zones []string, segment *Segment) {
	position := slices.IndexFunc(p.Zones, func(zone *PoolZone) bool { return slices.Equal(zone.Zones, zones) })
	if position < 0 {
		position = len(p.Zones)
		p.Zones = append(p.Zones, &PoolZone{Zones: zones})
	}
	zone := p.Zones[position]
	zone.Segments = append(zone.Segments, segment)
	zone.Add(segment.Disk)
	p.Add(segment.Disk)
}

// sort puts single zones before those that span several, and otherwise goes by name.
func (p *Pool) sort() {
	compare := func(a, b []string) int { return cmp.Or(cmp.Compare(len(a), len(b)), slices.Compare(a, b)) }
	slices.SortFunc(p.Zones, func(a, b *PoolZone) int { return compare(a.Zones, b.Zones) })
	for _, zone := range p.Zones {
		slices.SortFunc(zone.Segments, func(a, b *Segment) int { return compare(a.Nodes, b.Nodes) })
	}
}
