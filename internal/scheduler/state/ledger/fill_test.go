package ledger

import (
	"math"
	"testing"

	v1 "k8s.io/api/core/v1"
)

func TestFillIsOfThePoolsWholeSize(t *testing.T) {
	b := newBench(t)
	want := func(node int, before, after float64, when string) {
		t.Helper()
		fit, _ := b.Fit(requestOf(4, 6), b.nodes[node])
		if got := fit.fills[className]; math.Abs(got.Taken-before)+math.Abs(got.Taken+got.Added-after) > 1e-9 {
			t.Errorf("%s: the fill of node %d is %+v, want %v and %v", when, node, got, before, after)
		}
	}
	b.publish(0, 100)
	b.publish(1, 200)
	want(0, 0, 0.1, "empty")

	claim := claimOf("data", 40)
	b.selectNode(claim, 0)
	want(0, 0.4, 0.5, "in flight")

	pv := b.provision(claim, 0)
	b.publish(0, 60)
	b.ObserveVolume(nil, pv)
	want(0, 0.4, 0.5, "published")
	want(1, 0, 0.05, "on another node")

	remote := pv.DeepCopy()
	remote.Name, remote.Spec.NodeAffinity, remote.Status.Phase = "remote", nil, v1.VolumeReleased
	b.ObserveVolume(nil, remote)
	want(1, 0, 0.05, "beside a volume without a place")

	b.ForgetVolume(remote)
	b.ForgetVolume(pv)
	b.publish(0, 100)
	want(0, 0, 0.1, "deleted")
	if bytes := b.stocks.Near(className, b.nodes[0].Labels, true); bytes > 0 {
		t.Errorf("%v bytes of deleted volumes are still counted", bytes)
	}
}

func TestTheFullerNodeHasThePenalty(t *testing.T) {
	b := newBench(t)
	b.publish(0, 100)
	b.publish(1, 100)
	b.selectNode(claimOf("data", 40), 0)
	fuller, _ := b.Fit(requestOf(10), b.nodes[0])
	emptier, _ := b.Fit(requestOf(10), b.nodes[1])
	if got := penalties([]*Fit{fuller, emptier}); got[0] < 1 || got[1] != 0 {
		t.Errorf("the penalties are %v", got)
	}
}
