package storage

import (
	"math"
	"testing"
)

func TestFillIsOfThePoolsWholeSize(t *testing.T) {
	b := newBench(t)
	want := func(node int, before, after float64, when string) {
		t.Helper()
		fit, _ := b.Fit(requestOf(4, 6), b.nodes[node])
		if got := fit.Fill; math.Abs(got.Before-before)+math.Abs(got.After-after) > 1e-9 {
			t.Errorf("%s: the fill of node %d is %+v, want %v and %v", when, node, *got, before, after)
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

	b.ForgetVolume(pv)
	b.publish(0, 100)
	want(0, 0, 0.1, "deleted")
	if c := b.classes[className]; len(b.stockOf)+len(c.bySite)+len(c.stocks.byKeys) > 0 {
		t.Errorf("a deleted volume is still counted: %v, %v", b.stockOf, c.bySite)
	}
}

func TestLessUnevennessIsTheBetterPool(t *testing.T) {
	for name, c := range map[string]struct {
		mean          float64
		better, worse Fill
	}{
		"of one size, the emptier":            {0.3, Fill{0.2, 0.3}, Fill{0.4, 0.5}},
		"of one fill, the larger":             {0.3, Fill{0.3, 0.35}, Fill{0.3, 0.5}},
		"a small empty one, though less free": {0.3, Fill{0, 0.2}, Fill{0.6, 0.62}},
	} {
		if better, worse := c.better.Unevenness(c.mean), c.worse.Unevenness(c.mean); better >= worse {
			t.Errorf("%s: %v is not less than %v", name, better, worse)
		}
	}
}
