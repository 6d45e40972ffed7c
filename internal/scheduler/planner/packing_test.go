package planner_test

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	schedulerv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// placeAlone reserves a node for the one member of a new database, and returns it, or "".
func placeAlone(r *rig.Rig, name, cpu string, disks ...string) string {
	pod, claims := fixture.Member(fixture.StatefulSet(name, 1, cpu, disks...), 0)
	pod.OwnerReferences = nil
	pod.Labels[berth.LabelGroup] = name
	attempt := r.Try(r.Add(pod, claims...))
	if attempt.Node != "" {
		r.Reserve(attempt)
	}
	return attempt.Node
}

func inThreeZones(nodes int) []*v1.Node {
	return fixture.Nodes(slices.Repeat([]string{"a", "b", "c"}, nodes/3)...)
}

func TestSmallVolumesLeaveHolesForLargeOnesAsAClassFills(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{12, 120} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			t.Parallel()
			r := rig.Start(t, rig.Config{Nodes: inThreeZones(nodes), Disk: "100Gi"})
			// The small ones bring the class to 70%. Spread evenly, they would leave 30Gi on each node.
			sizes := slices.Concat(
				slices.Repeat([]string{"40Gi"}, nodes),
				slices.Repeat([]string{"10Gi"}, 3*nodes),
				slices.Repeat([]string{"40Gi"}, nodes/3))
			for i, size := range sizes {
				if placeAlone(r, fmt.Sprint("db", i), "10m", size) == "" {
					t.Fatalf("volume %d of %d, of %s, has found no node", i+1, len(sizes), size)
				}
			}
		})
	}
}

func TestVolumesAreSpreadWhileTheirClassIsRoomy(t *testing.T) {
	t.Parallel()
	const nodes = 12
	r := rig.Start(t, rig.Config{Nodes: inThreeZones(nodes), Disk: "100Gi"})
	used := sets.New(placeAlone(r, "large", "10m", "60Gi"))
	for i := range nodes - 1 {
		used.Insert(placeAlone(r, fmt.Sprint("small", i), "10m", "10Gi"))
	}
	if used.Len() != nodes {
		t.Errorf("%d volumes are on the nodes %v, want one on each", nodes, sets.List(used))
	}
}

func strategy(scoring *schedulerv1.ScoringStrategy) []schedulerv1.PluginConfig {
	args := &schedulerv1.NodeResourcesFitArgs{ScoringStrategy: scoring}
	return []schedulerv1.PluginConfig{{Name: names.NodeResourcesFit, Args: runtime.RawExtension{Object: args}}}
}

func TestAProfileThatPacksGetsItAtAnyClusterSize(t *testing.T) {
	t.Parallel()
	rising := &schedulerv1.RequestedToCapacityRatioParam{Shape: []schedulerv1.UtilizationShapePoint{{}, {Utilization: 100, Score: 10}}}
	for name, scoring := range map[string]*schedulerv1.ScoringStrategy{
		"MostAllocated":  {Type: schedulerv1.MostAllocated},
		"a rising ratio": {Type: schedulerv1.RequestedToCapacityRatio, RequestedToCapacityRatio: rising},
	} {
		for _, nodes := range []int{12, 600} {
			t.Run(fmt.Sprint(name, " on ", nodes, " nodes"), func(t *testing.T) {
				t.Parallel()
				// Eight groups of three, at half a CPU each, fill one node in each zone.
				var objects []runtime.Object
				for i := range 8 {
					objects = append(objects, fixture.StatefulSet(fmt.Sprint("db", i), 3, "500m", "1Gi"))
				}
				r := rig.Start(t, rig.Config{Nodes: inThreeZones(nodes), Disk: "100Gi", Objects: objects, PluginConfig: strategy(scoring.DeepCopy())})
				used := sets.New[string]()
				firstsOn := map[string]int{}
				for i := range objects {
					set := fixture.StatefulSet(fmt.Sprint("db", i), 3, "500m", "1Gi")
					for ordinal := range 3 {
						attempt := r.Try(r.AddMember(set, ordinal))
						r.Reserve(attempt)
						used.Insert(attempt.Node)
						if ordinal == 0 {
							firstsOn[attempt.Node]++
						}
					}
				}
				if used.Len() != 3 || len(firstsOn) != 3 {
					t.Errorf("the members are on %v, and the first ones on %v; want three nodes for both", sets.List(used), firstsOn)
				}
			})
		}
	}
}

func TestManyDislikedPodsDoNotOutweighATaint(t *testing.T) {
	t.Parallel()
	nodes := inThreeZones(120)
	for _, node := range nodes {
		if node.Labels[v1.LabelTopologyZone] != nodes[0].Labels[v1.LabelTopologyZone] {
			node.Spec.Taints = []v1.Taint{{Key: "old", Effect: v1.TaintEffectPreferNoSchedule}}
		}
	}
	noisy := map[string]string{"role": "noisy"}
	set := fixture.StatefulSet("db", 1, "1")
	set.Spec.Template.Spec.Affinity = &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []v1.WeightedPodAffinityTerm{{
			Weight:          100,
			PodAffinityTerm: v1.PodAffinityTerm{TopologyKey: v1.LabelTopologyZone, LabelSelector: metav1.SetAsLabelSelector(noisy)},
		}},
	}}
	r := rig.Start(t, rig.Config{Nodes: nodes, Objects: []runtime.Object{set}})
	for i := range 400 {
		pod := fixture.Pod(fmt.Sprint("noisy", i), "1m")
		pod.Labels = noisy
		r.Run(pod, fixture.NodeName(i%40*3))
	}
	attempt := r.Try(r.AddMember(set, 0))
	if node := r.State.Objects.Node(attempt.Node); node == nil || len(node.Spec.Taints) > 0 {
		t.Errorf("the member is on %q, want a node without a taint", attempt.Node)
	}
}

func TestPreferredTermsAboutPodsAreHonouredInALargeClusterAtTheCostOfFewFilters(t *testing.T) {
	t.Parallel()
	const nodes = 600
	terms := func(key string) []v1.WeightedPodAffinityTerm {
		selector := metav1.SetAsLabelSelector(map[string]string{"role": "noisy"})
		return []v1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: v1.PodAffinityTerm{TopologyKey: key, LabelSelector: selector}}}
	}
	repelled := func(key string) *v1.Affinity {
		return &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: terms(key)}}
	}
	attracted := &v1.Affinity{PodAffinity: &v1.PodAffinity{PreferredDuringSchedulingIgnoredDuringExecution: terms(v1.LabelHostname)}}
	// Each test wants the last node, which is the fullest, or another of its zone.
	last := nodes - 1
	for name, test := range map[string]struct {
		affinity        *v1.Affinity
		isNoisy, isGood func(node int) bool
	}{
		"away from hosts": {repelled(v1.LabelHostname), func(n int) bool { return n != last }, func(n int) bool { return n == last }},
		"away from zones": {repelled(v1.LabelTopologyZone), func(n int) bool { return n < 2 }, func(n int) bool { return n%3 == 2 }},
		"near a pod":      {attracted, func(n int) bool { return n == last }, func(n int) bool { return n == last }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			set := fixture.StatefulSet("db", 1, "1")
			set.Spec.Template.Spec.Affinity = test.affinity
			counter := &filterCounter{}
			r := rig.Start(t, rig.Config{Nodes: inThreeZones(nodes), Objects: []runtime.Object{set}, Extra: rig.Plugin(counter)})
			for node := range nodes {
				pod := fixture.Pod(fmt.Sprint("other", node), fmt.Sprint(1+node%3*500+node, "m"))
				pod.Labels = map[string]string{"role": "noisy"}
				if !test.isNoisy(node) {
					pod.Namespace = "elsewhere"
				}
				r.Run(pod, fixture.NodeName(node))
			}

			attempt := r.Try(r.AddMember(set, 0))
			node, _ := attempt.Decision.Problem.Fleet.Index(attempt.Node)
			if !test.isGood(node) || counter.runs.Load() > 20 {
				t.Errorf("the member is on %s after %d filters, want a node that it prefers after few", attempt.Node, counter.runs.Load())
			}
		})
	}
}

// A native gang's cycle puts its pods on the snapshot's nodes, and leaves their generations as they were.
func TestAGangsMemberSeesThePodsOfItsOwnCycle(t *testing.T) {
	t.Parallel()
	mates := map[string]string{"role": "mate"}
	set := fixture.StatefulSet("db", 1, "1")
	set.Spec.Template.Spec.SchedulingGroup = &v1.PodSchedulingGroup{PodGroupName: new("gang")}
	set.Spec.Template.Spec.Affinity = &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []v1.WeightedPodAffinityTerm{{
			Weight:          1,
			PodAffinityTerm: v1.PodAffinityTerm{TopologyKey: v1.LabelTopologyZone, LabelSelector: metav1.SetAsLabelSelector(mates)},
		}},
	}}
	r := rig.Start(t, rig.Config{Nodes: inThreeZones(120), Objects: []runtime.Object{set}})
	member := r.AddMember(set, 0)
	zoneOf := func(node string) string { return r.State.Objects.Node(node).Labels[v1.LabelTopologyZone] }
	first := r.Try(member).Node

	nodes := r.Nodes()
	info := nodes[slices.IndexFunc(nodes, func(info fwk.NodeInfo) bool { return info.Node().Name == first })].(*framework.NodeInfo)
	mate := fixture.Pod("mate", "0")
	mate.Labels = mates
	generation := info.Generation
	info.AddPod(mate)
	info.Generation = generation

	if second := r.Try(member).Node; zoneOf(second) == zoneOf(first) {
		t.Errorf("the member is on %s, in the zone of its mate on %s", second, first)
	}
}
