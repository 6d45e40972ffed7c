// Package storage owns the installation of the lab's storage on a cluster: upstream's csi-provisioner and csi-resizer over
// the directory driver of cmd/dircsi, and that driver's storage classes.
package storage
