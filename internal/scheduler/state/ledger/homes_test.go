package ledger

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

const longhorn = "driver.longhorn.io"

// addUnconfined adds a claim with an old volume without node affinity, that was made for a node.
func (b *bench) addUnconfined(name string, node int, gibibytes int64) *v1.PersistentVolumeClaim {
	claim := claimOf(name, gibibytes)
	b.selectNode(claim, node)
	pv := b.provision(claim, node)
	pv.Spec.NodeAffinity = nil
	b.ObserveVolume(pv, pv)
	b.pass(time.Hour)
	return claim
}

// addShared adds a volume without node affinity that many nodes may mount.
func (b *bench) addShared(name string) {
	pv := b.volumes[b.addUnconfined(name, 0, 1).Spec.VolumeName]
	pv.Spec.AccessModes = []v1.PersistentVolumeAccessMode{v1.ReadWriteMany}
	b.ObserveVolume(pv, pv)
}

func (b *bench) fitsWithRoom(claim *v1.PersistentVolumeClaim, node int) bool {
	_, shortfall := b.Fit(&Request{Claims: []*v1.PersistentVolumeClaim{claim}, Pinned: true, WaitsForRoom: true}, b.nodes[node])
	return shortfall == nil
}

func TestWhichVolumesNeedRoomAwayFromHome(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		provisioner             string
		parameters, annotations pairs
		mode                    v1.PersistentVolumeAccessMode
		wantFollows             bool
	}{
		"one replica of Longhorn":         {provisioner: longhorn, parameters: pairs{"numberOfReplicas": "1"}, wantFollows: true},
		"three replicas":                  {provisioner: longhorn, parameters: pairs{"numberOfReplicas": "3"}},
		"one that many nodes mount":       {provisioner: longhorn, parameters: pairs{"numberOfReplicas": "1"}, mode: v1.ReadWriteMany},
		"a stranger with a pool per node": {provisioner: "driver", wantFollows: true},
		"one that says it is not local":   {provisioner: "driver", annotations: pairs{"berth.dev/node-local": "false"}},
		"one that was made in advance":    {provisioner: volume.NotSupportedProvisioner},
	} {
		b := newBench(t)
		b.setClass(className, test.provisioner, test.parameters, test.annotations)
		claim := b.addUnconfined("data", 0, 100)
		b.volumes[claim.Spec.VolumeName].Spec.AccessModes = []v1.PersistentVolumeAccessMode{test.mode}
		b.publish(0, 0)
		b.publish(1, 20)
		b.publish(2, 100)
		if !b.fitsWithRoom(claim, 0) || !b.fitsWithRoom(claim, 2) || b.fitsWithRoom(claim, 1) == test.wantFollows {
			t.Errorf("%s: it fits at home %t, with room %t, without %t", name,
				b.fitsWithRoom(claim, 0), b.fitsWithRoom(claim, 2), b.fitsWithRoom(claim, 1))
		}
		ratings := b.Rate(requestFor(claim), b.nodes)
		if len(ratings) != 3 || ratings[b.nodes[1].Name].Roomless != test.wantFollows {
			t.Errorf("%s: once it no longer waits, the ratings are %+v", name, ratings)
		}
	}
}

func TestAMoveIsChargedOnceAndMakesANewHome(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.setClass(className, longhorn, pairs{"numberOfReplicas": "1"}, nil)
	claim, rival := b.addUnconfined("data", 0, 100), b.addUnconfined("rival", 0, 100)
	claims := []*v1.PersistentVolumeClaim{claim}
	b.publish(0, 0)
	b.publish(1, 150)

	if shortfall := b.Reserve("pod", requestFor(claim), b.nodes[1]); shortfall != nil {
		t.Fatalf("refused: %+v", shortfall)
	}
	b.wantFree(1, 50, "reserved")
	if !b.fitsWithRoom(claim, 1) || b.fitsWithRoom(rival, 1) {
		t.Error("the room is not kept for the volume alone")
	}
	b.ObserveUse(claims, b.nodes[1].Name, b.clock.Now())
	b.ObserveUse(claims, b.nodes[1].Name, b.clock.Now())
	b.Release("pod")
	b.wantFree(1, 50, "bound")
	b.publish(1, 50)
	b.wantFree(1, 50, "published")
	if !b.fitsWithRoom(claim, 1) || b.fitsWithRoom(claim, 0) {
		t.Error("its home has not moved")
	}

	b.volumes[claim.Spec.VolumeName].Annotations[storage.HomeKey] = b.nodes[1].Name
	b.Ledger = New(benchLookup{b}, b.clock, func(string, int64) {})
	fleet := b.lookup.Fleet()
	if near := b.NearData(claims, fleet); near.Len() != 1 || fleet.Node(near.First()) != b.nodes[1] {
		t.Error("after a restart, its home is not the one in its note")
	}
}

func TestTheHomeChangesOnlyIfTheMoveFits(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		// before and after are the new node's figures when the pod is reserved, and when it is seen bound.
		before, after   int64
		reserved, noted bool
		age             time.Duration
		wantHome        int
	}{
		"Berth found room":                     {before: 150, after: 150, reserved: true, wantHome: 1},
		"the figure has fallen by the move":    {before: 150, after: 50, reserved: true, wantHome: 1},
		"Berth found none":                     {before: 20, after: 20, reserved: true},
		"another scheduler found room":         {after: 150, wantHome: 1},
		"another scheduler found none":         {after: 20},
		"after a restart, the note tells":      {after: 20, age: time.Hour, noted: true},
		"after a restart, only the pod's node": {after: 20, age: time.Hour, wantHome: 1},
	} {
		b := newBench(t)
		b.setClass(className, longhorn, pairs{"numberOfReplicas": "1"}, nil)
		claim := b.addUnconfined("data", 0, 100)
		if test.noted {
			b.volumes[claim.Spec.VolumeName].Annotations[storage.HomeKey] = b.nodes[0].Name
		}
		b.publish(0, 0)
		b.publish(1, test.before)
		if test.reserved {
			b.Reserve("pod", requestFor(claim), b.nodes[1])
		}
		b.publish(1, test.after)

		// The note may be asked for before the use is observed, or after.
		since := b.clock.Now().Add(-test.age)
		for range 2 {
			if got := b.HomeAfterUse(claim, b.nodes[1].Name, since); got != b.nodes[test.wantHome].Name {
				t.Errorf("%s: the home to note is %s", name, got)
			}
			b.ObserveUse([]*v1.PersistentVolumeClaim{claim}, b.nodes[1].Name, since)
			b.Release("pod")
		}
		if got := b.fitsWithRoom(claim, 0); got != (test.wantHome == 0) {
			t.Errorf("%s: it fits its first node, which is full: %t", name, got)
		}
	}
}

func TestStocksAndHomesFollowAChangeOfWhereAClasssVolumesLive(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.tracked = false
	b.setClass(className, "driver", nil, nil)
	claims := []*v1.PersistentVolumeClaim{b.addUnconfined("data", 0, 100)}
	annotate := func(value string, wantChange bool, want ...int64) {
		t.Helper()
		class := b.otherClasses[className].DeepCopy()
		class.Annotations = pairs{"berth.dev/node-local": value}
		b.otherClasses[className] = class
		if got := b.ObserveClass(className); got != wantChange {
			t.Errorf("%s: a change is reported: %t", value, got)
		}
		for node, gibibytes := range want {
			if got := b.provisionedNear(className, b.nodes[node], false); got != float64(gibibytes*gi) {
				t.Errorf("%s: node %d holds %v bytes, want %dGi", value, node, got, gibibytes)
			}
		}
	}
	annotate("true", true, 100, 0)
	b.ObserveUse(claims, b.nodes[1].Name, b.clock.Now())
	annotate("true", false, 0, 100)
	annotate("false", true, 0, 0)
	if len(b.homes) > 0 {
		t.Errorf("a volume over the network has a home: %v", b.homes)
	}
}

func TestWhichClassesAreNodeLocal(t *testing.T) {
	t.Parallel()
	withPool := func(b *bench) { b.publish(0, 100) }
	for name, test := range map[string]struct {
		provisioner string
		annotations pairs
		evidence    func(*bench)
		want        bool
	}{
		"local-path":                   {provisioner: "rancher.io/local-path", evidence: func(*bench) {}, want: true},
		"Longhorn":                     {provisioner: longhorn, evidence: withPool},
		"a stranger":                   {evidence: func(*bench) {}},
		"one that says so":             {annotations: pairs{"berth.dev/node-local": "true"}, evidence: func(*bench) {}, want: true},
		"one with a pool on a node":    {evidence: withPool, want: true},
		"one with a volume on a node":  {evidence: func(b *bench) { b.provision(claimOf("data", 1), 0) }, want: true},
		"one whose volumes can travel": {evidence: func(b *bench) { withPool(b); b.addUnconfined("data", 0, 1) }},
		"one with volumes of both kinds": {
			evidence: func(b *bench) { b.addUnconfined("stray", 0, 1); b.provision(claimOf("data", 1), 0) }, want: true,
		},
		"one with a pool and a shared volume": {evidence: func(b *bench) { withPool(b); b.addShared("shared") }, want: true},
	} {
		b := newBench(t)
		b.setClass(className, test.provisioner, nil, test.annotations)
		test.evidence(b)
		if got := b.NodeLocal(b.otherClasses[className], b.lookup.Fleet(), topology.SetOf(0)); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
