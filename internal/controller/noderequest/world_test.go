package noderequest

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/controller/autoscaler"
	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/demand"
)

const (
	ownNamespace = "berth-system"
	zone         = v1.LabelTopologyZone
)

// world has a node in each of the zones a, b and c. The test plays the scheduler.
type world struct {
	*controllertest.Cluster
	t      *testing.T
	nodes  []*v1.Node
	mode   autoscaler.Mode
	limits Limits
	moves  bool
}

func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{Cluster: controllertest.NewCluster(t), t: t, nodes: fixture.Nodes("a", "b", "c"), mode: "Karpenter", limits: DefaultLimits()}
		w.CreateNodes(w.nodes)
		test(w)
	})
}

func (w *world) startLeader() *controllertest.Replica {
	replica := w.NewReplica("")
	replica.Start(&Reconciler{
		Dependencies: replica.Dependencies,
		Home:         controller.Home{Namespace: ownNamespace},
		Autoscaler:   replica.Detect(w.mode),
		Limits:       w.limits,
		Moves:        w.moves,
	})
	return replica
}

// pending stores a group of pods that have no node, each of 2 CPUs.
func (w *world) pending(namespace, name string, count int, edits ...func(*v1.Pod)) []*v1.Pod {
	pods := controllertest.GroupPods(namespace, name, slices.Repeat([]*v1.Node{{}}, count)...)
	for _, pod := range pods {
		pod.Status = v1.PodStatus{Phase: v1.PodPending}
		pod.Spec.Containers[0].Resources.Requests = v1.ResourceList{v1.ResourceCPU: resource.MustParse("2")}
		for _, edit := range edits {
			edit(pod)
		}
		w.Create(pod)
	}
	return pods
}

// outside returns a pod's own want of a node in none of some zones.
func outside(pod *v1.Pod, zones ...string) demand.Want {
	want := demand.Want{Member: pod.Name, Pod: pod.Name}
	if len(zones) > 0 {
		want.Requires = []demand.Selector{{{demand.NotIn(zone, zones...)}}}
	}
	return want
}

// ask writes a request as the scheduler does, and lets the controller see it.
func (w *world) ask(pod *v1.Pod, wants ...demand.Want) { w.request(pod, demand.Request{Wants: wants}) }

func (w *world) request(pod *v1.Pod, request demand.Request) {
	request.At = time.Now()
	w.EditStatus(pod, func() {
		removeCondition(pod, demand.ConditionWanted)
		pod.Status.Conditions = append(pod.Status.Conditions, request.Condition())
		pod.Status.NominatedNodeName = demand.Hidden
	})
	controllertest.Advance(2 * time.Second)
}

func (w *world) bind(pod *v1.Pod, node string) {
	w.Edit(pod, func() { pod.Spec.NodeName = node })
}

// standIns returns those that an autoscaler would act on, by their member's name.
func (w *world) standIns() map[string]*v1.Pod {
	w.t.Helper()
	byMember := map[string]*v1.Pod{}
	for _, pod := range w.allStandIns() {
		_, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
		if scheduled != nil && scheduled.Reason == v1.PodReasonUnschedulable && pod.Status.NominatedNodeName == "" {
			_, member, _ := strings.Cut(pod.Annotations[memberKey], "/")
			byMember[member] = &pod
		}
	}
	return byMember
}

func (w *world) allStandIns() []v1.Pod {
	w.t.Helper()
	var list v1.PodList
	controllertest.Must(w.t, w.Client.List(w.t.Context(), &list, client.InNamespace(ownNamespace)))
	return list.Items
}

// wantStandIns also checks that there is no other.
func (w *world) wantStandIns(when string, want ...string) {
	w.t.Helper()
	if got := slices.Sorted(maps.Keys(w.standIns())); !slices.Equal(got, want) {
		w.t.Fatalf("%s, there are stand-ins for %v, want %v", when, got, want)
	}
	if all := w.allStandIns(); len(all) != len(want) {
		w.t.Fatalf("%s, there are %d stand-ins in all, want %d", when, len(all), len(want))
	}
}

// wantAnswer also checks that the pod is hidden for as long as a stand-in may yet come, and no longer.
func (w *world) wantAnswer(pod *v1.Pod, state demand.State, phrase string) {
	w.t.Helper()
	w.Read(pod)
	answer := demand.AnswerOn(pod)
	if answer.State != state || !strings.Contains(answer.Message, phrase) {
		w.t.Fatalf("the answer to %s is %+v, want %s with %q", pod.Name, answer, state, phrase)
	}
	isOver := slices.Contains([]demand.State{demand.GaveUp, demand.Failed, demand.Withdrawn, demand.Returned}, state)
	if isHidden := pod.Status.NominatedNodeName == demand.Hidden; isHidden == isOver {
		w.t.Fatalf("%s is nominated to %q while its request is %s", pod.Name, pod.Status.NominatedNodeName, state)
	}
}
