package ask_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	clocktesting "k8s.io/utils/clock/testing"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/scheduler/ask"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const zone = v1.LabelTopologyZone

// scene is a scheduler with the ordered set db, in a cluster whose controller has been told of an autoscaler.
type scene struct {
	*rig.Rig
	t   *testing.T
	set *appsv1.StatefulSet
	// written is the last condition that was written, and writes counts them. A write fails with writeErr.
	written  v1.PodCondition
	writes   int
	writeErr error
	// nominating is what the latest failure has passed on to upstream's handler.
	nominating *fwk.NominatingInfo
}

func lease(namespace string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
		"metadata": map[string]any{
			"namespace": namespace, "name": "berth-node-requests", "annotations": map[string]any{"berth.dev/autoscaler": "Karpenter"},
		},
		"spec": map[string]any{"renewTime": time.Now().Format(metav1.RFC3339Micro)},
	}}
}

func newScene(t *testing.T, set *appsv1.StatefulSet, config rig.Config) *scene {
	t.Helper()
	config.Objects = append(config.Objects, set)
	config.Disk = "10Gi"
	if config.Custom == nil {
		config.Custom = []*unstructured.Unstructured{lease("berth-system")}
	}
	s := &scene{Rig: rig.New(t, config), t: t, set: set}
	s.Client.PrependReactor("patch", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		var pod v1.Pod
		err := errors.Join(s.writeErr, json.Unmarshal(action.(clienttesting.PatchAction).GetPatch(), &pod))
		if err == nil {
			s.written = pod.Status.Conditions[0]
			s.writes++
		}
		return true, &pod, err
	})
	s.Scheduler.FailureHandler = func(
		_ context.Context, _ framework.Framework, _ *framework.QueuedPodInfo, _ *fwk.Status, nominating *fwk.NominatingInfo, _ time.Time,
	) {
		s.nominating = nominating
	}
	ask.Install(s.Scheduler, s.State)
	s.Sync()
	return s
}

// run puts the first members on some nodes, with their volumes.
func (s *scene) run(nodes ...int) {
	for ordinal, node := range nodes {
		pod, claims := fixture.Member(s.set, ordinal)
		for _, claim := range claims {
			s.addVolume(fixture.Bind(claim, fixture.NodeName(node)))
		}
		s.Run(s.Add(pod, claims...), fixture.NodeName(node))
	}
}

func (s *scene) addVolume(pv *v1.PersistentVolume) {
	if err := s.State.Objects.Volumes.Add(pv); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) pending(ordinal int) *v1.Pod {
	pod, claims := fixture.Member(s.set, ordinal)
	pod.CreationTimestamp = metav1.NewTime(s.State.Clock.Now())
	return s.Add(pod, claims...)
}

// refuse takes a pod through a cycle that must fail, and returns what has been asked for, in words.
func (s *scene) refuse(pod *v1.Pod) string {
	s.t.Helper()
	s.Nodes()
	podInfo, _ := framework.NewPodInfo(pod)
	info := &framework.QueuedPodInfo{PodInfo: podInfo}
	result, err := s.Scheduler.SchedulePod(s.Context(), s.Profile, framework.NewCycleState(), info)
	if err == nil {
		s.t.Fatalf("%s fits on %s", pod.Name, result.SuggestedHost)
	}
	s.Scheduler.FailureHandler(s.Context(), s.Profile, info, fwk.NewStatus(fwk.Unschedulable).WithError(err), nil, time.Now())

	request, found := demand.RequestOn(&v1.Pod{Status: v1.PodStatus{Conditions: []v1.PodCondition{s.written}}})
	if !found {
		return "nothing"
	}
	var parts []string
	for _, want := range request.Wants {
		if want.Unlike != nil {
			want.Requires = append(want.Requires, want.Unlike.Selects)
		}
		part := strings.TrimSpace(want.Member + " " + demand.AllOf(want.Requires...).Where())
		if want.Absent {
			part += " like " + want.Pod
		}
		if want.Spread != nil && want.Spread.Key == "" {
			part += " to learn from"
		}
		parts = append(parts, part)
	}
	if len(request.Planned)+len(request.Taken) > 0 {
		parts = append(parts, fmt.Sprintf("%d planned, %d taken", len(request.Planned), len(request.Taken)))
	}
	return strings.Join(parts, "; ")
}

func (s *scene) isHidden() bool {
	return s.nominating.Mode() == fwk.ModeOverride && s.nominating.NominatedNodeName == demand.Hidden
}

func requiring(terms ...demand.Term) *v1.Affinity {
	required := demand.Selector(terms).Affinity()
	return &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
}

func TestWhatARefusedMemberAsksFor(t *testing.T) {
	t.Parallel()
	own := &metav1.LabelSelector{MatchLabels: fixture.StatefulSet("db", 1, "1").Spec.Template.Labels}
	for name, c := range map[string]struct {
		nodes    []string
		replicas int32
		// running has the node of each member before the subject.
		running, full []int
		policy        berth.Placement
		edit          func(*v1.PodTemplateSpec)
		want          string
	}{
		"a third zone": {nodes: []string{"a", "b"}, replicas: 3, running: []int{0, 1}, want: "db-2 outside zones a and b"},
		"room in a full one": {
			nodes: []string{"a", "b", "c"}, replicas: 3, running: []int{0, 1}, full: []int{2}, want: "db-2 outside zones a and b",
		},
		"a host": {nodes: []string{"", ""}, replicas: 3, running: []int{0, 1}, want: "db-2"},
		"a known rack": {
			nodes: []string{"/r1", "/r2", "/r3"}, replicas: 3, running: []int{0, 1}, full: []int{2}, want: "db-2 in rack r3",
		},
		"any zone below the cap": {nodes: []string{"a", "b", "c"}, replicas: 5, running: []int{0}, full: []int{0, 1, 2}, want: "db-1"},
		"one that its own spread allows": {
			nodes: []string{"a", "b", "c"}, replicas: 5, running: []int{0}, full: []int{1, 2}, want: "db-1 outside zone a",
			edit: func(pod *v1.PodTemplateSpec) {
				pod.Spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{
					{TopologyKey: zone, MaxSkew: 1, WhenUnsatisfiable: v1.DoNotSchedule, LabelSelector: own},
				}
			},
		},
		"the first node of all": {replicas: 3, want: "db-0 to learn from"},
		"the first of its kind": {
			nodes: []string{"a"}, replicas: 3, policy: berth.Placement{Start: berth.StartAny}, want: "db-0 to learn from",
			edit: func(pod *v1.PodTemplateSpec) { pod.Spec.NodeSelector = map[string]string{"disk": "nvme"} },
		},
		"the rest of a quorum": {
			nodes: []string{"a", "b", "c"}, replicas: 3, full: []int{1, 2}, want: "db-1 outside zone a like db-0; 1 planned, 0 taken",
		},
		"all of a group": {
			nodes: []string{"a", "b", "c"}, replicas: 3, full: []int{0, 1, 2}, policy: berth.Placement{Start: berth.StartAll},
			want: "db-0; db-1 like db-0; db-2 like db-0",
		},

		"not for bad input": {
			nodes: []string{"a"}, replicas: 3, want: "nothing",
			edit: func(pod *v1.PodTemplateSpec) { pod.Annotations = map[string]string{berth.AnnotationMembers: "three"} },
		},
		"nor for that without nodes": {
			replicas: 3, want: "nothing",
			edit: func(pod *v1.PodTemplateSpec) { pod.Annotations = map[string]string{berth.AnnotationMembers: "three"} },
		},
		"not if it names its host": {
			nodes: []string{"a"}, replicas: 1, full: []int{0}, want: "nothing",
			edit: func(pod *v1.PodTemplateSpec) {
				pod.Spec.Affinity = requiring(demand.Term{demand.In(v1.LabelHostname, fixture.NodeName(0))})
			},
		},
		"not if it must share a host": {
			nodes: []string{"a"}, replicas: 2, running: []int{0}, full: []int{0}, want: "nothing",
			edit: func(pod *v1.PodTemplateSpec) {
				pod.Spec.Affinity = &v1.Affinity{PodAffinity: &v1.PodAffinity{
					RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{{TopologyKey: v1.LabelHostname, LabelSelector: own}},
				}}
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			set := fixture.StatefulSet("db", c.replicas, "1", "1Gi")
			if c.edit != nil {
				c.edit(&set.Spec.Template)
			}
			s := newScene(t, set, rig.Config{Nodes: fixture.Nodes(c.nodes...), Policy: c.policy})
			s.run(c.running...)
			for _, node := range c.full {
				s.Fill(fixture.NodeName(node))
			}
			if got := s.refuse(s.pending(len(c.running))); got != c.want || s.isHidden() != (c.want != "nothing") {
				t.Errorf("it asks for %q and is nominated to %+v, want %q", got, s.nominating, c.want)
			}
		})
	}
}

func TestAMemberWithDataAsksOnlyForANodeThatReachesIt(t *testing.T) {
	t.Parallel()
	for want, requirement := range map[string]v1.NodeSelectorRequirement{
		"nothing":        demand.In(v1.LabelHostname, fixture.NodeName(0)),
		"db-0 in zone a": demand.In(zone, "a"),
		"db-0 in zone z": demand.In("topology.ebs.csi.aws.com/zone", "z"),
	} {
		set := fixture.StatefulSet("db", 1, "1", "1Gi")
		s := newScene(t, set, rig.Config{Nodes: fixture.Nodes("a", "b")})
		s.Fill(fixture.NodeName(0))
		pod, claims := fixture.Member(set, 0)
		pv := fixture.Bind(claims[0], "")
		pv.Spec.NodeAffinity.Required = demand.Selector{{requirement}}.Affinity()
		s.addVolume(pv)
		claims[0].Annotations = map[string]string{volume.AnnBindCompleted: "yes"}
		if got := s.refuse(s.Add(pod, claims...)); got != want || strings.Contains(s.written.Message, "ebs") {
			t.Errorf("it asks for %q by %s, want %q", got, s.written.Message, want)
		}
	}
}

func thirdVoter(t *testing.T, config rig.Config) (*scene, *v1.Pod) {
	t.Helper()
	config.Nodes = fixture.Nodes("a", "b")
	config.Policy.Survive = zone
	s := newScene(t, fixture.StatefulSet("db", 3, "1", "1Gi"), config)
	s.run(0, 1)
	return s, s.pending(2)
}

func TestNothingIsAskedUnlessBerthsOwnControllerTakesRequests(t *testing.T) {
	t.Parallel()
	s, pod := thirdVoter(t, rig.Config{Custom: []*unstructured.Unstructured{lease("tenant")}})
	if got := s.refuse(pod); got != "nothing" || s.writes > 0 || s.nominating != nil {
		t.Errorf("it asks for %q in %d writes, and is nominated to %+v", got, s.writes, s.nominating)
	}
}

func TestARequestIsWrittenOnceAndWithdrawnWhenTheControllerIsGone(t *testing.T) {
	t.Parallel()
	s, pod := thirdVoter(t, rig.Config{})
	s.refuse(pod)
	pod.Status.Conditions = []v1.PodCondition{s.written}
	pod.Status.NominatedNodeName = demand.Hidden
	s.refuse(pod)
	if s.writes != 1 || !s.isHidden() {
		t.Fatalf("after two cycles there are %d writes, and it is nominated to %+v", s.writes, s.nominating)
	}

	s.State.Clock.(*clocktesting.FakePassiveClock).SetTime(time.Now().Add(2 * demand.LeaseDuration))
	if got := s.refuse(pod); got != "nothing" || s.nominating.Mode() != fwk.ModeOverride || s.isHidden() {
		t.Errorf("it asks for %q, and is nominated to %+v", got, s.nominating)
	}
}

func TestAMemberIsHiddenOnlyWhileAStandInMayYetCome(t *testing.T) {
	t.Parallel()
	s, pod := thirdVoter(t, rig.Config{})
	s.writeErr = errors.New("unavailable")
	s.refuse(pod)
	if s.isHidden() {
		t.Error("it is hidden, though its request was not written")
	}
	s.writeErr = nil
	for state, want := range map[demand.State]bool{
		demand.Asked: true, demand.Withdrawn: true, demand.Queued: true, demand.Unmet: true, demand.GaveUp: false, demand.Failed: false,
	} {
		pod.Status.Conditions = []v1.PodCondition{demand.Answer{State: state}.Condition()}
		s.refuse(pod)
		if s.isHidden() != want {
			t.Errorf("with the answer %s it is nominated to %+v", state, s.nominating)
		}
	}
	pod.Status.Conditions = []v1.PodCondition{s.written}
	pod.Status.Conditions[0].LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Hour))
	s.refuse(pod)
	if s.isHidden() {
		t.Error("it is hidden after an hour without an answer")
	}
}

func TestAMemberThatPreemptsAsksForNothing(t *testing.T) {
	t.Parallel()
	s, pod := thirdVoter(t, rig.Config{})
	pod.Status.NominatedNodeName = fixture.NodeName(0)
	if got := s.refuse(pod); got != "nothing" || s.nominating != nil {
		t.Errorf("it asks for %q, and is nominated to %+v", got, s.nominating)
	}
}

func TestANewNodeCountsAsTakenOnlyIfAnotherPodHasItsDisk(t *testing.T) {
	t.Parallel()
	nodes := fixture.Nodes("a", "b", "c")
	for _, node := range nodes {
		node.CreationTimestamp = metav1.Now()
	}
	rival := fixture.StatefulSet("rival", 1, "1", "1Gi")
	s := newScene(t, fixture.StatefulSet("db", 3, "1", "1Gi"), rig.Config{Nodes: nodes, Objects: []runtime.Object{rival}})
	s.run(0, 1)
	s.Fill(nodes[2].Name)
	pod := s.pending(2)
	if got := s.refuse(pod); strings.Contains(got, "taken") {
		t.Errorf("beside a pod without a volume, it asks for %q", got)
	}
	other, claims := fixture.Member(rival, 0)
	s.Run(s.Add(other, claims...), nodes[2].Name)
	if got := s.refuse(pod); !strings.HasSuffix(got, "1 taken") {
		t.Errorf("beside a pod with a volume of its class, it asks for %q", got)
	}
}

func TestAnAbsentMemberOfAnotherSetAsksByItsOwnTemplate(t *testing.T) {
	t.Parallel()
	var sets []*appsv1.StatefulSet
	for _, name := range []string{"a", "b", "c"} {
		set := fixture.StatefulSet(name, 1, "1", "1Gi")
		set.Spec.Template.Labels[berth.LabelGroup] = "db"
		set.Spec.Template.Spec.NodeSelector = map[string]string{zone: name}
		sets = append(sets, set)
	}
	s := newScene(t, sets[0], rig.Config{Nodes: fixture.Nodes("a", "b", "c"), Objects: []runtime.Object{sets[1], sets[2]}})
	s.Fill(fixture.NodeName(1))
	s.Fill(fixture.NodeName(2))
	if got := s.refuse(s.pending(0)); !strings.HasPrefix(got, "b-0 in zone b like a-0;") || !strings.Contains(s.written.Message, `"unlike"`) {
		t.Errorf("it asks for %q by %s", got, s.written.Message)
	}
}
