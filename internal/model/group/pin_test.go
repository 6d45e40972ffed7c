package group_test

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"
)

func TestClaimsPinAMemberToTheNodesThatReachThemAll(t *testing.T) {
	type setup func(*store, *v1.PersistentVolumeClaim)
	on := func(key string, values ...string) setup {
		return func(s *store, c *v1.PersistentVolumeClaim) { s.bind(c, key, values...) }
	}
	selected := func(node string) setup {
		return func(_ *store, c *v1.PersistentVolumeClaim) { c.Annotations[volume.AnnSelectedNode] = node }
	}
	both := func(a, b setup) setup { return func(s *store, c *v1.PersistentVolumeClaim) { a(s, c); b(s, c) } }
	pending := func(*store, *v1.PersistentVolumeClaim) {}
	unseen := func(_ *store, c *v1.PersistentVolumeClaim) { c.Spec.VolumeName, c.Status.Phase = "pv", v1.ClaimBound }
	const host, zone, driver = v1.LabelHostname, v1.LabelTopologyZone, "topology.example.com/node"

	for _, c := range []struct {
		name, want string
		claims     []setup
	}{
		{"not provisioned", "free", []setup{pending}},
		{"network volume", "free", []setup{both(selected("n0000"), on(""))}},
		{"local", "c0 reaches 1 n0001", []setup{on(host, "n0001")}},
		{"zonal", "c0 reaches 2", []setup{both(selected("n0000"), on(zone, "a"))}},
		{"being provisioned", "c1 reaches 1 n0002", []setup{pending, selected("n0002")}},
		{"the narrower claim", "c1 reaches 1 n0000", []setup{on(zone, "a"), on(host, "n0000"), on(zone, "a", "b")}},
		{"claims in different places", "c1 reaches 0", []setup{on(host, "n0000"), on(zone, "b")}},
		{"a zone without nodes", "c0 reaches 0", []setup{on(zone, "c")}},
		{"node gone", "c1 reaches 0, x is gone", []setup{on(zone, "c"), on(host, "x"), on(zone, "a")}},
		{"selected node gone", "c0 reaches 0, x is gone", []setup{selected("x")}},
		{"node gone, by a driver's label", "c0 reaches 0, x is gone", []setup{on(driver, "x")}},
		{"node back, its driver not yet", "c0 reaches 1 n0000", []setup{on(driver, "n0000")}},
		{"one of two nodes gone", "c0 reaches 1 n0002", []setup{on(host, "x", "n0002")}},
		{"volume not seen yet", "free, c0 is unseen", []setup{unseen}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStore(t)
			var claims []*v1.PersistentVolumeClaim
			for i, prepare := range c.claims {
				claims = append(claims, s.claim(fmt.Sprint("c", i), ""))
				prepare(s, claims[i])
			}
			s.flush()
			pin, got := s.PinOf(claims, s.fleet), "free"
			if pin.Pinned() {
				got = fmt.Sprint(pin.Claim.Name, " reaches ", pin.Nodes.Len())
			}
			if pin.Node != "" {
				got += " " + pin.Node
			}
			if pin.Gone != "" {
				got += ", " + pin.Gone + " is gone"
			}
			if pin.Unseen != "" {
				got += ", " + pin.Unseen + " is unseen"
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
