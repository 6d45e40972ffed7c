package cycle

import (
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/topology"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Aside returns a copy of the candidate for a probe whose findings must not pass for those of the cycle.
func (c *Candidate) Aside() *Candidate {
	aside := *c
	aside.Probe = true
	aside.findings = &findings{}
	aside.Storage.Refused = nil
	return &aside
}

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
	case names.NodeAffinity:
		return refusal.RuleNodeAffinity
	case berthconfig.BerthVolumes, names.VolumeBinding, names.VolumeZone:
		return refusal.RuleVolumes
	case names.NodeVolumeLimits:
		return refusal.RuleVolumeLimit
	case names.VolumeRestrictions:
		return refusal.RuleClaimInUse
	case berthconfig.BerthSeats:
		return refusal.RuleSeat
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
