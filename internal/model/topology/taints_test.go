package topology

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/fixture"
)

func TestOnlyATaintThatSaysWhatANodeIsForRulesItOut(t *testing.T) {
	t.Parallel()
	type situation struct{ cordoned, labelled, onOtherNode bool }
	cases := []struct {
		key string
		situation
		wantEligible bool
	}{
		{key: "ebs.csi.aws.com/agent-not-ready", wantEligible: true},
		{key: "node.cilium.io/agent-not-ready", wantEligible: true},
		{key: "cni.istio.io/not-ready", wantEligible: true},
		{key: "node.cluster.x-k8s.io/uninitialized", wantEligible: true},
		{key: "node.gardener.cloud/critical-components-not-ready", wantEligible: true},
		{key: "readiness.k8s.io/network", wantEligible: true},
		{key: "example.com/NotReady", wantEligible: true},
		{key: "karpenter.sh/unregistered", wantEligible: true},
		{key: "karpenter.sh/disrupted", wantEligible: true},
		{key: "aws-node-termination-handler/rebalance-recommendation", wantEligible: true},
		{key: "aws-node-termination-handler/spot-itn", wantEligible: true},
		{key: "cloud.google.com/impending-node-termination", wantEligible: true},
		{key: "weave.works/kured-node-reboot", wantEligible: true},
		{key: "medik8s.io/drain", wantEligible: true},
		{key: "ours.example.com/warming", wantEligible: true},
		{key: "example.com/ticket-1234", situation: situation{cordoned: true}, wantEligible: true},

		{key: "example.com/ticket-1234"},
		{key: "cloud.google.com/gke-preemptible"},
		{key: "kubernetes.azure.com/scalesetpriority"},
		{key: "interruptible"},
		{key: "startup.example.com/gpu"},
		{key: "dedicated", situation: situation{cordoned: true}},
		{key: "node-role.kubernetes.io/control-plane", situation: situation{cordoned: true}},
		{key: "team", situation: situation{cordoned: true, labelled: true}},
		{key: "team", situation: situation{cordoned: true, onOtherNode: true}},
	}
	for _, c := range cases {
		nodes := fixture.Nodes("a", "b")
		nodes[0].Spec = v1.NodeSpec{Unschedulable: c.cordoned, Taints: []v1.Taint{{Key: c.key, Effect: v1.TaintEffectNoSchedule}}}
		if c.labelled {
			nodes[0].Labels[c.key] = "yes"
		}
		if c.onOtherNode {
			nodes[1].Spec.Taints = nodes[0].Spec.Taints
		}
		if got := NewFleet(nodes, "ours.example.com/*").Eligible(&v1.Pod{}, nil).Has(0); got != c.wantEligible {
			t.Errorf("%s, %+v: eligible is %t", c.key, c.situation, got)
		}
	}
}

func TestACordonOutdatesTheFleetOnlyIfATaintMayHaveComeWithIt(t *testing.T) {
	t.Parallel()
	for key, want := range map[string]bool{"team": true, v1.TaintNodeUnschedulable: false} {
		before := fixture.Nodes("a")[0]
		before.Spec.Taints = []v1.Taint{{Key: key, Effect: v1.TaintEffectNoSchedule}}
		after := before.DeepCopy()
		after.Spec.Unschedulable = true
		if got := Moved(before, after); got != want {
			t.Errorf("with the taint %s, Moved is %t", key, got)
		}
	}
}

func TestAzuresFaultDomainsAreNoZones(t *testing.T) {
	t.Parallel()
	cases := []struct {
		paths       []string
		wantUnknown bool
	}{
		{paths: []string{"0", "a", "b", "c"}, wantUnknown: true},
		{paths: []string{"eastus/0/", "eastus/eastus-1/", "eastus/eastus-2/"}, wantUnknown: true},
		{paths: []string{"eastus/1/", "eastus/eastus-1/", "eastus/eastus-2/"}, wantUnknown: true},
		{paths: []string{"0", "1", "2"}},
		{paths: []string{"1", "2", "edge"}},
	}
	for _, c := range cases {
		tree := NewFleet(fixture.Nodes(c.paths...)).Tree([]string{v1.LabelTopologyZone})
		if got := tree.Leaf(0).Unknown; got != c.wantUnknown {
			t.Errorf("the first of %v: unknown is %t", c.paths, got)
		}
	}
}
