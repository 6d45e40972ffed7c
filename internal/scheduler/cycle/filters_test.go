package cycle_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/cycle"
)

func TestAFiltersRuleIsKnownByItsPluginAndTheNode(t *testing.T) {
	t.Parallel()
	nodes := fixture.Nodes("a", "a", "a")
	ready, cordoned, down := nodes[0], nodes[1], nodes[2]
	cordoned.Spec.Unschedulable = true
	down.Status.Conditions[0].Status = v1.ConditionUnknown

	for name, test := range map[string]struct {
		plugin string
		node   *v1.Node
		want   refusal.Rule
	}{
		"a cordon":                       {plugin: names.NodeUnschedulable, node: cordoned, want: refusal.RuleCordon},
		"a user's taint":                 {plugin: names.TaintToleration, node: ready, want: refusal.RuleTaint},
		"the taint of a cordon":          {plugin: names.TaintToleration, node: cordoned, want: refusal.RuleCordon},
		"the taint of a node that's out": {plugin: names.TaintToleration, node: down, want: refusal.RuleNotReady},
		"a taint of an unknown node":     {plugin: names.TaintToleration, want: refusal.RuleTaint},
		"resources, even when cordoned":  {plugin: names.NodeResourcesFit, node: cordoned, want: refusal.RuleResources},
		"pod affinity":                   {plugin: names.InterPodAffinity, node: ready, want: refusal.RulePodAffinity},
		"spread":                         {plugin: names.PodTopologySpread, node: ready, want: refusal.RuleSpread},
		"a host port":                    {plugin: names.NodePorts, node: ready, want: refusal.RuleHostPort},
		"somebody else's plugin":         {plugin: "Other", node: ready, want: refusal.RuleOther},
	} {
		// The message is that of another rule, and must not mislead.
		const message = "node(s) had untolerated taint(s)"
		got := cycle.FilterRefusal(test.node, fwk.NewStatus(fwk.Unschedulable, message).WithPlugin(test.plugin))
		if want := (refusal.Filter{Rule: test.want, Plugin: test.plugin, Message: message}); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}
