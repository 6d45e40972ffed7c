package probe_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/scheduler/planner/probe"
)

const preemptorPriority = 100

// resident is a running pod. It is a member if its app is "solo", a set of one, or "trio", a set of three.
type resident struct {
	app      string
	ordinal  int
	node     int
	cpu      string
	priority int32
}

// crowded probes a member that needs 2 CPUs, on three nodes with residents. A PodDisruptionBudget allows no eviction of the
// app "budgeted".
func crowded(t *testing.T, residents ...resident) (*rig.Rig, *probing) {
	t.Helper()
	set := fixture.StatefulSet("db", 1, "2")
	set.Spec.Template.Spec.Priority = new(int32(preemptorPriority))
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "budgeted"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: metav1.SetAsLabelSelector(map[string]string{"app": "budgeted"})},
	}
	r := rig.Start(t, rig.Config{
		Nodes:   fixture.Nodes("a", "b", "c"),
		Objects: []runtime.Object{set, budget, fixture.StatefulSet("solo", 1, "1"), fixture.StatefulSet("trio", 3, "1")},
	})
	for _, resident := range residents {
		pod, _ := fixture.Member(fixture.StatefulSet(resident.app, 1, resident.cpu), resident.ordinal)
		if resident.app != "solo" && resident.app != "trio" {
			pod.OwnerReferences = nil
		}
		pod.Spec.Priority = &resident.priority
		pod.Spec.Volumes = []v1.Volume{{VolumeSource: v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{Path: "/data"}}}}
		r.Run(pod, fixture.NodeName(resident.node))
	}
	return r, begin(t, r, r.AddMember(set, 0))
}

func namesOf(victims []fwk.PodInfo) []string {
	var names []string
	for _, victim := range victims {
		names = append(names, victim.GetPod().Name)
	}
	slices.Sort(names)
	return names
}

func TestWhichPodsMakeRoomOnANode(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		residents []resident
		want      []string
	}{
		"the lower priority": {
			residents: []resident{{app: "high", cpu: "2", priority: 2}, {app: "low", cpu: "2", priority: 1}},
			want:      []string{"low-0"},
		},
		"none of the preemptor's priority": {
			residents: []resident{{app: "equal", cpu: "4", priority: preemptorPriority}},
		},
		"none if they would not leave enough": {
			residents: []resident{{app: "equal", cpu: "3", priority: preemptorPriority}, {app: "low", cpu: "1"}},
		},
		"another pod before a member of lower priority": {
			residents: []resident{{app: "solo", cpu: "2", priority: 1}, {app: "web", cpu: "2", priority: 2}},
			want:      []string{"web-0"},
		},
		"another pod before one of lower priority that has a budget": {
			residents: []resident{{app: "budgeted", cpu: "2", priority: 1}, {app: "web", cpu: "2", priority: 2}},
			want:      []string{"web-0"},
		},
		"a pod with a budget if there is no other": {
			residents: []resident{{app: "budgeted", cpu: "4"}},
			want:      []string{"budgeted-0"},
		},
		"a member that its group can spare": {
			residents: []resident{
				{app: "trio", cpu: "4"}, {app: "trio", ordinal: 1, node: 1, cpu: "4"}, {app: "trio", ordinal: 2, node: 2, cpu: "4"},
			},
			want: []string{"trio-0"},
		},
		"no member that its group needs": {
			residents: []resident{{app: "trio", cpu: "4"}, {app: "trio", ordinal: 1, node: 1, cpu: "4"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, p := crowded(t, test.residents...)
			if diff := cmp.Diff(test.want, namesOf(p.subject.Victims(r.Context(), 0))); diff != "" {
				t.Errorf("victims (-want +got):\n%s", diff)
			}
		})
	}
}

func TestThePicksOfAPlanShareWhatAGroupCanSpare(t *testing.T) {
	t.Parallel()
	r, p := crowded(t,
		resident{app: "trio", cpu: "4"},
		resident{app: "trio", ordinal: 1, node: 1, cpu: "4"},
		resident{app: "trio", ordinal: 2, node: 2, cpu: "4"})
	ctx := r.Context()
	p.subject.Place(ctx, &v1.Pod{}, probe.Choice{Node: 0, Victims: p.subject.Victims(ctx, 0)})
	if victims := namesOf(p.subject.Victims(ctx, 1)); len(victims) > 0 {
		t.Errorf("a second pick may evict %v, which leaves one of three", victims)
	}
	if diff := cmp.Diff([]string{"shop/trio"}, p.prober.Spared().Own); diff != "" {
		t.Errorf("spared (-want +got):\n%s", diff)
	}
	p.prober.Undo(ctx)
	if diff := cmp.Diff([]string{"trio-1"}, namesOf(p.subject.Victims(ctx, 1))); diff != "" {
		t.Errorf("victims after Undo (-want +got):\n%s", diff)
	}
}

func TestWhichNodeIsClearedFirst(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		residents []resident
		want      []int
	}{
		"a free one, then by priority": {
			residents: []resident{{app: "high", cpu: "4", priority: 2}, {app: "low", node: 1, cpu: "4", priority: 1}},
			want:      []int{2, 1, 0},
		},
		"one that breaks no budget, whatever the priority": {
			residents: []resident{{app: "budgeted", cpu: "4", priority: 1}, {app: "web", node: 1, cpu: "4", priority: 2}},
			want:      []int{2, 1, 0},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, p := crowded(t, test.residents...)
			if diff := cmp.Diff(test.want[:1], p.choices(r)); diff != "" {
				t.Errorf("without preemption (-want +got):\n%s", diff)
			}
			p.query.Evict = true
			if diff := cmp.Diff(test.want, p.choices(r)); diff != "" {
				t.Errorf("with preemption (-want +got):\n%s", diff)
			}
		})
	}
}
