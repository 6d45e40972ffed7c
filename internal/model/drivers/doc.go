// Package drivers owns how Berth reads a storage class: what its driver's published figure means, which other classes
// draw on the same disks, and where its volumes live.
//
// [Read] takes that from three places, of which each overrides the one before: the defaults, the entry for the class's
// provisioner in builtin.yaml, and the class's own annotations. No Go code names a driver.
//
// To add a driver:
//
//  1. Read its GetCapacity and CreateVolume, or its Provision if it is no CSI driver.
//  2. Add an entry to builtin.yaml. entry.go describes the fields.
//  3. Add its classes to the table in builtin_test.go.
//  4. Add it, and the source that you read, to docs/reference/drivers.md. A test fails without that.
package drivers
