package survey

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/agent/directories"
	"berth.dev/berth/internal/agent/host"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/measured"
)

const mebibyte = 1 << 20

// disks is a Host with a file system of 100Mi for each first part of a path. Sizes are in MiB.
type disks struct {
	free    map[string]int64
	written map[string]int64
	// whileRead is added to the free space of each disk when a volume is read.
	whileRead int64
}

func (d *disks) FileSystemOf(path string) (host.FileSystem, error) {
	name := strings.Split(path, "/")[1]
	if _, exists := d.free[name]; !exists {
		return "", errors.New("hidden")
	}
	return host.FileSystem(name), nil
}

func (d *disks) Space(directory string) (size, free int64, err error) {
	name, err := d.FileSystemOf(directory)
	return 100 * mebibyte, d.free[string(name)] * mebibyte, err
}

func (d *disks) Lacks(path string) bool { return strings.HasSuffix(path, "absent") }

func (d *disks) Written(_ context.Context, directory string, _ int64) (bytes int64, isWhole bool) {
	for name := range d.free {
		d.free[name] += d.whileRead
	}
	written, isWhole := d.written[directory]
	return written * mebibyte, isWhole
}

func TestTake(t *testing.T) {
	volume := func(class, path string) Volume {
		return Volume{Class: class, Path: path, Size: 30 * mebibyte, Provisioned: true}
	}
	for name, tc := range map[string]struct {
		volume    Volume
		whileRead int64
		// want is what each class has left. The reserve is 10.
		want string
	}{
		"a volume that is partly written": {volume: volume("a", "/one/a/part"), want: "a 50, b 50, both 50, c 60"},
		"one that has outgrown its claim": {volume: volume("a", "/one/a/over"), want: "a 70, b 70, both 60, c 60"},
		"one that cannot be read":         {volume: volume("a", "/one/a/closed"), want: "a 40, b 40, both 40, c 60"},
		"one from an earlier directory":   {volume: volume("a", "/two/old"), want: "a 70, b 70, both 30, c 30"},
		"one that cannot be located":      {volume: volume("a", "/hidden/v"), want: "a 40, b 40, both 40, c 60"},
		"one of another provisioner":      {volume: volume("other", "/two/v"), want: "a 70, b 70, both 30, c 30"},
		"one of those that is hidden":     {volume: volume("other", "/hidden/v"), want: "a 70, b 70, both 60, c 60"},
		"one written by hand":             {volume: Volume{Path: "/one/v", Size: 1 << 50}, want: "a 70, b 70, both 60, c 60"},
		"one that is on another node": {
			volume: Volume{Class: "a", Path: "/one/absent", Size: 1 << 50, Anywhere: true}, want: "a 70, b 70, both 60, c 60",
		},
		"one of a shared file system": {
			volume: Volume{Class: "nfs", Path: "/one/v", Size: 1 << 50, Anywhere: true, Provisioned: true}, want: "a 70, b 70, both 60, c 60",
		},
		"files written during the reading": {volume: volume("a", "/one/a/part"), whileRead: -5, want: "a 45, b 45, both 45, c 55"},
		"files deleted during the reading": {volume: volume("a", "/one/a/part"), whileRead: 5, want: "a 50, b 50, both 50, c 60"},
	} {
		t.Run(name, func(t *testing.T) {
			files := &disks{
				free:      map[string]int64{"one": 80, "two": 70},
				written:   map[string]int64{"/one/a/part": 10, "/one/a/over": 35},
				whileRead: tc.whileRead,
			}
			places := []*directories.Place{
				{Class: "a", Directories: []string{"/one/a"}},
				{Class: "b", Directories: []string{"/one/b"}},
				{Class: "both", Directories: []string{"/one/x", "/one/y", "/two/x"}},
				{Class: "c", Directories: []string{"/two/c"}},
			}
			var reserve measured.Reserve
			if err := reserve.Set("10%"); err != nil {
				t.Fatal(err)
			}
			var left []string
			for _, pool := range Take(t.Context(), files, places, []*Volume{&tc.volume}, reserve) {
				left = append(left, fmt.Sprint(pool.Class, " ", pool.Tightest().Promisable()/mebibyte))
			}
			if got := strings.Join(left, ", "); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestAClassThatCannotBeMeasuredLeavesTheOthersAlone(t *testing.T) {
	places := []*directories.Place{
		{Class: "b", Directories: []string{"/one/b"}},
		{Class: "bad", Directories: []string{"/one/x", "/hidden/x"}},
		{Class: "a", Directories: []string{"/one/a"}},
	}
	pools := Take(t.Context(), &disks{free: map[string]int64{"one": 80}}, places, nil, measured.Reserve{})
	if bad := pools[1]; bad.Tightest().Promisable() != 0 || !strings.Contains(fmt.Sprint(bad.Problem), "/hidden/x cannot be measured") {
		t.Errorf("got %+v", bad)
	}
	if diff := cmp.Diff([]string{"a"}, pools[0].SharesWith); diff != "" || pools[0].Problem != nil {
		t.Errorf("the problem is %v, and (-want +got):\n%s", pools[0].Problem, diff)
	}
}

func TestAnAssumedDirectoryIsGivenUpIfVolumesShowItWrong(t *testing.T) {
	for _, tc := range []struct {
		directory, volume string
		wantProblem       bool
	}{
		{directory: "/one/absent", volume: "/two/v", wantProblem: true},
		{directory: "/one/absent", volume: "/hidden/v", wantProblem: true},
		{directory: "/one/absent", volume: "/one/v"},
		{directory: "/one/new", volume: "/two/v"},
	} {
		places := []*directories.Place{{Class: "a", Directories: []string{tc.directory}, Assumed: true}}
		volumes := []*Volume{{Class: "a", Path: tc.volume, Provisioned: true}}
		pool := Take(t.Context(), &disks{free: map[string]int64{"one": 80, "two": 70}}, places, volumes, measured.Reserve{})[0]
		if (pool.Problem != nil) != tc.wantProblem || (pool.Tightest().Promisable() == 0) != tc.wantProblem {
			t.Errorf("%+v gives %+v", tc, pool)
		}
	}
}

func TestWhichVolumesAreOnANode(t *testing.T) {
	node := fixture.Nodes("a")[0]
	on := func(term string) string {
		return ", nodeAffinity: {required: {nodeSelectorTerms: [{" + term + "}]}}"
	}
	const claimed = "claimRef: {name: c}, "
	for spec, want := range map[string]bool{
		claimed + "local: {path: /v}" + on("matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n0000]}]"): true,
		claimed + "local: {path: /v}" + on("matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [other]}]"): false,
		claimed + "hostPath: {path: /v}" + on("matchFields: [{key: metadata.name, operator: In, values: [n0000]}]"):            true,
		claimed + "hostPath: {path: /v}" + on("matchFields: [{key: metadata.name, operator: In, values: [other]}]"):            false,
		claimed + "hostPath: {path: /v}":                       true,
		claimed + "local: {path: /dev/sdb}, volumeMode: Block": false,
		claimed + "csi: {driver: d, volumeHandle: h}":          false,
		"hostPath: {path: /v}":                                 true,
	} {
		var pv v1.PersistentVolume
		if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &pv.Spec); err != nil {
			t.Fatal(err)
		}
		if got := VolumeOn(node, &pv) != nil; got != want {
			t.Errorf("%s: got %t", spec, got)
		}
	}
}
