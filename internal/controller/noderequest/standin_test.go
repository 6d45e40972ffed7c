package noderequest

import (
	"reflect"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/demand"
)

func TestAStandInHasItsMembersSizeAndConstraintsAndNothingElseOfIt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		pod := w.pending("shop", "db", 1, func(pod *v1.Pod) {
			pod.Spec.Overhead = v1.ResourceList{v1.ResourceCPU: resource.MustParse("1")}
			pod.Spec.PriorityClassName = "database"
			pod.Spec.Tolerations = []v1.Toleration{{Key: "dedicated", Value: "db"}}
			pod.Spec.NodeSelector = map[string]string{"disk": "nvme"}
			pod.Spec.Volumes = []v1.Volume{{Name: "data"}}
			own := demand.Selector{{demand.In("size", "large"), demand.NotIn(v1.LabelHostname, "flaky")}}
			pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: own.Affinity()}}
		})[0]
		w.ask(pod, outside(pod, "a"))

		got := w.standIns()["db-0"].Spec
		required := demand.Selector{{demand.In("size", "large"), demand.NotIn(zone, "a")}}.Affinity()
		switch {
		case got.Containers[0].Resources.Requests.Cpu().Value() != 3 || got.PriorityClassName != "database":
			t.Errorf("its size or its priority is not the member's: %+v", got)
		case !reflect.DeepEqual(got.Tolerations, pod.Spec.Tolerations) || !reflect.DeepEqual(got.NodeSelector, pod.Spec.NodeSelector):
			t.Errorf("its tolerations or its selector are not the member's: %+v", got)
		case !reflect.DeepEqual(got.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, required):
			t.Errorf("it requires %v, want %v", got.Affinity.NodeAffinity, required)
		case len(got.Volumes) > 0 || len(got.SchedulingGates) == 0:
			t.Errorf("it has volumes, or no gate: %+v", got)
		}
	})
}

// hostsRuledOut returns those of a stand-in's first required term, and those of its lightest preference.
func hostsRuledOut(standIn *v1.Pod) (required, preferred []string) {
	hostsIn := func(term v1.NodeSelectorTerm) []string {
		i := slices.IndexFunc(term.MatchExpressions, func(r v1.NodeSelectorRequirement) bool { return r.Key == v1.LabelHostname })
		if i < 0 {
			return nil
		}
		return term.MatchExpressions[i].Values
	}
	affinity := standIn.Spec.Affinity.NodeAffinity
	if selector := affinity.RequiredDuringSchedulingIgnoredDuringExecution; selector != nil {
		required = hostsIn(selector.NodeSelectorTerms[0])
	}
	if preferences := affinity.PreferredDuringSchedulingIgnoredDuringExecution; len(preferences) > 0 {
		preferred = hostsIn(preferences[0].Preference)
	}
	return required, preferred
}

func TestHostsAreRuledOutInTheWayThatEachAutoscalerHeeds(t *testing.T) {
	hosts := []string{fixture.NodeName(1), fixture.NodeName(2)}
	for mode, want := range map[string][2][]string{"ClusterAutoscaler": {hosts, nil}, "Karpenter": {nil, hosts}} {
		inWorld(t, func(w *world) {
			controllertest.Must(t, w.mode.Set(mode))
			w.startLeader()
			pod := w.pending("shop", "db", 1)[0]
			w.ask(pod, outside(pod, "a"))
			required, preferred := hostsRuledOut(w.standIns()["db-0"])
			if !slices.Equal(required, want[0]) || !slices.Equal(preferred, want[1]) {
				t.Errorf("for %s it must avoid %v and would avoid %v, want %v", mode, required, preferred, want)
			}
		})
	}
}

func TestANodeThatIsNewerThanTheAttemptIsRuledOutOnlyIfAnotherPodHasTakenIt(t *testing.T) {
	inWorld(t, func(w *world) {
		nodes := fixture.Nodes("a", "b", "c", "c", "c")
		starting, bought := nodes[3], nodes[4]
		starting.Spec.Taints = []v1.Taint{{Key: "node.cilium.io/agent-not-ready", Effect: v1.TaintEffectNoSchedule}}
		w.Create(starting)
		w.startLeader()
		pod := w.pending("shop", "db", 1)[0]
		wantHosts := func(when string, want ...string) {
			t.Helper()
			if _, got := hostsRuledOut(w.standIns()["db-0"]); !slices.Equal(got, want) {
				t.Errorf("%s, it avoids %v, want %v", when, got, want)
			}
		}
		w.ask(pod, outside(pod, "a", "b"))
		wantHosts("at first", nodes[2].Name)

		w.Create(bought)
		w.Edit(starting, func() { starting.Spec.Taints = nil })
		controllertest.Advance(time.Minute)
		wantHosts("once two more nodes are ready", nodes[2].Name)

		w.request(pod, demand.Request{Wants: []demand.Want{outside(pod, "a", "b")}, Taken: []string{bought.Name}})
		wantHosts("once the new one is taken", nodes[2].Name, starting.Name, bought.Name)

		w.ask(pod, outside(pod, "a", "b"))
		wantHosts("if it is free again", nodes[2].Name, starting.Name)
		controllertest.Advance(20 * time.Minute)
		wantHosts("in the second attempt", nodes[2].Name, starting.Name, bought.Name)
	})
}

func TestKarpenterIsAskedToPreferAZoneWithoutASiblingOnlyWhereItHasTheChoice(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		pod := w.pending("shop", "db", 1)[0]
		for want, full := range map[int][]string{1: {"a"}, 2: nil} {
			own := outside(pod, full...)
			own.Avoid = []string{"a"}
			w.ask(pod, own)
			if got := w.standIns()["db-0"].Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution; len(got) != want {
				t.Errorf("with the zones %v full, it prefers %v", full, got)
			}
		}
	})
}

func TestALargeGroupsStandInsStayAsTheyAreWhileItsMembersArePlaced(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		pods := w.pending("shop", "db", 6)
		askAfter := func(placed int) {
			for _, pod := range pods[placed:] {
				want := outside(pod)
				want.Spread = &demand.Spread{Key: zone, Open: []string{"a", "b", "c"}, Cap: 2}
				w.request(pod, demand.Request{Wants: []demand.Want{want}, Placed: placed})
			}
		}
		askAfter(0)
		before := w.standIns()
		if len(before) != 6 {
			t.Fatalf("there are %d stand-ins, want 6", len(before))
		}
		node := slices.IndexFunc(w.nodes, func(node *v1.Node) bool { return node.Labels[zone] == before["db-0"].Annotations[domainKey] })
		w.bind(pods[0], w.nodes[node].Name)
		askAfter(1)
		w.wantStandIns("once one is placed", "db-1", "db-2", "db-3", "db-4", "db-5")
		for member, standIn := range w.standIns() {
			if standIn.UID != before[member].UID {
				t.Errorf("the stand-in of %s has been made again", member)
			}
		}
	})
}

func TestKarpenterGetsNoPreferenceThatCouldCostItARequiredTerm(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		pod := w.pending("shop", "db", 1)[0]
		either := demand.Selector{{demand.In(zone, "a")}, {demand.NotIn(zone, "a", "b")}}
		w.ask(pod, demand.Want{Member: pod.Name, Pod: pod.Name, Requires: []demand.Selector{either}, Avoid: []string{"a", "b"}})
		got := w.standIns()["db-0"].Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		if len(got) != 1 || len(got[0].Preference.MatchExpressions) != 1 {
			t.Errorf("it prefers %v, want only other hosts", got)
		}
	})
}

func TestAnAbsentMemberThatIsUnlikeItsSiblingGetsItsOwnPlaceAndSize(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		pod := w.pending("shop", "db", 1, func(pod *v1.Pod) { pod.Spec.NodeSelector = map[string]string{zone: "a"} })[0]
		inB := demand.Selector{{demand.In(zone, "b")}}
		template := &demand.Template{Requests: v1.ResourceList{v1.ResourceCPU: resource.MustParse("7")}, Selects: inB}
		want := demand.Want{Member: "other-0", Pod: pod.Name, Absent: true, Unlike: template}
		w.request(pod, demand.Request{Start: true, Wants: []demand.Want{want}})
		got := w.standIns()["other-0"].Spec
		isInB := reflect.DeepEqual(got.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, inB.Affinity())
		if len(got.NodeSelector) > 0 || !isInB || got.Containers[0].Resources.Requests.Cpu().Value() != 7 {
			t.Errorf("its stand-in is %+v", got)
		}
	})
}

func TestInALargeClusterOnlyTheHostsWithRoomAreListed(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, node := range fixture.Nodes(slices.Repeat([]string{"c"}, 2*manyHosts)...)[len(w.nodes):] {
			node.Status.Allocatable[v1.ResourceCPU] = resource.MustParse("1")
			w.Create(node)
		}
		w.startLeader()
		pod := w.pending("shop", "db", 1)[0]
		w.ask(pod, outside(pod, "a", "b"))
		if _, got := hostsRuledOut(w.standIns()["db-0"]); !slices.Equal(got, []string{w.nodes[2].Name}) {
			t.Errorf("it avoids %d hosts, want one", len(got))
		}
	})
}
