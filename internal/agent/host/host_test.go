package host

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

const mebibyte = 1 << 20

// node is a Host over a directory of the test's.
type node struct {
	*Host
	t *testing.T
}

func newNode(t *testing.T, visible ...string) node {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	h, openErr := Open(root, visible)
	n := node{Host: h, t: t}
	n.must(errors.Join(err, openErr))
	return n
}

func (n node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

// at returns the mounted path, and makes its directory.
func (n node) at(path string) string {
	mounted := filepath.Join(n.root, path)
	n.must(os.MkdirAll(filepath.Dir(mounted), 0o750))
	return mounted
}

// write makes a file of one MiB that no file system can compress.
func (n node) write(path string) {
	data := make([]byte, mebibyte)
	_, _ = rand.Read(data) // It never fails.
	n.must(os.WriteFile(n.at(path), data, 0o600))
}

func TestWrittenCountsWhatTakesSpace(t *testing.T) {
	for name, tc := range map[string]struct {
		make      func(node)
		wantMiB   int64
		isPartial bool
	}{
		"nothing yet": {make: func(node) {}},
		"files": {wantMiB: 2, make: func(n node) {
			n.write("/v/a")
			n.write("/v/deep/er/b")
			n.write("/beside")
		}},
		"a sparse file": {make: func(n node) {
			n.must(os.WriteFile(n.at("/v/a"), nil, 0o600))
			n.must(os.Truncate(n.at("/v/a"), 8*mebibyte))
		}},
		"two names of one file": {wantMiB: 1, make: func(n node) {
			n.write("/v/a")
			n.must(os.Link(n.at("/v/a"), n.at("/v/b")))
		}},
		"a link that leads out, and a pipe": {make: func(n node) {
			n.write("/other/a")
			n.must(os.Symlink("../other", n.at("/v/link")))
			n.must(unix.Mkfifo(n.at("/v/pipe"), 0o600))
		}},
		"behind an absolute link of the node's": {wantMiB: 1, make: func(n node) {
			n.write("/disk/a")
			n.must(os.Symlink("/disk", n.at("/v")))
		}},
		"too deep": {wantMiB: 1, isPartial: true, make: func(n node) {
			n.write("/v/a")
			n.write("/v" + strings.Repeat("/d", mostDepth) + "/b")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, "/")
			tc.make(n)
			bytes, isWhole := n.Written(t.Context(), "/v", 100*mebibyte)
			if bytes/mebibyte != tc.wantMiB || isWhole == tc.isPartial {
				t.Errorf("got %d bytes, and whole: %t", bytes, isWhole)
			}
		})
	}
}

func TestWrittenStopsEarly(t *testing.T) {
	n := newNode(t, "/")
	for _, name := range []string{"a", "b", "c"} {
		n.write("/v/" + name)
	}
	if bytes, isWhole := n.Written(t.Context(), "/v", mebibyte); bytes/mebibyte != 1 || !isWhole {
		t.Errorf("with enough found it gives %d bytes, and whole: %t", bytes, isWhole)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if bytes, isWhole := n.Written(ended, "/v", 100*mebibyte); bytes >= mebibyte || isWhole {
		t.Errorf("with no time it gives %d bytes, and whole: %t", bytes, isWhole)
	}
}

func TestOnlyWhatIsMountedIsMeasured(t *testing.T) {
	n := newNode(t, "/mnt/fast")
	n.write("/mnt/fast/a")
	if size, free, err := n.Space("/mnt/fast/not/made/yet"); err != nil || free <= 0 || size < free {
		t.Errorf("got %d of %d bytes, and the error %v", free, size, err)
	}
	if !n.Lacks("/mnt/fast/b") || n.Lacks("/mnt/fast/a") {
		t.Error("it cannot tell what exists")
	}
	for _, path := range []string{"/mnt", "/mnt/faster", "/mnt/fast/../slow"} {
		_, _, spaceErr := n.Space(path)
		_, locateErr := n.FileSystemOf(path)
		_, isWhole := n.Written(t.Context(), path, 1)
		if spaceErr == nil || locateErr == nil || isWhole || n.Lacks(path) {
			t.Errorf("the container's own files pass for the node's %s", path)
		}
	}
}

func TestPathsShareAFileSystemAsTheirMountsDo(t *testing.T) {
	mounts := []*mountinfo.Info{
		{Mountpoint: "/", Minor: 1},
		{Mountpoint: "/host", Minor: 2},
		{Mountpoint: "/host/data", Minor: 3},
		{Mountpoint: "/host/data", Minor: 4},
		{Mountpoint: "/host/bound", Minor: 2},
		{Mountpoint: "/host/z1", Minor: 5, FSType: "zfs", Source: "tank/one"},
		{Mountpoint: "/host/z2", Minor: 6, FSType: "zfs", Source: "tank/two"},
	}
	for path, want := range map[string]FileSystem{
		"/host/database": "0:2", "/host/bound/a": "0:2", "/host/data": "0:4", "/host/data/a": "0:4",
		"/host/z1": "zfs tank", "/host/z2/a": "zfs tank",
	} {
		if got := fileSystemAt(path, mounts); got != want {
			t.Errorf("%s is on %s, want %s", path, got, want)
		}
	}
}
