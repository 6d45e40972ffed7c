package probe

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"
)

// mostSpreadDomains bounds the domains of one constraint that are looked at again after each pick.
const mostSpreadDomains = 64

// refreshSpread has PodTopologySpread find its emptiest domain again, after a pod was added. The plugin remembers only the
// two emptiest, so once both have a pick it would pass nodes that it refuses in the member's own cycle. A pod that comes and
// goes makes it look at a domain anew.
func (b *Probe) refreshSpread(ctx context.Context, added fwk.PodInfo) {
	if b.spreadNodes == nil {
		b.spreadNodes = b.sampleSpread()
	}
	for _, info := range b.spreadNodes {
		b.addPod(ctx, added, info)
		b.removePod(ctx, added, info)
	}
}

// sampleSpread returns nodes that stand for the domains of the pod's hard spreads. It is never nil.
func (b *Probe) sampleSpread() []fwk.NodeInfo {
	// The plugin may overlook a node for its labels or its taints, so such a node does not stand for the others.
	type kind struct {
		domain            string
		selected, tainted bool
	}
	sample := []fwk.NodeInfo{}
	for _, spread := range b.pod.Spec.TopologySpreadConstraints {
		if spread.WhenUnsatisfiable != v1.DoNotSchedule {
			continue
		}
		affinity := nodeaffinity.GetRequiredNodeAffinity(b.pod)
		seen := sets.New[kind]()
		for _, info := range b.prober.listed {
			node := info.Node()
			selected, _ := affinity.Match(node) // A selector that does not parse matches no node.
			k := kind{domain: node.Labels[spread.TopologyKey], selected: selected, tainted: len(node.Spec.Taints) > 0}
			if !seen.Has(k) {
				seen.Insert(k)
				sample = append(sample, info)
			}
			if seen.Len() == mostSpreadDomains {
				break
			}
		}
	}
	return sample
}
