package ledger

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

// Reading says how the free space of a [Supply] is known.
type Reading string

// The readings.
const (
	// ReadingSum and ReadingEach are for a figure that a driver publishes, as in package drivers.
	ReadingSum  = Reading(drivers.Sum)
	ReadingEach = Reading(drivers.Each)
	// ReadingPremade is for volumes that are made in advance, and are taken whole.
	ReadingPremade Reading = "Premade"
	// ReadingNone is for classes of which no figure is published, or none that Berth goes by.
	ReadingNone Reading = "None"
)

// HasFigures reports whether the free space is what a driver publishes.
func (r Reading) HasFigures() bool { return r == ReadingSum || r == ReadingEach }

// Supply is the room of some classes that draw on the same disks. No byte is in two supplies, or in two segments of one.
type Supply struct {
	// Classes are in order. A class that has a driver, and pre-made volumes too, is in two supplies.
	Classes []string
	Reading Reading
	// Segments are in no order.
	Segments []*Segment
	// Stranded is the bytes of the volumes that no node reaches. They are in no segment.
	Stranded int64
}

// Segment is the part of a supply that some nodes reach. Its figures are in bytes.
type Segment struct {
	// Nodes is never empty.
	Nodes *topology.NodeSet
	// Used is in volumes that are or were bound, Promised is in flight, and Kept is for seats.
	Used, Promised, Kept int64
	// Settling is the part of Promised whose volumes exist, and so are in Used too. The figure is not known to include them yet.
	Settling int64
	// Free is what is left for a pod that outranks no seat, and Largest the most that one volume can have of it. Either
	// may be storage.Unpublished.
	Free, Largest int64
	// Unmeasured is true if berth-agent's figure is not current, so that nothing is free.
	Unmeasured bool
}

// Supplies returns the room of all classes. The ledger keeps only sums of the volumes, so the caller lists those. The
// nodes are those of the Lookup's fleet.
func (l *Ledger) Supplies(volumes []*v1.PersistentVolume, csiNodes topology.CSINodes) []*Supply {
	byClass := map[string][]*v1.PersistentVolume{}
	for _, pv := range volumes {
		name := volume.GetPersistentVolumeClass(pv)
		byClass[name] = append(byClass[name], pv)
	}
	var supplies []*Supply
	l.read(l.hasNewPools, l.attachNewPools, func() {
		for _, family := range l.families() {
			s := l.newSurvey(family, l.readingOfFamily(family), csiNodes)
			s.addPools()
			s.addChargesOutsidePools()
			for _, name := range family {
				s.addVolumes(byClass[name])
			}
			supplies = append(supplies, s.supply)
			supplies = append(supplies, s.addPremade()...)
		}
	})
	return supplies
}

// families sorts the names of all classes into lists that draw on the same disks. Sharing is not transitive: a class that
// sets only a file system shares with each of two bare ones. It goes with the first.
func (l *Ledger) families() [][]string {
	var families [][]string
	for _, name := range slices.Sorted(maps.Keys(l.classes)) {
		isApart := func(other string) bool { return !l.provisions(name) || !l.provisions(other) || !l.share(name, other) }
		position := slices.IndexFunc(families, func(family []string) bool { return !slices.ContainsFunc(family, isApart) })
		if position < 0 {
			families = append(families, []string{name})
			continue
		}
		families[position] = append(families[position], name)
	}
	return families
}

// provisions reports whether a class exists, and has a driver that makes volumes.
func (l *Ledger) provisions(name string) bool {
	class := l.lookup.Class(name)
	return class != nil && class.Provisioner != volume.NotSupportedProvisioner
}

// readingOfFamily returns the most telling reading that any of some classes has.
func (l *Ledger) readingOfFamily(family []string) Reading {
	for _, reading := range []Reading{ReadingSum, ReadingEach, ReadingPremade} {
		if slices.ContainsFunc(family, func(name string) bool { return l.readingOfClass(name) == reading }) {
			return reading
		}
	}
	return ReadingNone
}

// readingOfClass follows fitWants in what it checks a class against.
func (l *Ledger) readingOfClass(name string) Reading {
	class := l.lookup.Class(name)
	switch {
	case class == nil:
		return ReadingNone
	case class.Provisioner == volume.NotSupportedProvisioner:
		return ReadingPremade
	case !l.tracked(class), !storage.Delayed(class) && !l.classes[name].hasPools():
		return ReadingNone
	default:
		return Reading(l.readingOf(class).Capacity)
	}
}
