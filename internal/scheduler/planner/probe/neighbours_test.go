package probe_test

import (
	"fmt"
	"math/rand"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/scheduler/planner/probe"
)

func TestACompanyAllowsTheNodesThatUpstreamsAffinityFilterDoes(t *testing.T) {
	t.Parallel()
	namespaces := []runtime.Object{
		&v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"tier": "front"}}},
		&v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "bank"}},
	}
	allowed, refused := 0, 0
	for seed := range int64(20) {
		random := rand.New(rand.NewSource(seed))
		nodes := fixture.Nodes("a", "a", "b", "b", "c", "")
		r := rig.Start(t, rig.Config{Nodes: nodes, Objects: namespaces})
		for i := range random.Intn(5) {
			r.Run(randomCompanion(random, fmt.Sprint("other", i)), nodes[random.Intn(len(nodes))].Name)
		}
		profile, err := probe.NewProfile(r.Context(), r.Profile, r.State)
		if err != nil {
			t.Fatal(err)
		}
		fleet := r.State.Objects.Fleet()
		for i := range 30 {
			pod := r.Add(randomCompanion(random, fmt.Sprint("subject", i)))
			prober := profile.Begin(r.Begin(pod), fleet, r.Nodes())
			upstream := prober.Subject(r.Context())
			everywhere := fleet.Eligible(pod, nil)
			want := everywhere.Where(func(node int) bool { return upstream.Filter(r.Context(), node).IsSuccess() })
			got := prober.Neighbourhood().CompanyOf(pod, nil).Narrow(fleet, everywhere)
			if !got.Equal(want) {
				t.Fatalf("seed %d, %s: got nodes %v, and upstream %v", seed, pod.Name, slices.Collect(got.All()), slices.Collect(want.All()))
			}
			allowed += want.Len()
			refused += len(nodes) - want.Len()
		}
	}
	if min(allowed, refused) < 500 {
		t.Errorf("the cases are one-sided: %d nodes allowed, and %d refused", allowed, refused)
	}
}

func randomCompanion(random *rand.Rand, name string) *v1.Pod {
	app := func() map[string]string { return map[string]string{"app": fmt.Sprint(random.Intn(2))} }
	terms := func() []v1.PodAffinityTerm {
		var all []v1.PodAffinityTerm
		for range max(random.Intn(5)-2, 0) {
			term := v1.PodAffinityTerm{
				TopologyKey:   []string{v1.LabelHostname, v1.LabelTopologyZone}[random.Intn(2)],
				LabelSelector: metav1.SetAsLabelSelector(app()),
			}
			switch random.Intn(5) {
			case 0:
				term.Namespaces = []string{"bank"}
			case 1:
				term.NamespaceSelector = &metav1.LabelSelector{}
			case 2:
				term.NamespaceSelector = metav1.SetAsLabelSelector(map[string]string{"tier": "front"})
			}
			all = append(all, term)
		}
		return all
	}
	pod := fixture.Pod(name, "0")
	pod.Namespace = []string{"shop", "bank"}[random.Intn(2)]
	pod.Labels = app()
	pod.Spec.Affinity = &v1.Affinity{
		PodAffinity:     &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms()},
		PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms()},
	}
	return pod
}
