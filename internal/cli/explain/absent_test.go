package explain

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/world"
	"berth.dev/berth/internal/source/config"
)

func TestAnInstanceIsExplainedByItsName(t *testing.T) {
	config.InstallDefaults()
	configuration, err := latest.Default()
	if err != nil {
		t.Fatal(err)
	}
	asWaitingJob := func(pod *v1.Pod) {
		pod.Name += "-join"
		pod.Labels["cnpg.io/jobRole"] = "join"
		pod.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "example.com/held"}}
	}
	for name, tc := range map[string]struct {
		third  int
		change func(w *world.World)
		ask    string
		// want is in the order of the output.
		want     []string
		unwanted string
	}{
		"the primary": {
			third: 2, ask: "db-0", want: []string{"member db-0 is the primary", "switch over to another member first; then run kubectl"},
		},
		"a standby": {third: 2, ask: "db-1", want: []string{"delete claim data-db-1"}, unwanted: "primary"},
		"it has only a Job": {
			third: world.Pending, change: func(w *world.World) { asWaitingJob(w.Pods[2]) },
			ask: "db-2", want: []string{"db-2-join, Pending", "db-2 is bootstrapping", "pod db-2-join stands for that member"},
		},
		"it has only claims": {
			third: 2, change: func(w *world.World) { w.Pods = w.Pods[:2] },
			ask: "db-2", want: []string{"shop/db-2, absent", "3 members", "has its volume on node n0002", "claims and no pod"},
		},
		"a Job holds it up": {
			third: world.Pending,
			change: func(w *world.World) {
				asWaitingJob(w.Pods[2])
				w.Pods = []*v1.Pod{w.Pods[0], w.Pods[2]}
			},
			ask: "db-1", want: []string{"gets none before a node is found for db-2-join", "kubectl berth explain db-2-join -n shop"},
		},
		"the primary of a hibernated cluster": {
			third: 2,
			change: func(w *world.World) {
				w.Pods = nil
				w.Claims[0].Labels["cnpg.io/instanceRole"] = "primary"
				w.Others[0].SetAnnotations(map[string]string{"cnpg.io/hibernation": "on"})
			},
			ask: "db-0", want: []string{"member db-0 is the primary", "its database is stopped"},
		},
		"there is no such member": {third: 2, ask: "db-7", want: []string{"no pod db-7"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.New("a", "b", "c")
			w.Declare(t, "instances: 3")
			for _, pod := range w.Instances(0, 1, tc.third) {
				pod.UID = types.UID(pod.Name)
				pod.Spec.Containers = fixture.Pod("", "1").Spec.Containers
			}
			for _, claim := range w.Claims {
				claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
			}
			if tc.change != nil {
				tc.change(w)
			}

			var got string
			explanation, err := Named(t.Context(), w.Snapshot, configuration.Profiles, fixture.Namespace, tc.ask)
			if err != nil {
				got = err.Error()
			} else {
				got = printer{}.render(explanation)
			}

			rest := got
			for _, phrase := range tc.want {
				_, after, found := strings.Cut(rest, phrase)
				if !found {
					t.Fatalf("%q is missing, or out of order, in:\n%s", phrase, got)
				}
				rest = after
			}
			if tc.unwanted != "" && strings.Contains(got, tc.unwanted) {
				t.Errorf("%q is in:\n%s", tc.unwanted, got)
			}
		})
	}
}
