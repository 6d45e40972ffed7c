package ledger

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/storage"
)

func TestWhereACloneMayBeMade(t *testing.T) {
	t.Parallel()
	const topoLVM, stranger = "topolvm.io", "driver"
	bound := func(b *bench, source *v1.PersistentVolumeClaim) {
		b.provision(source, 0)
		source.Status.Phase = v1.ClaimBound
	}
	selected := func(b *bench, source *v1.PersistentVolumeClaim) { b.selectNode(source, 0) }
	missing := func(b *bench, source *v1.PersistentVolumeClaim) { delete(b.claims, source.Name) }
	unplaced := func(*bench, *v1.PersistentVolumeClaim) {}
	everywhere, atSource := []int{0, 1, 2}, []int{0}
	for name, test := range map[string]struct {
		provisioner string
		source      func(*bench, *v1.PersistentVolumeClaim)
		// beside names the pod's other claim, if it has one.
		beside string
		want   []int
	}{
		"at the source":                 {provisioner: topoLVM, source: bound, want: atSource},
		"whose volume is being made":    {provisioner: topoLVM, source: selected, beside: "local"},
		"which has no node yet":         {provisioner: topoLVM, source: unplaced, beside: "local"},
		"which does not exist yet":      {provisioner: topoLVM, source: missing},
		"which is the same pod's":       {provisioner: topoLVM, source: unplaced, beside: "source", want: everywhere},
		"a stranger's, alone":           {provisioner: stranger, source: bound, want: everywhere},
		"beside a local claim":          {provisioner: stranger, source: bound, beside: "local", want: atSource},
		"beside one, before its source": {provisioner: stranger, source: selected, beside: "local"},
		"beside a network claim":        {provisioner: stranger, source: bound, beside: "network", want: everywhere},
		"of a pod that is tied already": {provisioner: stranger, source: bound, beside: "placed", want: everywhere},
		"of a driver that serves afar":  {provisioner: longhorn, source: bound, beside: "local", want: everywhere},
	} {
		b := newBench(t)
		b.tracked = false
		b.setClass(className, test.provisioner, nil, nil)
		b.setClass("local", "rancher.io/local-path", nil, nil)
		b.setClass("network", "ebs.csi.aws.com", nil, nil)
		others := map[string]*v1.PersistentVolumeClaim{
			"source": claimOf("source", 1), "local": claimIn("local", "local", 1),
			"network": claimIn("network", "network", 1), "placed": claimIn("local", "placed", 1),
		}
		b.provision(others["placed"], 1)
		b.claims["source"] = others["source"]
		test.source(b, others["source"])
		clone := claimOf("clone", 1)
		clone.Spec.DataSource = &v1.TypedLocalObjectReference{Kind: "PersistentVolumeClaim", Name: "source"}
		request := requestFor(clone)
		if test.beside != "" {
			request.Claims = append(request.Claims, others[test.beside])
		}

		var got []int
		for i, node := range b.nodes {
			_, shortfall := b.Fit(request, node)
			if shortfall == nil {
				got = append(got, i)
			} else if waits := shortfall.Obstacle == storage.SourceUnbound; waits != (test.want == nil) {
				t.Errorf("%s: node %d lacks %+v", name, i, shortfall)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: it fits the nodes %v, want %v", name, got, test.want)
		}
	}
}
