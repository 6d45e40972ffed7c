package ledger

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/storage"
)

const lvm = "local.csi.openebs.io"

type pairs = map[string]string

// setClass adds a class, or replaces one.
func (b *bench) setClass(name, provisioner string, parameters, annotations pairs) {
	if b.otherClasses == nil {
		b.otherClasses = map[string]*storagev1.StorageClass{}
	}
	b.otherClasses[name] = &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: name, Annotations: annotations},
		Provisioner: provisioner, Parameters: parameters, VolumeBindingMode: b.class.VolumeBindingMode,
	}
	b.ObserveClass(name)
}

func (b *bench) publishIn(class string, node int, gibibytes int64) {
	object := capacityObject(v1.LabelHostname, b.nodes[node].Name, gibibytes)
	object.Name += "-" + class
	object.StorageClassName = class
	b.ObserveCapacity(object)
}

func claimIn(class, name string, mebibytes int64) *v1.PersistentVolumeClaim {
	claim := claimOf(name, 0)
	claim.Spec.StorageClassName = &class
	bytes := claim.Spec.Resources.Requests[v1.ResourceStorage]
	bytes.Set(mebibytes << 20)
	claim.Spec.Resources.Requests[v1.ResourceStorage] = bytes
	return claim
}

func requestFor(claims ...*v1.PersistentVolumeClaim) *Request { return &Request{Claims: claims} }

// TestFitAgreesWithThePlainRule makes classes of every kind on two pools, with claims that are reserved or planned. The rule
// is written out again here, with none of the ledger's bookkeeping.
func TestFitAgreesWithThePlainRule(t *testing.T) {
	t.Parallel()
	type kind struct {
		reading, pool string
		figure        int64
	}
	type taken struct {
		class     string
		gibibytes int64
	}
	verdicts := map[bool]int{}
	for seed := range uint64(2000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		b := newBench(t)
		names := []string{"p", "q", "r"}
		kinds := map[string]kind{}
		for _, name := range names {
			reading := []string{"Sum", "Sum", "Sum", "Each", "Ignore"}[rng.IntN(5)]
			k := kind{reading: reading, pool: fmt.Sprint(rng.IntN(2)), figure: 4 + rng.Int64N(20)}
			kinds[name] = k
			annotations := pairs{"berth.dev/pool": k.pool, "berth.dev/capacity": k.reading}
			b.setClass(name, lvm, pairs{"vgpattern": "vg"}, annotations)
			b.publishIn(name, 0, k.figure)
		}

		var inFlight []taken
		var draft []*Fit
		fitsByRule := func(asked []taken) bool {
			lowering := func(all []taken, pool string) (sum int64) {
				for _, other := range all {
					if k := kinds[other.class]; k.pool == pool && k.reading != "Each" {
						sum += other.gibibytes
					}
				}
				return sum
			}
			return !slices.ContainsFunc(asked, func(claim taken) bool {
				k := kinds[claim.class]
				if k.reading == "Sum" {
					return lowering(asked, k.pool)+lowering(inFlight, k.pool) > k.figure
				}
				return k.reading == "Each" && claim.gibibytes > k.figure
			})
		}
		for pod := range 6 {
			request := &Request{Draft: draft}
			var asked []taken
			for i := range 1 + rng.IntN(3) {
				class, mebibytes := names[rng.IntN(3)], 1025+rng.Int64N(6000)
				request.Claims = append(request.Claims, claimIn(class, fmt.Sprint(pod, "-", i), mebibytes))
				asked = append(asked, taken{class: class, gibibytes: (mebibytes + 1023) / 1024})
			}
			fit, shortfall := b.Fit(request, b.nodes[0])
			want := fitsByRule(asked)
			verdicts[want]++
			if (shortfall == nil) != want {
				t.Fatalf("seed %d: %v beside %v, of %v: the ledger says %+v", seed, asked, inFlight, kinds, shortfall)
			}
			if !want {
				continue
			}
			inFlight = append(inFlight, asked...)
			if rng.IntN(2) == 0 {
				draft = append(draft, fit)
			} else {
				b.Seat(fmt.Sprint(pod), fit, 0)
			}
		}
	}
	if min(verdicts[true], verdicts[false]) < 2000 {
		t.Errorf("the cases are one-sided: %v", verdicts)
	}
}

// TestASharedPoolIsNeverOverbooked is TestThePoolIsNeverOverbooked for two classes whose driver rounds sizes up, and whose
// figures arrive each in its own time.
func TestASharedPoolIsNeverOverbooked(t *testing.T) {
	t.Parallel()
	const total = 40
	classes := []string{className, "other"}
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		b := newBench(t)
		for _, class := range classes {
			b.setClass(class, lvm, pairs{"volgroup": "vg", "fsType": class}, nil)
			b.publishIn(class, 0, total)
		}
		offered := func(class string) int64 {
			_, shortfall := b.Fit(requestFor(claimIn(class, "huge", 1<<30)), b.nodes[0])
			return shortfall.Available / gi
		}
		gibibytesOf := func(claim *v1.PersistentVolumeClaim) int64 { return (storage.Size(claim) + gi - 1) / gi }
		var promised, used int64
		var pending []*v1.PersistentVolumeClaim
		figures := map[string][]int64{}
		provision := func() {
			claim := pending[0]
			pending, used = pending[1:], used+gibibytesOf(claim)
			b.selectNode(claim, 0)
			b.provision(claim, 0)
			b.Release(claim.Name)
		}
		for n := range 80 {
			class := classes[rng.IntN(2)]
			switch action := rng.IntN(4); {
			case action == 0:
				claim := claimIn(class, fmt.Sprint("c", n), 1025+rng.Int64N(8000))
				if b.Reserve(claim.Name, requestFor(claim), b.nodes[0]) == nil {
					promised, pending = promised+gibibytesOf(claim), append(pending, claim)
					b.Bind(claim.Name)
				}
			case action == 1 && len(pending) > 0:
				provision()
			case action == 2:
				figures[class] = append(figures[class], total-used)
			case action == 3 && len(figures[class]) > 0:
				b.publishIn(class, 0, figures[class][0])
				figures[class] = figures[class][1:]
			}
			if most := max(offered(classes[0]), offered(classes[1])); promised+most > total {
				t.Fatalf("seed %d: %dGi promised and %dGi on offer, of %dGi", seed, promised, most, total)
			}
		}
		for len(pending) > 0 {
			provision()
		}
		for _, class := range classes {
			b.publishIn(class, 0, total-used)
			if got := offered(class); got != total-used {
				t.Fatalf("seed %d, settled: class %s has %dGi on offer, want %dGi", seed, class, got, total-used)
			}
		}
	}
}

func TestWhichClassesAdmitTwoClaimsOf60GiOnAFigureOf100Gi(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		provisioner string
		parameters  pairs
		want        bool
	}{
		{lvm, pairs{"vgpattern": "vg"}, true},
		{lvm, pairs{"volgroup": "vg.*"}, true},
		{lvm, pairs{"volgroup": "vg", "thinProvision": "yes"}, true},
		{lvm, pairs{"volgroup": "vg"}, false},
		{"zfs.csi.openebs.io", pairs{"poolpattern": "tank.*"}, true},
		{longhorn, pairs{"numberOfReplicas": "1"}, false},
		{longhorn, pairs{"numberOfReplicas": "1", "dataLocality": "strict-local"}, false},
	} {
		b := newBench(t)
		b.setClass(className, test.provisioner, test.parameters, nil)
		b.publish(0, 100)
		_, ofOnePod := b.Fit(requestOf(60, 60), b.nodes[0])
		b.Reserve("first", requestFor(claimOf("first", 60)), b.nodes[0])
		ofSecondPod := b.Reserve("second", requestFor(claimOf("second", 60)), b.nodes[0])
		if (ofOnePod == nil) != test.want || (ofSecondPod == nil) != test.want {
			t.Errorf("%s %v: one pod lacks %+v, and the second of two %+v", test.provisioner, test.parameters, ofOnePod, ofSecondPod)
		}
		if _, shortfall := b.Fit(requestOf(1), b.nodes[0]); shortfall != nil {
			t.Errorf("%s %v: 1Gi more lacks %+v", test.provisioner, test.parameters, shortfall)
		}
	}
}

func TestABareClassSharesItsPoolOnlyWithThoseThatSetAFileSystem(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		parameters pairs
		wantFree   int64
	}{
		"a file system": {parameters: pairs{"csi.storage.k8s.io/fstype": "xfs"}, wantFree: 40},
		"a tier":        {parameters: pairs{"tier": "ssd"}, wantFree: 100},
		"nothing":       {wantFree: 100},
	} {
		b := newBench(t)
		b.setClass(className, "driver", nil, nil)
		b.setClass("other", "driver", test.parameters, nil)
		b.publishIn(className, 0, 100)
		b.publishIn("other", 0, 100)
		other := claimIn("other", "other", 60<<10)
		if _, shortfall := b.Fit(requestFor(claimOf("bare", 60), other), b.nodes[0]); (shortfall == nil) != (test.wantFree == 100) {
			t.Errorf("%s: a pod with a claim of each lacks %+v", name, shortfall)
		}
		b.selectNode(other, 0)
		b.wantFree(0, test.wantFree, name)
	}
}

func TestChargesFollowAChangeOfAClasssAnnotations(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	shared := pairs{"berth.dev/pool": "disk"}
	b.setClass(className, "driver", nil, shared)
	b.setClass("other", "driver", nil, nil)
	b.publishIn(className, 0, 100)
	b.publishIn("other", 0, 100)
	b.selectNode(claimIn("other", "data", 60<<10), 0)
	b.wantFree(0, 100, "apart")
	b.setClass("other", "driver", nil, shared)
	b.wantFree(0, 40, "joined")
	b.setClass("other", "driver", nil, nil)
	b.wantFree(0, 100, "apart again")
}

func TestChargesFindAPoolThatHasMoreKeysThanTheirVolume(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		age      time.Duration
		size     int64
		wantFree int64
	}{
		"growth":                          {age: time.Hour, size: 80, wantFree: 20},
		"a young volume, after a restart": {size: 10, wantFree: 80},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			claim := claimOf("data", 10)
			pv := b.provision(claim, 0)
			b.pass(test.age)
			claim.Spec.Resources.Requests = size(test.size)

			// The volume is listed before its node.
			nodes := b.nodes
			b.Ledger, b.nodes = New(benchLookup{b}, b.clock, func(string, int64) {}), nil
			b.ObserveVolume(nil, pv)
			b.ObserveClaim(claim)
			b.nodes = nodes
			object := capacityObject(v1.LabelHostname, b.nodes[0].Name, 90)
			object.NodeTopology.MatchLabels[v1.LabelTopologyZone] = "a"
			b.ObserveCapacity(object)
			b.ObserveClaim(claim)
			b.wantFree(0, test.wantFree, name)
		})
	}
}

func TestAVolumeWithReplicasIsChargedOnEachOfItsNodes(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	for node := range b.nodes {
		b.publish(node, 100)
	}
	claim := claimOf("data", 30)
	b.selectNode(claim, 0)
	pv := b.provision(claim, 0)
	required := pv.Spec.NodeAffinity.Required
	required.NodeSelectorTerms = append(required.NodeSelectorTerms, b.volumeOn("", 2, 0).Spec.NodeAffinity.Required.NodeSelectorTerms...)
	b.ObserveVolume(pv, pv)
	b.wantFree(0, 70, "where it was asked for")
	b.wantFree(1, 100, "without a replica")
	b.wantFree(2, 70, "with the other replica")
}

func TestAChargeOutlastsTwoPollsAndTheWritesBeforeIts(t *testing.T) {
	t.Parallel()
	const pools = 300
	b := newBench(t)
	for i := range pools - 1 {
		b.ObserveCapacity(capacityObject(v1.LabelHostname, fmt.Sprint("elsewhere-", i), 1000))
	}
	b.publish(0, 1000)
	for i := range 2 * pools {
		claim := claimOf(fmt.Sprint("data-", i), 1)
		b.selectNode(claim, 0)
		b.provision(claim, 0)
	}
	b.pass(2*time.Minute + 10*time.Second)
	b.wantFree(0, 400, "after two polls")
	b.pass(190 * time.Second)
	b.wantFree(0, 600, "after 200 writes more")
	b.pass(100 * time.Second)
	b.wantFree(0, 1000, "once every pool has been written")
}
