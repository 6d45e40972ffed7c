//go:build !linux

package host

import "golang.org/x/sys/unix"

// blockSize lets the package be built and tested on a developer's Mac.
func blockSize(stat *unix.Statfs_t) int64 { return int64(stat.Bsize) }
