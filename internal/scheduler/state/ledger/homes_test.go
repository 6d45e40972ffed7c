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
	} {
		b := newBench(t)
		b.setClass(className, test.provisioner, nil, test.annotations)
		test.evidence(b)
		if got := b.NodeLocal(b.otherClasses[className], b.lookup.Fleet(), topology.SetOf(0)); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
