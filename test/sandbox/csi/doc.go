// Package csi owns the sandbox's simulated CSI driver, with its provisioner and resizer sidecars.
//
// A pool is the space that one storage class has on one node, in one zone or everywhere. The driver carves volumes out
// of pools and refuses those that do not fit. After each change it measures the pool's free space, and publishes that
// figure late, as a real driver does. A test can hold figures or volumes back, and make a node's disk fail.
//
// The driver can answer to the name of a real one, and behave as its kind does: see [Driver.AddProvisioner], [Kind], and the
// fields of [Pool] for classes that share a pool and for pools of several disks.
//
// The pools live in memory. Everything that a scheduler can see of them is in API objects. Package contract holds the
// driver to what upstream's sidecars do over a node-local one.
//
// A Driver is safe for concurrent use. A pool's writing lock is taken before Driver.mu, and only the former is held across
// an API call.
package csi
