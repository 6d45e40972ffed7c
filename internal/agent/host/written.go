package host

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A tenant decides what is in a volume, so the walk of one has limits. What lies past them counts as not read.
const (
	mostEntries = 250_000
	mostDepth   = 64
)

// entriesAtOnce keeps a huge directory out of memory.
const entriesAtOnce = 1024

// Written returns the bytes that the files under a directory take on its file system. It stops once it has found enough.
//
// isWhole is false if something could not be read before then, or ctx has ended. There may then be more, but never less.
func (h *Host) Written(ctx context.Context, directory string, enough int64) (bytes int64, isWhole bool) {
	mounted, err := h.follow(directory)
	var top unix.Stat_t
	if err == nil {
		err = unix.Lstat(mounted, &top)
	}
	if err != nil {
		return 0, errors.Is(err, fs.ErrNotExist)
	}
	w := &walk{top: &top, enough: enough, linked: map[uint64]bool{}}
	w.visit(ctx, mounted, 0)
	return w.bytes, !w.missed || w.bytes >= enough
}

// walk sums the files of one volume.
type walk struct {
	top    *unix.Stat_t
	enough int64

	bytes   int64
	entries int
	missed  bool
	// linked has the inodes, among those counted, that have several names.
	linked map[uint64]bool
}

func (w *walk) visit(ctx context.Context, path string, depth int) {
	w.entries++
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		w.miss(err)
		return
	}
	if stat.Dev != w.top.Dev || w.linked[stat.Ino] {
		return
	}
	const statBlock = 512
	w.bytes += stat.Blocks * statBlock

	switch {
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		w.miss(w.descend(ctx, path, depth+1))
	case stat.Nlink > 1:
		w.linked[stat.Ino] = true
	}
}

var errLimit = errors.New("the walk has reached a limit")

func (w *walk) descend(ctx context.Context, path string, depth int) error {
	if depth > mostDepth {
		return errLimit
	}
	// The directory may have been replaced by a link, or by a pipe that would block.
	directory, err := os.OpenFile(filepath.Clean(path), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer func() { _ = directory.Close() }() // Nothing was written.
	for {
		names, err := directory.Readdirnames(entriesAtOnce)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, name := range names {
			if w.bytes >= w.enough || w.entries >= mostEntries || ctx.Err() != nil {
				return errLimit
			}
			w.visit(ctx, filepath.Join(path, name), depth)
		}
	}
}

// miss notes a failure to read. A file that has just been deleted is none.
func (w *walk) miss(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.missed = true
	}
}
