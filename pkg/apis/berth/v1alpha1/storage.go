package v1alpha1

// These annotations on a StorageClass say what Berth cannot see of its driver. They override what is built in.
const (
	// AnnotationCapacity says how the driver's published capacity is to be read: Sum, Each or Ignore.
	AnnotationCapacity = "berth.dev/capacity"
	// AnnotationPool has the same value on the classes that draw on the same disks.
	AnnotationPool = "berth.dev/pool"
	// AnnotationNodeLocal is "true" if each volume is on the disks of one node, and "false" if it is reached over the network.
	AnnotationNodeLocal = "berth.dev/node-local"
)
