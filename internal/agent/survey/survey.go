// Package survey owns one measurement of a node: from the classes' directories and the node's volumes to what each class
// can still be promised. It uses no API client.
package survey

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"berth.dev/berth/internal/agent/directories"
	"berth.dev/berth/internal/agent/host"
	"berth.dev/berth/internal/model/measured"
)

// Host is the node's files. [host.Host] describes the methods.
type Host interface {
	FileSystemOf(path string) (host.FileSystem, error)
	Space(directory string) (size, free int64, err error)
	Lacks(path string) bool
	Written(ctx context.Context, directory string, enough int64) (bytes int64, isWhole bool)
}

// Pool is what was found of one class.
type Pool struct {
	Class string
	// Disks has one for each of its directories. It is empty if there is a Problem.
	Disks []*Disk
	// SharesWith are the other classes that have a directory on one of the same file systems, in order.
	SharesWith []string
	// Problem, if set, is why the class cannot be measured. It names the remedy.
	Problem error
}

// Disk is the file system under one directory.
type Disk struct {
	measured.Disk
	Directory  string
	fileSystem host.FileSystem
}

// Tightest returns the disk with the least to promise, since the provisioner may choose that for any volume. For a pool
// without disks, it is one that has nothing.
func (p *Pool) Tightest() *Disk {
	if len(p.Disks) == 0 {
		return &Disk{}
	}
	return slices.MinFunc(p.Disks, func(a, b *Disk) int { return cmp.Compare(a.Promisable(), b.Promisable()) })
}

func (p *Pool) isOn(fileSystem host.FileSystem) bool {
	return slices.ContainsFunc(p.Disks, func(d *Disk) bool { return d.fileSystem == fileSystem })
}

// Take measures each place. If ctx ends, it reads no further volumes, and still returns figures that are safe.
//
// The free space is read before and after the volumes, and the lesser is kept. So a file that is written or deleted in between
// can count twice, but cannot count as both free and written.
func Take(ctx context.Context, files Host, places []*directories.Place, volumes []*Volume, reserve measured.Reserve) []*Pool {
	var pools []*Pool
	for _, place := range places {
		pool := locate(files, place, reserve)
		if place.Assumed {
			pool.checkAssumption(files, volumes)
		}
		pools = append(pools, pool)
	}
	for _, volume := range volumes {
		count(ctx, files, volume, pools)
	}
	for _, pool := range pools {
		pool.readSpaceAgain(files)
	}
	for _, pool := range pools {
		pool.findSharers(pools)
	}
	return pools
}

func locate(files Host, place *directories.Place, reserve measured.Reserve) *Pool {
	pool := &Pool{Class: place.Class, Problem: place.Problem}
	for _, directory := range place.Directories {
		fileSystem, locateErr := files.FileSystemOf(directory)
		size, free, spaceErr := files.Space(directory)
		if err := cmp.Or(locateErr, spaceErr); err != nil {
			pool.fail(directory, err)
			break
		}
		disk := measured.Disk{Size: size, Free: free, Reserve: reserve.Of(size)}
		pool.Disks = append(pool.Disks, &Disk{Disk: disk, Directory: directory, fileSystem: fileSystem})
	}
	return pool
}

func (p *Pool) fail(directory string, err error) {
	p.Disks = nil
	p.Problem = fmt.Errorf("its directory %s cannot be measured (%w); name that directory in agent.hostPaths", directory, err)
}

// checkAssumption gives up on directories that do not exist, though the class has made a volume on another file system.
// Measured there, its figure would never fall.
func (p *Pool) checkAssumption(files Host, volumes []*Volume) {
	exists := func(disk *Disk) bool { return !files.Lacks(disk.Directory) }
	if len(p.Disks) == 0 || slices.ContainsFunc(p.Disks, exists) {
		return
	}
	for _, volume := range volumes {
		if volume.Class != p.Class || !volume.Provisioned || files.Lacks(volume.Path) {
			continue
		}
		fileSystem, err := files.FileSystemOf(volume.Path)
		if err != nil || !p.isOn(fileSystem) {
			p.Problem = fmt.Errorf("its directory %s does not exist, and it has a volume in %s; name the right one in agent.directories",
				p.Disks[0].Directory, path.Dir(volume.Path))
			p.Disks = nil
			return
		}
	}
}

// count charges a volume to the disks on its file system.
func count(ctx context.Context, files Host, volume *Volume, pools []*Pool) {
	own := slices.IndexFunc(pools, func(pool *Pool) bool { return pool.Class == volume.Class })
	// Of another class, a volume that names no node is most likely on a network's file system, where a look at it can hang.
	if own < 0 && (volume.Anywhere || !volume.Provisioned) {
		return
	}
	if volume.Anywhere && files.Lacks(volume.Path) {
		return
	}
	fileSystem, err := files.FileSystemOf(volume.Path)
	isUnder := func(disk *Disk) bool { return disk.fileSystem == fileSystem }
	if err != nil {
		// It may be on any of its own class's disks.
		isUnder = func(disk *Disk) bool { return own >= 0 && pools[own].isOn(disk.fileSystem) }
	}

	var disks []*Disk
	for _, pool := range pools {
		for _, disk := range pool.Disks {
			if isUnder(disk) {
				disks = append(disks, disk)
			}
		}
	}
	if len(disks) == 0 {
		return
	}
	written, isWhole := files.Written(ctx, volume.Path, volume.Size)
	for _, disk := range disks {
		disk.Count(volume.Size, written, isWhole)
	}
}

func (p *Pool) readSpaceAgain(files Host) {
	for _, disk := range p.Disks {
		_, free, err := files.Space(disk.Directory)
		if err != nil {
			p.fail(disk.Directory, err)
			return
		}
		disk.Free = min(disk.Free, free)
	}
}

func (p *Pool) findSharers(pools []*Pool) {
	for _, other := range pools {
		shares := slices.ContainsFunc(p.Disks, func(disk *Disk) bool { return other.isOn(disk.fileSystem) })
		if shares && other != p {
			p.SharesWith = append(p.SharesWith, other.Class)
		}
	}
	slices.Sort(p.SharesWith)
}
