package check

import (
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/measured"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/text"
)

// immediate reports whether a class makes its volumes without waiting for a pod, which is the default.
func immediate(class *storagev1.StorageClass) bool {
	return ptr.Deref(class.VolumeBindingMode, storagev1.VolumeBindingImmediate) == storagev1.VolumeBindingImmediate
}

// binding looks for storage classes that place a volume before Berth has placed its pod.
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

// capacity looks for storage classes of which Berth cannot know the free room.
func (c *checker) capacity() {
	silentDrivers := sets.New[string]()
	var emptyClasses, needingAgent []string
	readings := measured.ClassesIn(c.Capacities)
	agentRuns := c.ReadyAgents().Len() > 0
	for _, class := range c.Classes {
		// Room matters only where a volume is made for a pod that has a node.
		if immediate(class) || class.Provisioner == volume.NotSupportedProvisioner {
			continue
		}
		reading := readings.Read(class)
		publishes := c.publishesCapacity(class.Provisioner)
		switch {
		case reading.Capacity == drivers.Ignore:
		case reading.Measured:
			c.agentFigures(class)
		case !publishes && reading.InDirectories && !agentRuns:
			needingAgent = append(needingAgent, class.Name)
		case !publishes && reading.Volumes != drivers.Network:
			silentDrivers.Insert(class.Provisioner)
		case publishes && !c.hasCapacity(class.Name):
			emptyClasses = append(emptyClasses, class.Name)
		}
	}
	if len(needingAgent) > 0 {
		slices.Sort(needingAgent)
		c.report(Warning, "storage class %s: the size of the disk is unknown, so Berth places volumes until it is full; "+
			"set agent.enabled in Berth's chart, to have berth-agent measure it", text.List(needingAgent, "and"))
	}
	if silentDrivers.Len() > 0 {
		c.reportSilentDrivers(sets.List(silentDrivers))
	}
	if len(emptyClasses) > 0 {
		slices.Sort(emptyClasses)
		c.report(Warning, "storage class %s: the driver sets storageCapacity and has published none, which means no room anywhere; "+
			"look at the driver's provisioner", text.List(emptyClasses, "and"))
	}
	c.otherwise("no class that needs published capacity lacks it")
}

// publishesCapacity reports whether a driver says that it publishes its free room.
func (c *checker) publishesCapacity(name string) bool {
	return slices.ContainsFunc(c.Drivers, func(driver *storagev1.CSIDriver) bool {
		return driver.Name == name && storage.PublishesCapacity(driver)
	})
}

// hasCapacity reports whether any capacity has been published for a class.
func (c *checker) hasCapacity(class string) bool {
	return slices.ContainsFunc(c.Capacities, func(pool *storagev1.CSIStorageCapacity) bool { return pool.StorageClassName == class })
}

func (c *checker) reportSilentDrivers(names []string) {
	if c.fromFile() && len(c.Drivers) == 0 {
		c.report(Unknown, "csidrivers: not in the file")
		return
	}
	c.report(Warning, "driver %s: no capacity is published, so Berth cannot tell whether volumes fit; for local disks, turn on "+
		"the driver's storageCapacity, or if its volumes are directories, have berth-agent measure them: "+
		"set agent.enabled and agent.directories in Berth's chart", text.List(names, "and"))
}
