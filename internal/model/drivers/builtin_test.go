package drivers

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	lvm      = "local.csi.openebs.io"
	zfs      = "zfs.csi.openebs.io"
	linstor  = "linstor.csi.linbit.com"
	longhorn = "driver.longhorn.io"
)

// classOf takes a provisioner, and then parameters as key=value, with a comma and a space between them.
func classOf(name, description string) *storagev1.StorageClass {
	parts := strings.Split(description, ", ")
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: parts[0], Parameters: map[string]string{}}
	for _, parameter := range parts[1:] {
		key, value, _ := strings.Cut(parameter, "=")
		class.Parameters[key] = value
	}
	return class
}

func TestHowEachKindOfClassIsRead(t *testing.T) {
	untried := sets.New[string]()
	for _, e := range builtin() {
		untried.Insert(e.Name)
	}
	for _, test := range []struct {
		class    string
		capacity Capacity
		volumes  Place
	}{
		{"topolvm.io", Sum, Node},
		{"topolvm.cybozu.com", Sum, Node},
		{lvm + ", volgroup=vg-1", Sum, Node},
		{lvm + ", volgroup=vg.*", Each, Node},
		{lvm + ", vgpattern=vg", Each, Node},
		{lvm + ", vgpattern=^vg$", Sum, Node},
		{lvm + ", vgpattern=^a|b$", Each, Node},
		{lvm + ", volgroup=vg, thinProvision=yes", Each, Node},
		{lvm + ", vgpattern=^vg$, thinProvision=yes", Each, Node},
		{zfs + ", poolname=tank, fstype=ext4", Sum, Node},
		{zfs + ", poolname=tank, fstype=ext4, thinprovision=yes", Each, Node},
		{zfs + ", poolname=tank, fstype=zfs", Each, Node},
		{zfs + ", poolname=tank, fstype=zfs, thinprovision=no", Sum, Node},
		{zfs + ", poolpattern=tank.*", Each, Node},
		{"openebs.io/local", Sum, Node},
		{"rawfile.csi.openebs.io", Sum, Node},
		{"rawfile.csi.openebs.io, thinProvision=true", Each, Node},
		{"io.openebs.csi-mayastor, repl=3", Each, Network},
		{linstor, Sum, Network},
		{linstor + ", " + linstor + "/allowRemoteVolumeAccess=false", Sum, Node},
		{linstor + ", layerList=luks storage", Sum, Node},
		{linstor + ", layerList=DRBD storage", Sum, Network},
		{linstor + ", layerList=drbd storage, allowRemoteVolumeAccess=false", Sum, Node},
		{longhorn, Each, Network},
		{longhorn + ", numberOfReplicas=3, dataLocality=best-effort", Each, Network},
		{longhorn + ", numberOfReplicas=1, dataLocality=best-effort", Sum, Follows},
		{longhorn + ", numberOfReplicas=1", Sum, Follows},
		{longhorn + ", numberOfReplicas=1, dataLocality=disabled", Each, Network},
		{longhorn + ", numberOfReplicas=1, dataLocality=strict-local", Sum, Node},
		{"rancher.io/local-path", Sum, Node},
		{"cluster.local/store-local-path-provisioner", Sum, Node},
		{"hostpath.csi.k8s.io, kind=fast", Sum, Node},
		{"hostpath.csi.k8s.io", Each, Node},
		{"kubernetes.io/no-provisioner", Sum, Node},
		{"ebs.csi.aws.com", Sum, Network},
		{"pd.csi.storage.gke.io", Sum, Network},
		{"disk.csi.azure.com", Sum, Network},
		{"rook-ceph.rbd.csi.ceph.com", Sum, Network},
		{"cephfs.csi.ceph.com", Sum, Network},

		// These only look like drivers that Berth knows.
		{"cluster.local/nfs-subdir-external-provisioner", Sum, Unknown},
		{"topolvm.io.example.com", Sum, Unknown},
		{"disks.example.com, thinprovision=yes", Sum, Unknown},
	} {
		got := Read(classOf("class", test.class))
		untried.Delete(got.Driver)
		if got.Capacity != test.capacity || got.Volumes != test.volumes {
			t.Errorf("%s: got %s on %q, want %s on %q", test.class, got.Capacity, got.Volumes, test.capacity, test.volumes)
		}
	}
	if untried.Len() > 0 {
		t.Errorf("no class is of %v", sets.List(untried))
	}
}

func TestClassesShareAPoolOnlyIfTheyNameTheSameDisks(t *testing.T) {
	// The classes of one line share a pool, and those of different lines do not.
	pools := [][]string{
		{"topolvm.io, topolvm.io/device-class=ssd, csi.storage.k8s.io/fstype=xfs", "topolvm.io, topolvm.io/device-class=ssd"},
		{"topolvm.io, topolvm.io/device-class=hdd"},
		{"topolvm.io", "topolvm.io, topolvm.io/lvcreate-option-class=striped"},
		{lvm + ", volgroup=ssd", lvm + ", vgpattern=^ssd$", lvm + ", VolGroup=ssd, vgpattern=other, shared=yes"},
		{lvm + ", vgpattern=ssd.*", lvm + ", vgpattern=ssd.*, fsType=xfs"},
		{zfs + ", poolname=tank", zfs + ", poolname=tank/databases/fast, recordsize=8k"},
		{zfs + ", poolname=tank2/databases"},
		{linstor + ", storagePool=ssd", linstor + ", " + linstor + "/storagePool=ssd, placementCount=2"},
		{longhorn + ", numberOfReplicas=1", longhorn + ", dataEngine=v1"},
		{longhorn + ", dataEngine=v2"},
		{"disks.example.com, tier=ssd, csi.storage.k8s.io/fstype=xfs", "disks.example.com, tier=ssd, fsType=ext4"},
		{"disks.example.com, tier=hdd"},
		{"other.example.com, tier=hdd"},
		{"other.example.com", "other.example.com, csi.storage.k8s.io/fstype=xfs", "other.example.com, fsType=ext4"},
		{"disks.example.com"},
		{"disks.example.com"},
	}
	lineOf := map[*storagev1.StorageClass]int{}
	for line, classes := range pools {
		for _, class := range classes {
			lineOf[classOf(fmt.Sprint("class-", len(lineOf)), class)] = line
		}
	}
	for a, line := range lineOf {
		for b, otherLine := range lineOf {
			if got := Read(a).SharesPool(Read(b)); got != (line == otherLine) {
				t.Errorf("%s %v and %s %v: they share a pool: %t", a.Provisioner, a.Parameters, b.Provisioner, b.Parameters, got)
			}
		}
	}
}

func TestSizesAreRoundedAsTheDriverDoes(t *testing.T) {
	for _, test := range []struct{ provisioner, asked, want string }{
		{lvm, "1025Mi", "2Gi"},
		{lvm, "10G", "10Gi"},
		{lvm, "1Gi", "1Gi"},
		{lvm, "501Mi", "504Mi"},
		{zfs, "1M", "1Mi"},
		{"topolvm.io", "1025Mi", "1028Mi"},
		{"disks.example.com", "1001", "1001"},
	} {
		asked, want := resource.MustParse(test.asked), resource.MustParse(test.want)
		if got := Read(classOf("class", test.provisioner)).Round(asked.Value()); got != want.Value() {
			t.Errorf("%s takes %d bytes for %s, want %s", test.provisioner, got, test.asked, test.want)
		}
	}
}

func TestEveryEntryIsValidAndInTheDocs(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/drivers.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range builtin() {
		if rows := strings.Count(string(page), "\n| "+e.Name+" |"); rows != 2 {
			t.Errorf("%s has %d rows in drivers.md, want one for what Berth infers and one for its source", e.Name, rows)
		}
		for _, v := range append(slices.Clone(e.Variants), variant{traits: e.traits}) {
			hasCapacity := slices.Contains([]Capacity{"", Sum, Each, Ignore}, v.Capacity)
			hasPlace := slices.Contains([]Place{Unknown, Node, Follows, Network}, v.Volumes)
			keepsAGroup := v.Pool == nil || v.Pool.Keep == nil || v.Pool.Keep.NumSubexp() == 1
			if !hasCapacity || !hasPlace || !keepsAGroup {
				t.Errorf("%s has the invalid traits %+v", e.Name, v.traits)
			}
		}
	}
}
