package advice

import (
	"context"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/cycle"
)

// emptyHost names a node that is only supposed. No real one can have that name.
const emptyHost = "a new host"

// LacksOnlyANode reports whether the pod's refusal is about the nodes that there are, and not about the pod or its claims.
func (a *Advisor) LacksOnlyANode(ctx context.Context) bool {
	return a.candidate != nil && isAboutNodes(a.candidate.Refusal()) && !a.adviseOnClaims().Any() && a.reachesFilters(ctx)
}

// OthersRuleOutNewHost reports whether the pods that run elsewhere would keep the pod from an empty host beside a node, by
// anyone's affinity, by its own spread, or by holding its claim. Call it only if LacksOnlyANode.
func (a *Advisor) OthersRuleOutNewHost(ctx context.Context, beside int) bool {
	host := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: emptyHost, Labels: maps.Clone(a.fleet.Node(beside).Labels)}}
	for key := range host.Labels {
		if a.fleet.NamesNode(key) {
			host.Labels[key] = emptyHost
		}
	}
	info := framework.NewNodeInfo()
	info.SetNode(host)

	rules := []refusal.Rule{refusal.RulePodAffinity, refusal.RuleSpread, refusal.RuleClaimInUse}
	return slices.ContainsFunc(a.alone.refusals(ctx, asItIs, info), func(status *fwk.Status) bool {
		return slices.Contains(rules, cycle.FilterRefusal(host, status).Rule)
	})
}
