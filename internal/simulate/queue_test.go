package simulate_test

import (
	"context"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/snapshot"
)

func TestRunGivesRoomInTheOrderOfTheQueue(t *testing.T) {
	oldSet := fixture.StatefulSet("db", 1, "3")
	oldSet.CreationTimestamp = atMinute(1)
	gated := func(pod *v1.Pod) { pod.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "later"}} }
	foreign := func(pod *v1.Pod) { pod.Spec.SchedulerName = v1.DefaultSchedulerName }
	deleted := func(pod *v1.Pod) { pod.DeletionTimestamp = new(atMinute(5)) }
	cache := map[string]string{"app": "cache"}
	isCache := func(pod *v1.Pod) { pod.Labels = cache }
	needsCache := func(pod *v1.Pod) {
		term := v1.PodAffinityTerm{TopologyKey: v1.LabelHostname, LabelSelector: metav1.SetAsLabelSelector(cache)}
		pod.Spec.Affinity = &v1.Affinity{
			PodAffinity: &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{term}},
		}
	}

	// There is one node, so only one pod of 3 CPUs fits.
	for name, c := range map[string]struct {
		pods       []*v1.Pod
		sets       []*appsv1.StatefulSet
		stopAt     string
		wantPlaced []string
	}{
		"the older pod comes first": {
			pods:       []*v1.Pod{podWith("a", "3", createdAt(2)), podWith("b", "3", createdAt(1))},
			wantPlaced: []string{"b"},
		},
		"priority comes before age": {
			pods:       []*v1.Pod{podWith("old", "3", createdAt(1)), podWith("urgent", "3", createdAt(2), priority(1))},
			stopAt:     "old",
			wantPlaced: []string{"urgent"},
		},
		"pods of one age go by the numbers in their names": {
			pods:       []*v1.Pod{podWith("p-10", "3", createdAt(1)), podWith("p-2", "3", createdAt(1))},
			wantPlaced: []string{"p-2"},
		},
		"a set's pod is as old as its set": {
			pods:       []*v1.Pod{podWith("web", "3", createdAt(2))},
			sets:       []*appsv1.StatefulSet{oldSet},
			wantPlaced: []string{"db-0"},
		},
		"a refused pod holds up no other": {
			pods:       []*v1.Pod{podWith("huge", "9", createdAt(1)), podWith("web", "3", createdAt(2))},
			wantPlaced: []string{"web"},
		},
		"gated, foreign and deleted pods get no turn": {
			pods:       []*v1.Pod{podWith("a", "3", gated), podWith("b", "3", foreign), podWith("c", "3", deleted), podWith("d", "3")},
			wantPlaced: []string{"d"},
		},
		"a refused pod is tried again once another is placed": {
			pods:       []*v1.Pod{podWith("web", "1", createdAt(1), needsCache), podWith("cache", "1", createdAt(2), isCache)},
			wantPlaced: []string{"cache", "web"},
		},
		"an ordered set's next pod joins the queue": {
			sets:       []*appsv1.StatefulSet{fixture.StatefulSet("db", 3, "1")},
			wantPlaced: []string{"db-0", "db-1", "db-2"},
		},
		"it stops at a pod's turn": {
			pods:       []*v1.Pod{podWith("a", "1"), podWith("b", "1"), podWith("c", "1")},
			stopAt:     "b",
			wantPlaced: []string{"a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := startScene(t, []string{"a"}, c.pods, c.sets...)
			s.runUntil(c.stopAt)
			if diff := cmp.Diff(c.wantPlaced, s.placed()); diff != "" {
				t.Errorf("placed pods (-want +got):\n%s", diff)
			}
		})
	}
}

func TestRunEndsWhenItIsCancelled(t *testing.T) {
	s := startScene(t, []string{"a"}, []*v1.Pod{podWith("web", "1")})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Run(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
}

func TestRunPutsAReturningMemberFirst(t *testing.T) {
	installDefaults()
	configuration, err := latest.Default()
	if err != nil {
		t.Fatal(err)
	}
	set := fixture.StatefulSet("db", 1, "1", "1Gi")
	set.CreationTimestamp = atMinute(2)
	member, claims := fixture.Member(set, 0)
	cluster := &snapshot.Snapshot{
		Nodes:        fixture.Nodes("a"),
		StatefulSets: []*appsv1.StatefulSet{set},
		Pods:         []*v1.Pod{member, podWith("older", "1", createdAt(1))},
		Claims:       claims,
		Volumes:      []*v1.PersistentVolume{fixture.Bind(claims[0], fixture.NodeName(0))},
	}
	cluster.Classes, cluster.Drivers, cluster.Capacities = fixture.LocalDisks(cluster.Nodes, "100Gi")
	sim, err := simulate.Start(t.Context(), cluster, configuration.Profiles)
	if err != nil {
		t.Fatal(err)
	}
	s := scene{Simulation: sim, t: t}
	s.runUntil("older")
	if diff := cmp.Diff([]string{"db-0"}, s.placed()); diff != "" {
		t.Errorf("pods placed before the older one's turn (-want +got):\n%s", diff)
	}
}
