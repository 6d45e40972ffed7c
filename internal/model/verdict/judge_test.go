package verdict_test

import (
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"berth.dev/berth/internal/cli/audit"
	"berth.dev/berth/internal/fixture/world"
	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestVerdicts(t *testing.T) {
	threeZones := []string{"a", "b", "c", "a"}
	lacking := func(resource string) func(*world.World) {
		return func(w *world.World) { w.Missing = map[string]string{resource: "forbidden"} }
	}
	for name, tc := range map[string]struct {
		nodes  []string
		at     []int
		change func(*world.World)
		want   verdict.Verdict
		// wantText is part of the reason or of the advice.
		wantText string
	}{
		"one in each zone":       {nodes: threeZones, at: []int{0, 1, 2}, want: verdict.Safe},
		"two in a zone of three": {nodes: threeZones, at: []int{0, 1, 3}, want: verdict.AtRisk, wantText: "move db-2 to zone c"},
		"two zones":              {nodes: []string{"a", "b", "a"}, at: []int{0, 1, 2}, want: verdict.Limited, wantText: "the 2 zones"},
		"no labels at all":       {nodes: []string{"", "", ""}, at: []int{0, 1, 2}, want: verdict.Safe},
		"a node without a zone": {
			nodes: []string{"a", "b", "", "c"}, at: []int{0, 1, 2}, want: verdict.Unknown, wantText: v1.LabelTopologyZone,
		},
		"an unlabelled third place": {nodes: []string{"a", "b", "a", ""}, at: []int{0, 1, 2}, want: verdict.Unknown},
		"an unlabelled bystander":   {nodes: []string{"r/a/", "r/b/", "r/c/", ""}, at: []int{0, 1, 2}, want: verdict.Safe},
		"survive without the label": {nodes: []string{"", "", ""}, at: []int{0, 1, 2}, want: verdict.Unknown, wantText: v1.LabelTopologyZone,
			change: func(w *world.World) { w.Policy(berth.Placement{Survive: v1.LabelTopologyZone}) }},
		"the primary stays": {nodes: threeZones, at: []int{0, 1, 3}, want: verdict.AtRisk, wantText: "move db-0 to zone c",
			change: func(w *world.World) { w.Pods[2].Labels["spilo-role"] = "master" }},
		"an override for an outage": {nodes: []string{"a", "a", "b"}, at: []int{0, 1, 2}, want: verdict.AtRisk, wantText: "its policy says",
			change: func(w *world.World) {
				w.Policy(berth.Placement{Survive: v1.LabelTopologyZone})
				w.Policy(berth.Placement{Enforcement: berth.EnforcementPreferred})
				w.Policies[1].Name, w.Policies[1].Spec.Selector = "outage", &berth.Selector{MatchExpressions: []berth.Requirement{
					{Key: "absent", Operator: metav1.LabelSelectorOpDoesNotExist},
				}}
			}},
		"a cordoned and a dead destination": {nodes: []string{"a", "a", "a", "a", "a"}, at: []int{0, 0, 4}, want: verdict.AtRisk,
			wantText: "to node n0003", change: func(w *world.World) {
				w.Nodes[1].Spec.Unschedulable, w.Nodes[2].Status.Conditions[0].Status = true, v1.ConditionUnknown
			}},
		"a zone that is cordoned": {nodes: []string{"a", "a", "b", "c", "d"}, at: []int{0, 1, 2}, want: verdict.AtRisk, wantText: "to zone d",
			change: func(w *world.World) { w.Nodes[3].Spec.Unschedulable = true }},
		"only a cordoned destination": {nodes: threeZones, at: []int{0, 1, 3}, want: verdict.AtRisk, wantText: "to zone c",
			change: func(w *world.World) { w.Nodes[2].Spec.Unschedulable = true }},
		"shards within their cap": {nodes: []string{"a", "a", "b", "b", "c"}, at: []int{0, 1, 2, 3}, want: verdict.Safe,
			change: func(w *world.World) { w.Policy(berth.Placement{Quorum: berth.QuorumSharded}) }},
		"a retiring member": {nodes: threeZones, at: []int{0, 1, 2}, want: verdict.AtRisk, wantText: "replace db-1 in zone b",
			change: func(w *world.World) { w.Pods[1].Annotations = map[string]string{berth.AnnotationRetiring: "true"} }},
		"a node that is gone": {nodes: threeZones, at: []int{3, 1, 2}, want: verdict.AtRisk, wantText: "replace db-0 in zone a",
			change: func(w *world.World) { w.Nodes = w.Nodes[:3] }},
		"a pod that is absent": {nodes: threeZones, at: []int{0, 1, 2}, want: verdict.AtRisk, wantText: "start db-2 in zone c",
			change: func(w *world.World) { w.Pods = w.Pods[:2] }},
		"a class that keeps to two zones": {nodes: threeZones, at: []int{0, 1, 3}, want: verdict.Limited, change: func(w *world.World) {
			w.Classes[0].AllowedTopologies = []v1.TopologySelectorTerm{{
				MatchLabelExpressions: []v1.TopologySelectorLabelRequirement{{Key: v1.LabelTopologyZone, Values: []string{"a", "b"}}},
			}}
		}},
		"even shards": {nodes: threeZones, at: []int{0, 1, 2, 3}, want: verdict.Safe,
			change: func(w *world.World) { w.Policy(berth.Placement{Quorum: berth.QuorumSharded}) }},
		"uneven shards": {nodes: threeZones, at: []int{0, 3, 0, 1}, want: verdict.AtRisk, wantText: "more than its share",
			change: func(w *world.World) { w.Policy(berth.Placement{Quorum: berth.QuorumSharded}) }},
		"no declared size": {nodes: threeZones, at: []int{0, 1, 2}, want: verdict.Unknown, wantText: "its size",
			change: func(w *world.World) { w.StatefulSets = nil }},
		"too many members": {nodes: threeZones, at: []int{0}, want: verdict.Unknown, wantText: "at most",
			change: func(w *world.World) { w.StatefulSets[0].Spec.Replicas = new(int32(1 << 30)) }},
		"an unseen volume": {nodes: threeZones, at: []int{0, 1, 2}, want: verdict.Unknown, wantText: "data-db-0",
			change: func(w *world.World) { w.Volumes = w.Volumes[1:] }},
		"unreadable policies": {nodes: threeZones, at: []int{0, 1, 2}, change: lacking(snapshot.Policies), want: verdict.Unknown},
		"unreadable volumes":  {nodes: threeZones, at: []int{0, 1, 2}, change: lacking(snapshot.Volumes), want: verdict.Unknown},
		"unreadable pods": {nodes: threeZones, at: []int{0, 1, 2}, want: verdict.Unknown, wantText: "pods",
			change: func(w *world.World) { lacking(snapshot.Pods)(w); w.Pods = nil }},
		"unreadable nodes": {nodes: threeZones, at: []int{0, 1, 2}, want: verdict.Unknown, wantText: "nodes",
			change: func(w *world.World) { lacking(snapshot.Nodes)(w); w.Nodes = nil }},
		"a file with one zone's nodes": {nodes: []string{"a", "a", "a", "b"}, at: []int{0, 1, 2}, want: verdict.Unknown, wantText: "node n0003",
			change: func(w *world.World) { w.Set("other", 3); w.Nodes = w.Nodes[:3] }},
		"voters outside the cluster": {
			nodes: threeZones, at: []int{0, 1, 2}, want: verdict.Unknown, wantText: "outside", change: withExternalVoter,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.New(tc.nodes...)
			w.Set("db", tc.at...)
			if tc.change != nil {
				tc.change(w)
			}
			groups := judge(t, w, audit.Options{}).Groups
			g := groups[slices.IndexFunc(groups, func(g *verdict.Group) bool { return strings.HasPrefix(g.Name, "db") })]
			if text := g.Reason + "; " + g.Advice(); g.Verdict != tc.want || !strings.Contains(text, tc.wantText) {
				t.Errorf("got %s (%s), want %s with %q", g.Verdict, text, tc.want, tc.wantText)
			}
		})
	}
}

func withExternalVoter(w *world.World) {
	labels := map[string]string{
		"app.kubernetes.io/name": "percona-server-mongodb", "app.kubernetes.io/instance": "db",
		"app.kubernetes.io/replset": "rs0", "app.kubernetes.io/component": "mongod",
	}
	w.StatefulSets[0].Spec.Template.Labels = labels
	for _, pod := range w.Pods {
		pod.Labels = labels
	}
	w.Others = append(w.Others, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "psmdb.percona.com/v1", "kind": "PerconaServerMongoDB", "metadata": map[string]any{"namespace": "shop", "name": "db"},
		"spec": map[string]any{"replsets": []any{map[string]any{"name": "rs0", "size": int64(3), "externalNodes": []any{map[string]any{}}}}},
	}})
}

func TestWorstDomainsCountGroupsAndPrimaries(t *testing.T) {
	w := world.New("a", "a", "b", "c")
	w.Set("crowded", 0, 1, 2)
	w.Set("spread", 0, 2, 3)[2].Labels["cnpg.io/instanceRole"] = "primary"
	got := judge(t, w, audit.Options{}).Domains
	if len(got) < 2 || got[0].Name != "zone a" || got[0].Down != 1 || got[0].Degraded != 1 ||
		got[1].Name != "zone c" || got[1].Primaries != 1 {
		t.Errorf("got %+v, want zone a for its group and zone c for its primary", got)
	}
}

func TestTheMapDoubtsWhatALossDoes(t *testing.T) {
	for name, tc := range map[string]struct {
		third   string
		missing map[string]string
		want    verdict.Effect
	}{
		"a whole view":          {third: "c", want: verdict.Degraded},
		"a partial view":        {third: "c", missing: map[string]string{snapshot.Policies: "forbidden"}, want: verdict.Doubtful},
		"a node without a zone": {want: verdict.Doubtful},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.New("a", "b", tc.third)
			w.Set("db", 0, 1, 2)
			w.Missing = tc.missing
			report := judge(t, w, audit.Options{Loss: verdict.Loss{Labels: []verdict.Label{{Key: v1.LabelTopologyZone, Value: "a"}}}})
			zone := report.Map.Children[slices.IndexFunc(report.Map.Children, func(e *verdict.Exposure) bool { return e.Value == "a" })]
			if onMap, asked := zone.Hits[0].Effect, report.Groups[0].AfterLoss.Effect; onMap != tc.want || asked != tc.want {
				t.Errorf("got %s on the map and %s for the loss, want %s", onMap, asked, tc.want)
			}
		})
	}
}
