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
		if got := fit.fills[className]; math.Abs(got.taken-before)+math.Abs(got.taken+got.added-after) > 1e-9 {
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
	if c := b.classes[className]; len(b.stockOf)+len(c.bySite)+len(c.stocks.byKeys) > 0 {
		t.Errorf("a deleted volume is still counted: %v, %v", b.stockOf, c.bySite)
	}
}

func TestTheBetterPoolWinsByAPointOrMore(t *testing.T) {
	type fills = map[string]fill
	for name, c := range map[string]struct{ better, worse fills }{
		"of one size, the emptier":            {fills{"a": {0.2, 0.1}}, fills{"a": {0.4, 0.1}}},
		"of one fill, the larger":             {fills{"a": {0.3, 0.05}}, fills{"a": {0.3, 0.2}}},
		"a small empty one, though less free": {fills{"a": {0, 0.1}}, fills{"a": {0.8, 0.01}}},
		"for a tiny claim, the emptier":       {fills{"a": {0.3, 1e-4}}, fills{"a": {0.5, 1e-4}}},
		"the one that is not used up":         {fills{"a": {0.5, 0.25}}, fills{"a": {0.75, 0.25}}},
		"beside a fuller pool that both share": {
			fills{"a": {0, 0.2}, "shared": {0.85, 0.01}}, fills{"a": {0.6, 0.2}, "shared": {0.85, 0.01}},
		},
	} {
		if got := Penalties([]*Fit{{fills: c.better}, {fills: c.worse}}); got[0] != 0 || !(got[1] >= 1) {
			t.Errorf("%s: the penalties are %v", name, got)
		}
	}
}

func TestAPoolWithoutFiguresIsNotShunned(t *testing.T) {
	got := Penalties([]*Fit{{}, {fills: map[string]fill{"a": {0.3, 0.01}}}, {fills: map[string]fill{"b": {1, 0}}}})
	for _, penalty := range got {
		if !(penalty < 1) {
			t.Fatalf("the penalties are %v", got)
		}
	}
}
