// Package host owns the agent's view of its node's files. It only reads, and opens nothing but directories.
//
// A path is the node's own, unless it is called mounted: then it is the one that the agent's container has for it.
package host

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// FileSystem is equal for the paths that draw on the same free space.
type FileSystem string

// Host is a node's files, with the mounts that it had at one moment.
type Host struct {
	root    string
	visible []string
	mounts  []*mountinfo.Info
}

// Open returns the files of a node whose directories visible are each mounted at their own path under root.
func Open(root string, visible []string) (*Host, error) {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, fmt.Errorf("listing the mounts: %w", err)
	}
	return &Host{root: filepath.Clean(root), visible: visible, mounts: mounts}, nil
}

// FileSystemOf returns the file system that a path is on, or would be on if it were made.
func (h *Host) FileSystemOf(path string) (FileSystem, error) {
	// k3s closes the directory that holds its volumes. The list of mounts tells all the same.
	mounted, err := h.followAsFarAsAllowed(path)
	if err != nil {
		return "", err
	}
	return fileSystemAt(mounted, h.mounts), nil
}

// fileSystemAt goes by the list of mounts, since the device of a file differs between the subvolumes of one Btrfs.
func fileSystemAt(mounted string, mounts []*mountinfo.Info) FileSystem {
	innermost := &mountinfo.Info{}
	for _, mount := range mounts {
		// Of two mounts at one place, the later hides the earlier.
		if isWithin(mounted, mount.Mountpoint) && len(mount.Mountpoint) >= len(innermost.Mountpoint) {
			innermost = mount
		}
	}
	if innermost.FSType == "zfs" {
		pool, _, _ := strings.Cut(innermost.Source, "/")
		return FileSystem("zfs " + pool)
	}
	return FileSystem(fmt.Sprint(innermost.Major, ":", innermost.Minor))
}

// Space returns the size of the file system under a directory, and the bytes on it that are free to others than root. A
// provisioner makes its directory with the first volume, so it need not exist.
func (h *Host) Space(directory string) (size, free int64, err error) {
	mounted, err := h.follow(directory)
	if err != nil {
		return 0, 0, err
	}
	var stat unix.Statfs_t
	err = unix.Statfs(mounted, &stat)
	for errors.Is(err, fs.ErrNotExist) && mounted != h.root {
		mounted = filepath.Dir(mounted)
		err = unix.Statfs(mounted, &stat)
	}
	if err != nil {
		return 0, 0, err
	}
	return int64(stat.Blocks) * blockSize(&stat), int64(stat.Bavail) * blockSize(&stat), nil
}

// Lacks reports whether a path is known not to exist.
func (h *Host) Lacks(path string) bool {
	mounted, err := h.follow(path)
	return err == nil && errors.Is(unix.Access(mounted, unix.F_OK), fs.ErrNotExist)
}

var errInvisible = errors.New("the agent has not mounted it")

// follow returns the mounted path. It follows links as the node would, for which an absolute one starts at the node's root.
func (h *Host) follow(path string) (string, error) {
	mounted, err := securejoin.SecureJoin(h.root, path)
	if err != nil {
		return "", err
	}
	isVisible := slices.ContainsFunc(h.visible, func(directory string) bool { return isWithin(mounted, filepath.Join(h.root, directory)) })
	if !isVisible {
		return "", errInvisible
	}
	return mounted, nil
}

// followAsFarAsAllowed takes the part of a path that may not be looked at to have no links.
func (h *Host) followAsFarAsAllowed(path string) (string, error) {
	path = filepath.Join("/", path)
	mounted, err := h.follow(path)
	if !errors.Is(err, fs.ErrPermission) || path == "/" {
		return mounted, err
	}
	parent, err := h.followAsFarAsAllowed(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

func isWithin(path, directory string) bool {
	return path == directory || strings.HasPrefix(path, strings.TrimSuffix(directory, "/")+"/")
}
