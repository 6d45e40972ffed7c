// Package measured owns what berth-agent and its readers must agree on: how much of a disk can still be promised, how that
// is written into a CSIStorageCapacity, and when such a figure is current.
//
// A class is measured if an agent publishes a figure for it on any node. On a node without a current figure it then has no
// room, as with a CSI driver.
//
// The agent writes no heartbeat. Its pod is ready only while it keeps checking its figures, so a figure is current for as
// long as that pod is ready.
package measured
