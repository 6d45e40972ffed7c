package check

import (
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/text"
)

func immediate(class *storagev1.StorageClass) bool {
	return ptr.Deref(class.VolumeBindingMode, storagev1.VolumeBindingImmediate) == storagev1.VolumeBindingImmediate
}

func (c *checker) binding() {
	var names []string
	for _, class := range c.Classes {
		if immediate(class) {
			names = append(names, class.Name)
		}
	}
	slices.Sort(names)
	switch {
	case len(c.Classes) == 0:
		c.report(Warning, "there is no storage class; add one with volumeBindingMode: WaitForFirstConsumer")
	case len(names) > 0:
		c.report(Warning, "storage class %s: volumeBindingMode is Immediate, so a volume gets its place before Berth sees the pod; "+
			"give databases a class with WaitForFirstConsumer", text.List(names, "and"))
	}
	c.otherwise("every storage class waits for its first consumer")
}

func (c *checker) capacity() {
	var silent, empty []string
	for _, class := range c.Classes {
		switch {
		case immediate(class) || class.Provisioner == volume.NotSupportedProvisioner:
		case !slices.ContainsFunc(c.Drivers, func(d *storagev1.CSIDriver) bool {
			return d.Name == class.Provisioner && ptr.Deref(d.Spec.StorageCapacity, false)
		}):
			silent = append(silent, class.Provisioner)
		case !slices.ContainsFunc(c.Capacities, func(p *storagev1.CSIStorageCapacity) bool { return p.StorageClassName == class.Name }):
			empty = append(empty, class.Name)
		}
	}
	slices.Sort(silent)
	slices.Sort(empty)
	switch {
	case len(silent) == 0:
	case c.Server == nil && len(c.Drivers) == 0:
		c.report(Unknown, "csidrivers: not in the file")
	default:
		c.report(Warning, "driver %s: no capacity is published, so Berth cannot tell whether volumes fit; for local disks, turn on "+
			"the driver's storageCapacity", text.List(slices.Compact(silent), "and"))
	}
	if len(empty) > 0 {
		c.report(Warning, "storage class %s: the driver sets storageCapacity and has published none, which means no room anywhere; "+
			"look at the driver's provisioner", text.List(empty, "and"))
	}
	c.otherwise("no class that waits for its consumer lacks published capacity")
}
