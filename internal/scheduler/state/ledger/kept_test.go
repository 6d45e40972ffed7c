package ledger

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/move"
)

// keep returns a volume as it is once a move has deleted its claim.
func keep(pv *v1.PersistentVolume) *v1.PersistentVolume {
	kept := pv.DeepCopy()
	move.Kept{Namespace: "ns", ReclaimPolicy: v1.PersistentVolumeReclaimDelete}.WriteTo(kept)
	kept.Status.Phase = v1.VolumeReleased
	return kept
}

func TestAKeptVolumeThatNoFigureShowsYetStaysCharged(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.publish(0, 10)
	b.publish(1, 10)
	claim := claimOf("data", 4)
	b.selectNode(claim, 0)
	pv := b.provision(claim, 0)
	kept := keep(pv)
	b.ForgetClaim(claim)
	b.ObserveVolume(pv, kept)
	b.wantFree(0, 6, "once its claim is gone")

	restarted := newBench(t)
	restarted.publish(0, 10)
	restarted.publish(1, 10)
	successor := claimOf("data", 3)
	successor.UID = "successor"
	if shortfall := restarted.Reserve("pod", &Request{Claims: []*v1.PersistentVolumeClaim{successor}}, restarted.nodes[1]); shortfall != nil {
		t.Fatal(shortfall)
	}
	restarted.ObserveVolume(nil, kept)
	restarted.wantFree(0, 6, "after a restart")
	restarted.wantFree(1, 7, "where the successor is reserved")
}

func TestAKeptVolumeIsUsedAndNeverFree(t *testing.T) {
	t.Parallel()
	for name, ref := range map[string]*v1.ObjectReference{
		"released":          {Namespace: "ns", Name: "new-0", UID: "old"},
		"being given back":  {Namespace: "ns", Name: "new-0"},
		"without its claim": nil,
	} {
		b := newBench(t)
		b.class.Provisioner = volume.NotSupportedProvisioner
		pv := keep(b.volumeOn("disk", 0, 5))
		pv.Status.Phase = v1.VolumeAvailable
		pv.Spec.ClaimRef = ref
		b.ObserveVolume(nil, pv)

		if _, shortfall := b.Fit(requestOf(5), b.nodes[0]); shortfall == nil {
			t.Errorf("%s: a new claim is given the volume", name)
		}
		segment := b.Supplies([]*v1.PersistentVolume{pv}, nil)[0].Segments[0]
		if segment.Used != 5*gi || segment.Free > 0 {
			t.Errorf("%s: %d bytes are used and %d free, want 5Gi and none", name, segment.Used, segment.Free)
		}
	}
}

func TestTheOldClaimOfItsNameDoesNotEndASuccessorsSeat(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.publish(1, 10)
	old := claimOf("new-0", 4)
	b.provision(old, 0)
	b.pass(settleTime)
	fit, _ := b.Fit(requestOf(4), b.nodes[1])
	b.Seat("move", fit.ForSuccessor(), 0)

	b.ObserveClaim(old)
	b.ForgetClaim(old)
	b.wantFree(1, 6, "after the old claim has changed and gone")
	own := requestOf(10)
	own.Seat = "move"
	if _, shortfall := b.Fit(own, b.nodes[1]); shortfall != nil {
		t.Errorf("the successor cannot have its own seat: %+v", shortfall)
	}
}
