package cycle

import (
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/topology"
)

// FilterRefusal says which rule a filter's status stands for. It goes by the plugin's name and by the node, which may be
// nil, and never by the message.
func FilterRefusal(node *v1.Node, status *fwk.Status) refusal.Filter {
	return refusal.Filter{Rule: ruleOf(status.Plugin(), node), Plugin: status.Plugin(), Message: status.Message()}
}

func ruleOf(plugin string, node *v1.Node) refusal.Rule {
	switch plugin {
	case names.NodeUnschedulable:
		return refusal.RuleCordon
	case names.TaintToleration:
		return ruleBehindTaint(node)
	case names.NodeResourcesFit:
		return refusal.RuleResources
	case names.InterPodAffinity:
		return refusal.RulePodAffinity
	case names.PodTopologySpread:
		return refusal.RuleSpread
	case names.NodePorts:
		return refusal.RuleHostPort
	default:
		return refusal.RuleOther
	}
}

// ruleBehindTaint tells apart the taints that Kubernetes sets itself, which it is no use to remove or to tolerate.
func ruleBehindTaint(node *v1.Node) refusal.Rule {
	switch {
	case node == nil:
		return refusal.RuleTaint
	case node.Spec.Unschedulable:
		return refusal.RuleCordon
	case !topology.Ready(node):
		return refusal.RuleNotReady
	default:
		return refusal.RuleTaint
	}
}
