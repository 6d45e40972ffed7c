package webhook

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// maxWarnings keeps within what the API server passes on.
const maxWarnings = 10

// check warns about what a policy asks for and this cluster cannot give.
func (w *Webhooks) check(ctx context.Context, namespace string, object *berth.PlacementPolicy) (admission.Response, error) {
	proposed := policy.Compile(object)
	judged, err := w.Groups.Judge(ctx, namespace, proposed)
	if err != nil {
		return admission.Response{}, fmt.Errorf("it could not be checked: %w", err)
	}
	governed := slices.DeleteFunc(judged.Groups, func(g *verdict.Group) bool {
		return !slices.Contains(g.Effective.Policies(), proposed.Name)
	})
	found := warnings(proposed, w.Groups.Settings.DefaultPolicy(berth.SchedulerName), w.Groups.Fleet(), governed)
	klog.FromContext(ctx).V(4).Info("Checked a policy", "policy", klog.KRef(namespace, proposed.Name),
		"groups", len(governed), "warnings", found)
	return admission.Allowed("").WithWarnings(found[:min(len(found), maxWarnings)]...), nil
}

// warnings goes by the groups that a policy would govern. Without any, it supposes that they may use every node.
func warnings(p *policy.Policy, fallback berth.Placement, fleet *topology.Fleet, governed []*verdict.Group) []string {
	if p.Err != nil {
		return []string{p.Err.Error()}
	}
	effective := policy.Complete(p.Spec.Placement, fallback, policy.Operator{})
	domains := countDomains(fleet.Tree(effective.Levels))
	return slices.Concat(
		levelWarnings(p, domains),
		surviveWarnings(effective.Survive, effective.Quorum, domains[effective.Survive], governed),
	)
}

// countDomains returns how many domains each level has, by its label. The nodes that lack the label count as none.
func countDomains(tree *topology.Tree) map[string]int {
	domains := map[string]int{}
	belowRoot := tree.Domains[1:]
	for _, domain := range belowRoot {
		if domain.Value != "" {
			domains[tree.Levels[domain.Level]]++
		}
	}
	return domains
}

// levelWarnings passes over the level to survive, which has a warning of its own, and the node, which needs no label.
func levelWarnings(p *policy.Policy, domains map[string]int) (found []string) {
	for _, level := range p.Spec.Levels {
		if domains[string(level)] == 0 && level != p.Spec.Survive && level != v1.LabelHostname {
			found = append(found, fmt.Sprintf("spec.levels: no node has the label %s, so that level is ignored; label the nodes", level))
		}
	}
	return found
}

// surviveWarnings says why the loss of one of a level's domains could not be survived.
func surviveWarnings(level string, quorum berth.Quorum, domains int, governed []*verdict.Group) (found []string) {
	if level == "" {
		return nil
	}
	if domains == 0 {
		return []string{fmt.Sprintf("spec.survive: no node has the label %s, so new members stay Pending; label the nodes", level)}
	}
	needed := domainsNeeded(quorum)
	if len(governed) == 0 && domains < needed {
		return []string{fmt.Sprintf("spec.survive: outliving a %[1]s takes %[2]d of them, and the cluster has %[3]d, so some members "+
			"will stay Pending; add nodes in another %[1]s", topology.LevelName(level), needed, domains)}
	}
	for _, g := range governed {
		if g.Unmeetable {
			found = append(found, fmt.Sprintf("spec.survive: group %s cannot meet it: %s", g.Name, g.Reason))
		}
	}
	return found
}

// domainsNeeded returns the fewest domains over which a group can outlive the loss of one, or 0 if its quorum does not tell.
func domainsNeeded(quorum berth.Quorum) int {
	switch quorum {
	case "", berth.QuorumMajority:
		return 3
	case berth.QuorumAnyCopy:
		return 2
	default:
		return 0
	}
}
