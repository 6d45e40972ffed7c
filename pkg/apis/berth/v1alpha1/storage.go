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

// These are on the CSIStorageCapacities that berth-agent publishes.
const (
	// LabelMeasuredOn marks such an object. Its value is the hostname label of the node.
	LabelMeasuredOn = "berth.dev/measured-on"
	// AnnotationNode has the name of the node. The API server lets only that node's agent write the object.
	AnnotationNode = "berth.dev/node"
	// AnnotationSharesWith lists the other classes that have a directory on the same file system, with commas between them.
	AnnotationSharesWith = "berth.dev/shares-with"
	// AnnotationClaimed is the sum of the sizes of the volumes on the file system.
	AnnotationClaimed = "berth.dev/claimed"
	// AnnotationProblem says why the agent cannot measure the class on its node. The capacity is then zero.
	AnnotationProblem = "berth.dev/problem"
)
