package host

import "golang.org/x/sys/unix"

// blockSize returns the unit in which a file system counts its blocks.
func blockSize(stat *unix.Statfs_t) int64 { return stat.Frsize }
