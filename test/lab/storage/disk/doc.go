// Package disk owns the volumes of the directory driver on one node, and counts their sizes against pools. The driver's CSI
// calls are in cmd/dircsi. A Disk is safe for concurrent use.
package disk
