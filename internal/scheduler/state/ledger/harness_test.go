package ledger

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"
	testingclock "k8s.io/utils/clock/testing"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

const (
	gi        = int64(1) << 30
	className = "fast"
)

// bench is a ledger over three nodes: the first two in zone a, and the third in zone b.
type bench struct {
	*Ledger
	t       testing.TB
	clock   *testingclock.FakeClock
	nodes   []*v1.Node
	volumes map[string]*v1.PersistentVolume
	claims  map[string]*v1.PersistentVolumeClaim
	class   *storagev1.StorageClass
	// otherClasses come before class, which goes by any name.
	otherClasses map[string]*storagev1.StorageClass
	tracked      bool
	freed        []int64
}

type benchLookup struct{ *bench }

func (b benchLookup) Node(name string) *v1.Node {
	for _, node := range b.nodes {
		if node.Name == name {
			return node
		}
	}
	return nil
}

func (b benchLookup) Class(name string) *storagev1.StorageClass {
	return cmp.Or(b.otherClasses[name], b.class)
}
func (b benchLookup) DriverOn(_, _ string) *storagev1.CSINodeDriver  { return nil }
func (b benchLookup) Fleet() *topology.Fleet                         { return topology.NewFleet(b.nodes) }
func (b benchLookup) Volume(name string) *v1.PersistentVolume        { return b.volumes[name] }
func (b benchLookup) Claim(_, name string) *v1.PersistentVolumeClaim { return b.claims[name] }
func (b benchLookup) Driver(string) *storagev1.CSIDriver {
	return &storagev1.CSIDriver{Spec: storagev1.CSIDriverSpec{StorageCapacity: &b.tracked}}
}

func newBench(tb testing.TB) *bench {
	tb.Helper()
	b := &bench{
		t: tb, clock: testingclock.NewFakeClock(time.Unix(1e9, 0)), nodes: fixture.Nodes("a", "a", "b"), tracked: true,
		volumes: map[string]*v1.PersistentVolume{}, claims: map[string]*v1.PersistentVolumeClaim{},
		class: &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: className}, Provisioner: "driver",
			VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		},
	}
	b.Ledger = New(benchLookup{b}, b.clock, func(_ string, bytes int64) { b.freed = append(b.freed, bytes) })
	return b
}

func size(gibibytes int64) v1.ResourceList {
	return v1.ResourceList{v1.ResourceStorage: *resource.NewQuantity(gibibytes*gi, resource.BinarySI)}
}

func capacityObject(key, value string, gibibytes int64) *storagev1.CSIStorageCapacity {
	return &storagev1.CSIStorageCapacity{
		ObjectMeta: metav1.ObjectMeta{Name: value}, StorageClassName: className, Capacity: new(size(gibibytes)[v1.ResourceStorage]),
		NodeTopology: &metav1.LabelSelector{MatchLabels: map[string]string{key: value}},
	}
}

func (b *bench) publish(node int, gibibytes int64) {
	b.ObserveCapacity(capacityObject(v1.LabelHostname, b.nodes[node].Name, gibibytes))
}

func claimOf(name string, gibibytes int64) *v1.PersistentVolumeClaim {
	return &v1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name)},
		Spec: v1.PersistentVolumeClaimSpec{
			StorageClassName: new(className), Resources: v1.VolumeResourceRequirements{Requests: size(gibibytes)},
		},
	}
}

func requestOf(gibibytes ...int64) *Request {
	r := &Request{}
	for i, g := range gibibytes {
		r.Claims = append(r.Claims, claimOf(fmt.Sprint("new-", i), g))
	}
	return r
}

// selectNode annotates a claim, as any scheduler would.
func (b *bench) selectNode(claim *v1.PersistentVolumeClaim, node int) {
	claim.Annotations = map[string]string{volume.AnnSelectedNode: b.nodes[node].Name}
	b.ObserveClaim(claim)
}

func (b *bench) volumeOn(name string, node int, gibibytes int64) *v1.PersistentVolume {
	return &v1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(b.clock.Now())},
		Spec: v1.PersistentVolumeSpec{
			StorageClassName: className, Capacity: size(gibibytes),
			NodeAffinity: &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{
				MatchExpressions: []v1.NodeSelectorRequirement{
					{Key: v1.LabelHostname, Operator: v1.NodeSelectorOpIn, Values: []string{b.nodes[node].Name}},
				},
			}}}},
		},
		Status: v1.PersistentVolumeStatus{Phase: v1.VolumeAvailable},
	}
}

// provision makes a claim's volume and binds it.
func (b *bench) provision(claim *v1.PersistentVolumeClaim, node int) *v1.PersistentVolume {
	pv := b.volumeOn("pv-"+claim.Name, node, (storage.Size(claim)+gi-1)/gi)
	pv.Spec.StorageClassName = *claim.Spec.StorageClassName
	pv.Annotations = map[string]string{volume.AnnDynamicallyProvisioned: "driver"}
	pv.Spec.CSI = &v1.CSIPersistentVolumeSource{}
	pv.Spec.ClaimRef = &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	b.volumes[pv.Name], b.claims[claim.Name] = pv, claim
	b.ObserveVolume(nil, pv)
	claim.Spec.VolumeName, claim.Status.Capacity = pv.Name, pv.Spec.Capacity
	b.ObserveClaim(claim)
	return pv
}

func (b *bench) pass(d time.Duration) {
	b.clock.Step(d)
	b.Expire()
}

// free returns how many GiB a new pod of priority 0 could get on a node.
func (b *bench) free(node int) int64 {
	_, shortfall := b.Fit(requestOf(1<<20), b.nodes[node])
	return shortfall.Available / gi
}

func (b *bench) wantFree(node int, want int64, when string) {
	b.t.Helper()
	if got := b.free(node); got != want {
		b.t.Errorf("%s: node %d has %dGi free, want %dGi", when, node, got, want)
	}
}
