package ledger

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"

	"berth.dev/berth/internal/model/refusal"
)

func TestClaimsFitOrAreToldWhatIsShort(t *testing.T) {
	t.Parallel()
	premade := func(b *bench, sizes ...int64) {
		for i, gibibytes := range sizes {
			b.ObserveVolume(nil, b.volumeOn(fmt.Sprint("premade-", i), 0, gibibytes))
		}
	}
	tests := map[string]struct {
		setUp  func(*bench)
		claims []int64
		// wantMessage is empty if the claims fit node 0.
		wantMessage string
	}{
		"claims are summed": {
			setUp: func(b *bench) { b.publish(0, 100) }, claims: []int64{80, 40},
			wantMessage: "120Gi needed, 100Gi at best",
		},
		"the pool can be filled exactly": {setUp: func(b *bench) { b.publish(0, 120) }, claims: []int64{80, 40}},
		"no object means no room": {
			setUp: func(b *bench) { b.publish(1, 100) }, claims: []int64{1}, wantMessage: "no CSIStorageCapacity",
		},
		"an untracked driver never blocks": {setUp: func(b *bench) { b.tracked = false }, claims: []int64{1}},
		"a deleted object is no room": {
			setUp: func(b *bench) {
				b.publish(0, 100)
				b.ForgetCapacity(capacityObject(v1.LabelHostname, b.nodes[0].Name, 100))
			},
			claims: []int64{1}, wantMessage: "no CSIStorageCapacity",
		},
		"two objects for one pool are not added up": {
			setUp: func(b *bench) {
				b.publish(0, 100)
				newer := capacityObject(v1.LabelHostname, b.nodes[0].Name, 10)
				newer.Name, newer.CreationTimestamp = "newer", metav1.NewTime(b.clock.Now())
				b.ObserveCapacity(newer)
			},
			claims: []int64{20}, wantMessage: "10Gi at best",
		},
		"a pre-made volume costs nothing": {setUp: func(b *bench) { b.publish(0, 80); premade(b, 40) }, claims: []int64{80, 40}},
		"one pre-made volume serves one claim": {
			setUp:  func(b *bench) { b.class.Provisioner = volume.NotSupportedProvisioner; premade(b, 80) },
			claims: []int64{10, 10}, wantMessage: "no free PersistentVolume",
		},
		"a reserved pre-made volume is taken": {
			setUp: func(b *bench) {
				b.class.Provisioner = volume.NotSupportedProvisioner
				premade(b, 80)
				b.Reserve("other", &Request{Claims: []*v1.PersistentVolumeClaim{claimOf("other", 1)}}, b.nodes[0])
			},
			claims: []int64{10}, wantMessage: "no free PersistentVolume",
		},
		"absurd sizes do not overflow": {
			setUp: func(b *bench) { b.publish(0, 100) }, claims: []int64{1 << 32, 1 << 32, 1 << 32}, wantMessage: "100Gi at best",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t)
			test.setUp(b)
			got := ""
			if _, shortfall := b.Fit(requestOf(test.claims...), b.nodes[0]); shortfall != nil {
				got = refusal.Storage{Shortfall: *shortfall}.Words().Message
			}
			if (got == "") != (test.wantMessage == "") || !strings.Contains(got, test.wantMessage) {
				t.Errorf("got %q, want %q", got, test.wantMessage)
			}
		})
	}
}

func randomCapacity(rng *rand.Rand, b *bench, name string) *storagev1.CSIStorageCapacity {
	object := capacityObject(v1.LabelHostname, b.nodes[rng.IntN(3)].Name, rng.Int64N(10))
	object.Name = name
	switch rng.IntN(7) {
	case 0:
		object.NodeTopology = nil
	case 1:
		object.NodeTopology = &metav1.LabelSelector{}
	case 2:
		object.NodeTopology.MatchLabels[v1.LabelTopologyZone] = "a"
	case 3:
		object.NodeTopology = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
			Key: v1.LabelTopologyZone, Values: []string{"b", "c"}[:1+rng.IntN(2)],
			Operator: []metav1.LabelSelectorOperator{metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn}[rng.IntN(2)],
		}}}
	}
	switch rng.IntN(5) {
	case 0:
		object.MaximumVolumeSize, object.Capacity = object.Capacity, nil
	case 1:
		object.MaximumVolumeSize = new(size(rng.Int64N(object.Capacity.Value()/gi + 1))[v1.ResourceStorage])
	case 2:
		object.Capacity = nil
	}
	return object
}

// TestOneClaimFitsExactlyWhereVolumeBindingSaysSo compares the ledger with the check that it replaces, in the case for
// which that is right: one claim, and nothing in flight.
func TestOneClaimFitsExactlyWhereVolumeBindingSaysSo(t *testing.T) {
	t.Parallel()
	client := fake.NewClientset()
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		b := newBench(t)
		b.tracked = rng.IntN(10) > 0
		factory := informers.NewSharedInformerFactory(client, 0)
		core, store := factory.Core().V1(), factory.Storage().V1()
		binder, err := volumebinding.NewVolumeBinder(klog.Background(), client, feature.Features{}, core.Pods(), core.Nodes(),
			store.CSINodes(), core.PersistentVolumeClaims(), core.PersistentVolumes(), store.StorageClasses(),
			volumebinding.CapacityCheck{
				CSIDriverInformer: store.CSIDrivers(), CSIStorageCapacityInformer: store.CSIStorageCapacities(),
			}, time.Second)
		must(t, err)
		request, driver := requestOf(1+rng.Int64N(9)), benchLookup{b}.Driver("")
		driver.Name = b.class.Provisioner
		must(t, store.CSIDrivers().Informer().GetStore().Add(driver))
		must(t, store.StorageClasses().Informer().GetStore().Add(b.class))
		must(t, core.PersistentVolumeClaims().Informer().GetStore().Add(request.Claims[0]))
		seen := map[string]bool{}
		for i := range rng.IntN(5) {
			if object := randomCapacity(rng, b, fmt.Sprint(i)); !seen[metav1.FormatLabelSelector(object.NodeTopology)] {
				seen[metav1.FormatLabelSelector(object.NodeTopology)] = true
				b.ObserveCapacity(object)
				must(t, store.CSIStorageCapacities().Informer().GetStore().Add(object))
			}
		}
		for i := range rng.IntN(3) {
			pv := b.volumeOn(fmt.Sprint("premade-", i), rng.IntN(3), 1+rng.Int64N(9))
			b.ObserveVolume(nil, pv)
			must(t, core.PersistentVolumes().Informer().GetStore().Add(pv))
		}

		pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns"}, Spec: v1.PodSpec{Volumes: []v1.Volume{{
			VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "new-0"}},
		}}}}
		claims, err := binder.GetPodVolumeClaims(klog.Background(), pod)
		must(t, err)
		for _, node := range b.nodes {
			_, reasons, err := binder.FindPodVolumes(klog.Background(), pod, claims, node)
			must(t, err)
			if _, shortfall := b.Fit(request, node); (shortfall == nil) != (len(reasons) == 0) {
				t.Fatalf("seed %d, node %s: the ledger says %+v, and VolumeBinding %v", seed, node.Name, shortfall, reasons)
			}
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
