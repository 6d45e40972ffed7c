package verdict_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/cli/audit"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/world"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// makeZonal lets each local volume reach the zone of its node.
func makeZonal(w *world.World) {
	zones := map[string]string{}
	for _, node := range w.Nodes {
		zones[node.Name] = node.Labels[v1.LabelTopologyZone]
	}
	for _, pv := range w.Volumes {
		where := &pv.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0]
		where.Key, where.Values = v1.LabelTopologyZone, []string{zones[where.Values[0]]}
	}
}

// runDriver registers the class's driver on some nodes.
func runDriver(w *world.World, nodes ...int) {
	w.Classes[0].Provisioner = "disks.example.com"
	for _, node := range nodes {
		w.CSINodes = append(w.CSINodes, &storagev1.CSINode{
			ObjectMeta: metav1.ObjectMeta{Name: fixture.NodeName(node)},
			Spec:       storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: w.Classes[0].Provisioner}}},
		})
	}
}

func byZone(app string) []v1.PodAffinityTerm {
	return []v1.PodAffinityTerm{{LabelSelector: metav1.SetAsLabelSelector(map[string]string{"app": app}), TopologyKey: v1.LabelTopologyZone}}
}

// runCache runs a pod that is in no group.
func runCache(w *world.World, node int) *v1.Pod {
	pod := fixture.Pod("cache-"+fixture.NodeName(node), "0")
	pod.Labels = map[string]string{"app": "cache"}
	pod.Spec.NodeName = fixture.NodeName(node)
	w.Pods = append(w.Pods, pod)
	return pod
}

func TestAdviceIsWhatTheSchedulerWouldDo(t *testing.T) {
	for name, c := range map[string]struct {
		zones   []string
		nodes   []int
		arrange func(*world.World, []*v1.Pod)
		verdict verdict.Verdict
		advice  string
	}{
		"a local volume must be moved": {
			zones: []string{"a", "a", "a"}, nodes: []int{0, 1, 1},
			arrange: func(*world.World, []*v1.Pod) {},
			verdict: verdict.AtRisk, advice: "move db-2 to node n0002",
		},
		"a zonal disk follows a restart": {
			zones: []string{"a", "a", "a"}, nodes: []int{0, 1, 1},
			arrange: func(w *world.World, _ []*v1.Pod) { makeZonal(w) },
			verdict: verdict.AtRisk, advice: "restart db-2 on node n0002",
		},
		"a restart is advised where a move would do as well": {
			zones: []string{"a", "a", "b", "b"}, nodes: []int{0, 2, 2},
			arrange: func(w *world.World, _ []*v1.Pod) { makeZonal(w) },
			verdict: verdict.AtRisk, advice: "restart db-2 on node n0003",
		},
		"a zonal disk does not leave its zone": {
			zones: []string{"a", "b", "b", "c"}, nodes: []int{0, 1, 2},
			arrange: func(w *world.World, _ []*v1.Pod) { makeZonal(w) },
			verdict: verdict.AtRisk, advice: "move db-2 to zone c",
		},
		"the third zone has the driver": {
			zones: []string{"a", "b", "b", "c"}, nodes: []int{0, 1, 2},
			arrange: func(w *world.World, _ []*v1.Pod) { runDriver(w, 0, 1, 2, 3) },
			verdict: verdict.AtRisk, advice: "move db-2 to zone c",
		},
		"the third zone lacks the driver": {
			zones: []string{"a", "b", "b", "c"}, nodes: []int{0, 1, 2},
			arrange: func(w *world.World, _ []*v1.Pod) { runDriver(w, 0, 1, 2) },
			verdict: verdict.Limited,
		},
		"only one of two further zones has the driver": {
			zones: []string{"a", "b", "b", "c", "d"}, nodes: []int{0, 1, 2},
			arrange: func(w *world.World, _ []*v1.Pod) { runDriver(w, 0, 1, 2, 4) },
			verdict: verdict.AtRisk, advice: "move db-2 to zone d",
		},
		"its affinity keeps it from the third zone": {
			zones: []string{"a", "b", "b", "c"}, nodes: []int{0, 1, 2},
			arrange: func(w *world.World, pods []*v1.Pod) {
				runCache(w, 0)
				runCache(w, 1)
				for _, pod := range pods {
					pod.Spec.Affinity = &v1.Affinity{PodAffinity: &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: byZone("cache")}}
				}
			},
			verdict: verdict.Limited,
		},
		"another pod's anti-affinity keeps it from the third zone": {
			zones: []string{"a", "b", "b", "c"}, nodes: []int{0, 1, 2},
			arrange: func(w *world.World, _ []*v1.Pod) {
				repels := &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: byZone("db")}
				runCache(w, 3).Spec.Affinity = &v1.Affinity{PodAntiAffinity: repels}
			},
			verdict: verdict.Limited,
		},
		"a policy of its namespace is broken": {
			zones: []string{"a", "b", "c"}, nodes: []int{0, 1, 2},
			arrange: func(w *world.World, _ []*v1.Pod) { w.Policy(berth.Placement{Quorum: "Most"}) },
			verdict: verdict.Unknown,
		},
		"a policy of another namespace is broken": {
			zones: []string{"a", "b", "c"}, nodes: []int{0, 1, 2},
			arrange: func(w *world.World, _ []*v1.Pod) { w.Into = "other"; w.Policy(berth.Placement{Quorum: "Most"}) },
			verdict: verdict.Safe,
		},
		"a broken policy hides no risk": {
			zones: []string{"a", "b", "b", "c"}, nodes: []int{0, 1, 2},
			arrange: func(w *world.World, _ []*v1.Pod) { w.Policy(berth.Placement{Quorum: "Most"}) },
			verdict: verdict.AtRisk, advice: "move db-2 to zone c",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.New(c.zones...)
			c.arrange(w, w.Set("db", c.nodes...))
			g := judge(t, w, audit.Options{}).Groups[0]
			if g.Verdict != c.verdict || g.Advice() != c.advice {
				t.Errorf("got %s (%s) and %q, want %s and %q", g.Verdict, g.Reason, g.Advice(), c.verdict, c.advice)
			}
		})
	}
}
