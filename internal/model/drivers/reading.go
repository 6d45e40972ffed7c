package drivers

import (
	"maps"
	"slices"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
)

// Capacity says what the figure in a CSIStorageCapacity means.
type Capacity string

const (
	// Sum is for the free space of one disk. A pod's claims must fit it together, beside what is in flight.
	Sum Capacity = "Sum"
	// Each is for a figure that a new volume need not lower: that of a thin pool, or of the emptiest of several disks. Each claim
	// must fit it alone.
	Each Capacity = "Each"
	// Ignore is for a figure that says nothing.
	Ignore Capacity = "Ignore"
)

// Falls reports whether a new volume is sure to lower the figure. Only then is there such a thing as space in flight.
func (c Capacity) Falls() bool { return c == Sum }

// Place says where the data of a volume is.
type Place string

const (
	// Unknown leaves it to what the class's pools and volumes show.
	Unknown Place = ""
	// Node is for data on the disks of one node, which no other reaches.
	Node Place = "Node"
	// Follows is for data on one node that is rebuilt on another when its pod goes there.
	Follows Place = "Follows"
	// Network is for data that stays where it is, and that a pod reaches from elsewhere.
	Network Place = "Network"
)

// Reading is how Berth reads one storage class. It is not changed once it is made.
type Reading struct {
	// Driver is the name of the built-in entry for the provisioner. It is empty if there is none.
	Driver   string
	Capacity Capacity
	// Pool is equal for the classes that may draw on the same disks. SharesPool says whether they do.
	Pool string
	// Bare is the name of the class if it has no parameters, and neither its driver nor an annotation names its pool.
	Bare    string
	Volumes Place
	// ClonesAtSource is true if the driver is known to make a clone only where its source is.
	ClonesAtSource bool
	// InDirectories is true if its provisioner is known to make volumes as directories of the node's, and to publish no figure.
	InDirectories bool
	// Measured is true if berth-agent publishes the class's figures.
	Measured bool
	// Annotated are the annotations that have had a say, and Faults those whose values make no sense.
	Annotated []string
	Faults    []Fault

	rounding []rounding
}

// Read works out how to read a class.
func Read(class *storagev1.StorageClass) *Reading {
	r := byDriver(class)
	r.applyAnnotations(class)
	return r
}

// ReadMeasured is Read for a class that berth-agent measures. pool is equal for the classes that it finds on the same disks.
func ReadMeasured(class *storagev1.StorageClass, pool string) *Reading {
	r := byDriver(class)
	if r.IsMeasurable() {
		r.Measured = true
		r.Capacity = Sum
		r.Pool = "file system of " + pool // No annotation can have a space.
		r.Bare = ""
	}
	r.applyAnnotations(class)
	return r
}

// IsMeasurable reports whether the class's volumes may be directories on a node, as far as is known.
func (r *Reading) IsMeasurable() bool {
	return r.Volumes != Network && (r.InDirectories || r.Driver == "")
}

func byDriver(class *storagev1.StorageClass) *Reading {
	r := &Reading{Capacity: Sum, Pool: poolByParameters(class)}
	if len(class.Parameters) == 0 {
		r.Bare = class.Name
	}
	if e := entryFor(class.Provisioner); e != nil {
		e.applyTo(r, class)
	}
	return r
}

// SharesPool reports whether two classes draw on the same disks. A bare class does so with those that set only a file system.
// Two bare classes do not: the only reason to have both is that something other than their parameters tells them apart.
func (r *Reading) SharesPool(other *Reading) bool {
	bothAreBare := r.Bare != "" && other.Bare != ""
	return r.Pool == other.Pool && (!bothAreBare || r.Bare == other.Bare)
}

// Round returns the bytes that the driver takes for a claim of so many.
func (r *Reading) Round(bytes int64) int64 {
	unit := int64(1)
	for _, step := range r.rounding {
		if bytes > step.Above.Value() {
			unit = step.To.Value()
		}
	}
	return (bytes + unit - 1) / unit * unit
}

// sidecarPrefix starts the parameters that Kubernetes' sidecars keep to themselves, such as the file system and secrets.
const sidecarPrefix = "csi.storage.k8s.io/"

// poolByParameters names the pool of a class whose driver has no rule for that. A driver is not told the name of a class, so
// it cannot tell two apart that give it the same parameters.
//
// The name has a space, which no annotation can have.
func poolByParameters(class *storagev1.StorageClass) string {
	parts := []string{"parameters of", class.Provisioner}
	for _, key := range slices.Sorted(maps.Keys(class.Parameters)) {
		isAboutDisks := !strings.HasPrefix(key, sidecarPrefix) && !strings.EqualFold(key, "fstype")
		if isAboutDisks {
			parts = append(parts, key+"="+class.Parameters[key])
		}
	}
	return strings.Join(parts, " ")
}
