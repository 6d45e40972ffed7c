package ask

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

// wantWithinCaps returns the want of a member of the cycle's problem. It reports false if no new node can take the member.
func (q *question) wantWithinCaps(ctx context.Context, index int, rule *survival.Rule, ranking *survival.Ranking) (demand.Want, bool) {
	p := q.decision.Problem
	member := p.Members[index]
	model := p.Models[index]
	model.Pod = cmp.Or(model.Pod, q.pod)
	if index == p.Subject && !q.isAhead() {
		model.Claims, _ = q.state.Objects.ClaimsOf(q.pod) // They include those that it shares, and none is missing.
	}
	want, isPossible := q.wantOf(member.Name, model)
	if !isPossible {
		return demand.Want{}, false
	}
	if m := q.decision.Move; m != nil {
		if destination := destinationOf(m, p.Fleet.NamesNode); len(destination) == 0 || destination.Affinity() != nil {
			want.Requires = append(want.Requires, destination)
		}
		// A new node may stand beside one that the move rules out.
		ranking = ranking.Whole()
	}
	want.Absent = member.Pod == nil
	isTemplate := model.Pod.UID == ""
	if isTemplate {
		want.Pod = q.pod.Name
		want.Unlike = &demand.Template{
			Requests: resourcehelper.PodRequests(model.Pod, resourcehelper.PodResourcesOptions{}),
			Selects:  demand.OfPod(model.Pod, p.Fleet.NamesNode),
		}
	}

	isFree := !q.isConfined(model.Claims)
	if isFree {
		want.Avoid = q.zonesOfSiblings(member)
	}
	if !q.anyHasStarted(ranking.Nodes()) {
		if isFree {
			want.Spread = oneToLearnFrom()
		}
		return want, len(demand.AllOf(want.Requires...)) > 0
	}

	openings := p.Openings(ranking)
	openings.Confined = len(fwk.GetPodAffinityTerms(q.pod.Spec.Affinity)) > 0
	isHopeless := openings.CloseWhere(func(node int) bool { return q.isRuledOutBeside(ctx, node) })
	if isHopeless {
		return demand.Want{}, false
	}
	want.Requires = append(want.Requires, openings.Selector())
	if isFree {
		want.Spread = openings.Spread(rule, index)
	}
	return want, len(demand.AllOf(want.Requires...)) > 0
}

// oneToLearnFrom is the spread of a member that can use no node. The caps rest on labels that only the first node will show.
func oneToLearnFrom() *demand.Spread { return &demand.Spread{Unnamed: 1} }

// anyHasStarted reports whether some of the nodes exist, and have all their labels.
func (q *question) anyHasStarted(nodes *topology.NodeSet) bool {
	fleet := q.decision.Problem.Fleet
	for index := range nodes.All() {
		node := q.state.Objects.Node(fleet.Node(index).Name)
		if node != nil && !demand.IsStarting(node, fleet, q.state.Clock.Now()) {
			return true
		}
	}
	return false
}

func (q *question) isRuledOutBeside(ctx context.Context, node int) bool {
	if steering := q.decision.Steering; steering != nil && steering.RulesOutBeside(node) {
		return true
	}
	if q.isAhead() {
		return false
	}
	if _, isKnown := q.ruledOut[node]; !isKnown {
		q.ruledOut[node] = q.advisor.OthersRuleOutNewHost(ctx, node)
	}
	return q.ruledOut[node]
}

// wantOf returns what a member's volumes ask of a new node. It reports false if they, or its pod, tie it to nodes that exist.
func (q *question) wantOf(member string, model group.Model) (demand.Want, bool) {
	want := demand.Want{Member: member, Pod: model.Pod.Name, Returns: !slices.ContainsFunc(model.Claims, storage.Unplaced)}
	fleet := q.state.Objects.Fleet()
	for _, claim := range model.Claims {
		selector := withUsualZoneKey(q.selectorOf(claim, fleet), fleet)
		if selector.Affinity() != nil {
			want.Requires = append(want.Requires, selector)
		}
	}
	all := append(slices.Clone(want.Requires), demand.OfPod(model.Pod, fleet.NamesNode))
	isPossible := len(demand.AllOf(all...)) > 0 && !q.state.Ledger.TiedToSource(model.Claims)
	return want, isPossible
}

// selectorOf returns where a claim's volume is, or where its class can make one.
func (q *question) selectorOf(claim *v1.PersistentVolumeClaim, fleet *topology.Fleet) demand.Selector {
	if storage.Unplaced(claim) {
		return demand.OfClass(q.state.Objects.ClassOf(claim), fleet.NamesNode)
	}
	pv := q.state.Objects.Volume(claim.Spec.VolumeName)
	if pv == nil {
		return nil // Its volume is being made for one node.
	}
	return demand.OfVolume(pv, fleet.NamesNode)
}

// isConfined reports whether the volume of any of the claims is in a place of its own.
func (q *question) isConfined(claims []*v1.PersistentVolumeClaim) bool {
	pin := q.state.Objects.PinOf(claims, q.state.Objects.Fleet())
	return pin.Pinned()
}

// withUsualZoneKey puts Kubernetes' own label in the place of a storage driver's name for the zone. A node gets the driver's
// only once it runs, so an autoscaler may not know that it will.
func withUsualZoneKey(selector demand.Selector, fleet *topology.Fleet) demand.Selector {
	for _, term := range selector {
		for i, r := range term {
			if prospect.IsZoneKey(r.Key) && !slices.Contains(r.Values, "") && !hasZonesOfItsOwn(r.Key, fleet) {
				term[i].Key = v1.LabelTopologyZone
			}
		}
	}
	return selector
}

// hasZonesOfItsOwn goes by the first node that has the label.
func hasZonesOfItsOwn(key string, fleet *topology.Fleet) bool {
	for i := range fleet.Existing() {
		labels := fleet.Node(i).Labels
		if value, has := labels[key]; has {
			return value != labels[v1.LabelTopologyZone]
		}
	}
	return false
}

// zonesOfSiblings returns the zones in which the others of a member's groups run, or have their volumes.
func (q *question) zonesOfSiblings(member *group.Member) []string {
	zones := sets.New[string]()
	for _, sibling := range q.decision.Problem.Database.Members {
		if sibling == member || sibling.Lost || sibling.Groups&member.Groups == 0 {
			continue
		}
		zones.Insert(demand.DomainOf(sibling, v1.LabelTopologyZone, q.state.Objects.Node, q.state.Objects.Volume))
	}
	return firstFew(sets.List(zones.Delete("")))
}
