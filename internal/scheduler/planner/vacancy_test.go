package planner_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
)

// depart removes a running pod, and reports whether a waiting one would be tried again for that.
func depart(t *testing.T, r *rig.Rig, gone, waiting *v1.Pod) bool {
	t.Helper()
	if err := r.State.Objects.Pods.Delete(gone); err != nil {
		t.Fatal(err)
	}
	if err := r.Scheduler.Cache.RemovePod(klog.Logger{}, gone); err != nil {
		t.Fatal(err)
	}
	return r.State.HelpedBy(gone)(waiting)
}

func TestWhichDeparturesAreWorthACycle(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{6, 120} {
		for name, test := range map[string]struct {
			cpu, disk, leaves string
			want              bool
		}{
			"it leaves enough CPU":      {cpu: "3", disk: "1Gi", leaves: "2", want: true},
			"it leaves too little":      {cpu: "3", disk: "1Gi", leaves: "100m"},
			"no node is large enough":   {cpu: "5", disk: "1Gi", leaves: "2"},
			"it is disk that is lacked": {cpu: "1", disk: "200Gi", leaves: "2"},
		} {
			t.Run(fmt.Sprint(name, " on ", nodes, " nodes"), func(t *testing.T) {
				t.Parallel()
				set := fixture.StatefulSet("db", 3, test.cpu, test.disk)
				r := rig.Start(t, rig.Config{Nodes: inThreeZones(nodes), Disk: "100Gi", Objects: []runtime.Object{set}})
				onFirst := map[string]*v1.Pod{}
				for node := range nodes {
					for _, cpu := range []string{"2", "100m"} {
						pod := r.Run(fixture.Pod(fmt.Sprint("other-", node, "-", cpu), cpu), fixture.NodeName(node))
						if node == 0 {
							onFirst[cpu] = pod
						}
					}
				}
				waiting := r.AddMember(set, 0)
				if attempt := r.Try(waiting); attempt.Node != "" {
					t.Fatalf("the member has found %s", attempt.Node)
				}
				if got := depart(t, r, onFirst[test.leaves], waiting); got != test.want {
					t.Errorf("worth a cycle: %t, want %t", got, test.want)
				}
			})
		}
	}
}

func TestADepartureCountsTheRoomOfVictimsThatHaveComeSinceTheRefusal(t *testing.T) {
	t.Parallel()
	set := fixture.StatefulSet("db", 1, "4")
	r := rig.Start(t, rig.Config{Nodes: fixture.Nodes("a"), Objects: []runtime.Object{set}})
	node := fixture.NodeName(0)
	first := r.Run(fixture.Pod("first", "1"), node)
	second := r.Run(fixture.Pod("second", "1"), node)
	waiting := r.AddMember(set, 0)
	r.Try(waiting)
	victim := fixture.Pod("victim", "1")
	victim.Spec.Priority = new(int32(-1))
	r.Run(victim, node)

	if depart(t, r, first, waiting) {
		t.Error("it is retried while a pod of its own priority is in the way")
	}
	if !depart(t, r, second, waiting) {
		t.Error("it is not retried, although it could preempt the only pod that is left")
	}
}

// The oracle is the cycle itself, run after every departure.
func TestNoDepartureThatWouldPlaceAMemberIsPassedOver(t *testing.T) {
	t.Parallel()
	passedOver := 0
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		nodes := []int{3, 6, 102}[seed%3]
		set := fixture.StatefulSet("db", 3+2*random.Int32N(2), fmt.Sprint(1+random.IntN(3)), []string{"1Gi"}[:random.IntN(2)]...)
		port := []v1.ContainerPort{{HostPort: 5432, ContainerPort: 5432}}
		set.Spec.Template.Spec.Containers[0].Ports = port[:random.IntN(2)]
		repel := &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{
			{TopologyKey: v1.LabelTopologyZone, LabelSelector: metav1.SetAsLabelSelector(set.Spec.Template.Labels)},
		}}}
		r := rig.Start(t, rig.Config{Nodes: inThreeZones(nodes), Disk: "100Gi", Objects: []runtime.Object{set}})
		var others []*v1.Pod
		for i := range 4 * nodes {
			pod := fixture.Pod(fmt.Sprint("other", i), "1")
			if i < nodes && random.IntN(3) == 0 {
				pod.Spec.Containers[0].Ports = port
			}
			if random.IntN(4*nodes) == 0 {
				pod.Spec.Affinity = repel
			}
			others = append(others, r.Run(pod, fixture.NodeName(i%nodes)))
		}
		random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })

		waiting := r.AddMember(set, 0)
		r.Try(waiting)
		for _, gone := range others {
			isWorthIt := depart(t, r, gone, waiting)
			isPlaced := r.Try(waiting).Node != ""
			if isPlaced && !isWorthIt {
				t.Errorf("seed %d: the departure of %s from %s places the member, and was passed over", seed, gone.Name, gone.Spec.NodeName)
			}
			if isPlaced {
				break
			}
			if !isWorthIt {
				passedOver++
			}
		}
	}
	if passedOver < 100 {
		t.Errorf("only %d departures were passed over, which proves little", passedOver)
	}
}
