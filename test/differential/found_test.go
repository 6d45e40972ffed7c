package differential

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// These are cases that few seeds draw.

func apart(spec *v1.PodSpec) {
	terms := []v1.PodAffinityTerm{about("db", hostKey)}
	spec.Affinity = &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
}

func spreadBy(key string) func(*v1.PodSpec) {
	return func(spec *v1.PodSpec) {
		spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{
			{TopologyKey: key, MaxSkew: 1, WhenUnsatisfiable: v1.DoNotSchedule, LabelSelector: about("db", key).LabelSelector},
		}
	}
}

func TestCapsAndTheRulesAmongSiblings(t *testing.T) {
	listening := func(spec *v1.PodSpec) { spec.Containers[0].Ports = []v1.ContainerPort{{HostPort: 5432}} }
	lopsided := []string{"a", "a", "a", "a", "b"}
	cases := map[string]struct {
		zones []string
		size  int32
		rule  func(*v1.PodSpec)
		start berth.Start
		// full are the nodes that are full from the start.
		full []int
		// want has the zones of the members that are placed.
		want string
	}{
		"anti-affinity, all at once":    {zones: lopsided, size: 5, rule: apart, start: berth.StartAll, want: "[a a a a b]"},
		"a host port, all at once":      {zones: lopsided, size: 5, rule: listening, start: berth.StartAll, want: "[a a a a b]"},
		"a spread by host, all at once": {zones: lopsided, size: 5, rule: spreadBy(hostKey), start: berth.StartAll, want: "[a a a a b]"},
		"a spread by host, one by one":  {zones: lopsided, size: 5, rule: spreadBy(hostKey), want: "[a a a a b]"},
		"a full zone is still waited for": {
			zones: []string{"a", "a", "b", "c"}, size: 3, rule: apart, full: []int{3}, want: "[a b]",
		},
		"no start with members that the spread will refuse": {
			zones: slices.Repeat([]string{"a"}, 16), size: 16, rule: spreadBy(hostKey), start: berth.StartAll, full: []int{15}, want: "[]",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := fixture.Nodes(c.zones...)
			set := fixture.StatefulSet("db", c.size, "1", "1Gi")
			c.rule(&set.Spec.Template.Spec)
			r := rig.Start(t, rig.Config{Nodes: nodes, Disk: "10Gi", Objects: []runtime.Object{set}, Policy: berth.Placement{Start: c.start}})
			for _, node := range c.full {
				r.Fill(fixture.NodeName(node))
			}

			var zones []string
			for ordinal := range int(c.size) {
				attempt := r.Try(r.AddMember(set, ordinal))
				if attempt.Node == "" {
					break
				}
				r.Reserve(attempt)
				r.Add(on(attempt.Pod, attempt.Node))
				zones = append(zones, r.State.Objects.Node(attempt.Node).Labels[zoneKey])
			}
			slices.Sort(zones)
			if got := fmt.Sprint(zones); got != c.want {
				t.Errorf("the members are in the zones %s, want %s", got, c.want)
			}
		})
	}
}

func TestAMemberWhoseSeatIsTakenStillKeepsTheCaps(t *testing.T) {
	t.Parallel()
	nodes := fixture.Nodes("a", "a", "a", "b", "c")
	set := fixture.StatefulSet("db", 3, "1", "1Gi")
	apart(&set.Spec.Template.Spec)
	inA := v1.PreferredSchedulingTerm{Weight: 100, Preference: requiring(zoneKey, "a").Required.NodeSelectorTerms[0]}
	set.Spec.Template.Spec.Affinity.NodeAffinity = &v1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []v1.PreferredSchedulingTerm{inA},
	}
	r := rig.Start(t, rig.Config{Nodes: nodes, Disk: "10Gi", Objects: []runtime.Object{set}})
	first := r.Try(r.AddMember(set, 0))
	if !slices.Contains([]string{nodes[0].Name, nodes[1].Name, nodes[2].Name}, first.Node) {
		t.Fatalf("db-0 gets %q, want the zone that it prefers", first.Node)
	}
	r.Reserve(first)
	r.Add(on(first.Pod, first.Node))

	r.Fill(nodes[3].Name)
	r.Fill(nodes[4].Name)
	second := r.Try(r.AddMember(set, 1))
	if second.Node != "" {
		t.Errorf("db-1 gets %s beside db-0 in zone a, want it to wait for zone b or c", second.Node)
	}
}
