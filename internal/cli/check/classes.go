package check

import (
	"cmp"
	"slices"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/measured"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
)

// classes says how Berth reads each storage class, and fails for an annotation that makes no sense.
func (c *checker) classes() {
	classes := slices.SortedFunc(slices.Values(c.Classes), func(a, b *storagev1.StorageClass) int { return cmp.Compare(a.Name, b.Name) })
	readings := make([]*drivers.Reading, len(classes))
	measuredClasses := measured.ClassesIn(c.Capacities)
	for i, class := range classes {
		readings[i] = measuredClasses.Read(class)
		for _, fault := range readings[i].Faults {
			c.report(Failed, "%s, so new pods with its claims wait; %s", fault.Problem, fault.Remedy)
		}
	}
	for i, class := range classes {
		if len(readings[i].Faults) > 0 {
			continue
		}
		var others []string
		for j, other := range classes {
			if j != i && readings[i].SharesPool(readings[j]) {
				others = append(others, other.Name)
			}
		}
		c.report(OK, "%s", c.describe(class, readings[i], others))
	}
	c.otherwise("there is no storage class")
}

// describe words a reading. others are the names of the classes that share its pool.
func (c *checker) describe(class *storagev1.StorageClass, reading *drivers.Reading, others []string) string {
	parts := []string{placeWords[reading.Volumes]}
	if class.Provisioner != volume.NotSupportedProvisioner {
		parts = append(parts, c.capacityWords(class, reading))
		if len(others) > 0 {
			parts = append(parts, "shares its pool with "+text.List(others, "and"))
		}
	}
	if len(reading.Annotated) > 0 {
		parts = append(parts, "set by "+text.List(reading.Annotated, "and"))
	}
	return "storage class " + class.Name + " (" + cmp.Or(reading.Driver, "no built-in driver") + "): " + strings.Join(parts, "; ")
}

var placeWords = map[drivers.Place]string{
	drivers.Unknown: "volumes where its pools and volumes show",
	drivers.Node:    "volumes on one node",
	drivers.Follows: "volumes follow their pod, and need room on its new node",
	drivers.Network: "volumes reached over the network",
}

func (c *checker) capacityWords(class *storagev1.StorageClass, reading *drivers.Reading) string {
	driversAreUnread := c.Missing[snapshot.Drivers] != "" || (c.fromFile() && len(c.Drivers) == 0)
	isSilent := !driversAreUnread && !c.publishesCapacity(class.Provisioner)
	isOnNodes := reading.Volumes == drivers.Node || reading.Volumes == drivers.Follows
	spread := ""
	if isOnNodes {
		spread = ", so new volumes are spread by the bytes claimed"
	}
	switch {
	case immediate(class):
		return "its driver places new volumes itself"
	case reading.Capacity == drivers.Ignore:
		return "published capacity is ignored" + spread
	case reading.Measured && reading.Capacity == drivers.Sum:
		return "claims are summed against what berth-agent measures"
	case isSilent && !reading.Measured:
		return "no capacity is published" + spread
	case reading.Capacity == drivers.Each:
		return "each claim is checked alone against the published capacity"
	default:
		return "claims are summed against the published capacity"
	}
}
