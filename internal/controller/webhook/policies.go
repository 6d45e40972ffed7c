package webhook

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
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
	p := policy.Compile(object)
	n, err := w.Model.Judge(ctx, namespace, p)
	if err != nil {
		return admission.Response{}, fmt.Errorf("it could not be checked: %w", err)
	}
	found := warnings(p, w.Model.Fleet(), slices.DeleteFunc(n.Groups, func(g *verdict.Group) bool { return g.Policy != p.Name }))
	return admission.Allowed("").WithWarnings(found[:min(len(found), maxWarnings)]...), nil
}

// warnings goes by the groups that a policy would govern. Without any, it supposes that they may use every node.
func warnings(p *policy.Policy, fleet *topology.Fleet, governed []*verdict.Group) (found []string) {
	if p.Err != nil {
		return []string{p.Err.Error()}
	}
	effective := policy.Resolve(nil, p.Spec.Placement, policy.Operator{}, nil)
	tree := fleet.Tree(effective.Levels)
	domains := map[string]int{}
	for _, d := range tree.Domains[1:] {
		if d.Value != "" {
			domains[tree.Levels[d.Level]]++
		}
	}
	for _, level := range p.Spec.Levels {
		if domains[string(level)] == 0 && level != p.Spec.Survive && level != v1.LabelHostname {
			found = append(found, fmt.Sprintf("spec.levels: no node has the label %s, so that level is ignored; label the nodes", level))
		}
	}

	survive := effective.Survive
	needed := map[berth.Quorum]int{"": 3, berth.QuorumMajority: 3, berth.QuorumAnyCopy: 2}[effective.Quorum]
	switch have := domains[survive]; {
	case survive == "":
	case have == 0:
		found = append(found, fmt.Sprintf("spec.survive: no node has the label %s, so new members stay Pending; label the nodes", survive))
	case len(governed) == 0 && have < needed:
		found = append(found, fmt.Sprintf("spec.survive: outliving a %[1]s takes %[2]d of them, and the cluster has %[3]d, so some members "+
			"will stay Pending; add nodes in another %[1]s", topology.LevelName(survive), needed, have))
	default:
		for _, g := range governed {
			if g.Unmeetable {
				found = append(found, fmt.Sprintf("spec.survive: group %s cannot meet it: %s", g.Name, g.Reason))
			}
		}
	}
	return found
}
