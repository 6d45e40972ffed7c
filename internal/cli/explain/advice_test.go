package explain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"

	"berth.dev/berth/internal/cli/explain"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/room"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// inZone makes the subject's volume one of zone c, by the label that its driver gives the nodes.
func (s *scene) inZone() {
	pv := s.Volumes[len(s.Volumes)-1]
	pv.Spec.CSI = &v1.CSIPersistentVolumeSource{Driver: driver}
	where := &pv.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0]
	where.Key, where.Values = driverZone, []string{"c"}
}

// away adds the set "other", whose one member has its volume on a node and is not there.
func (s *scene) away(node int, cpu string) {
	set := fixture.StatefulSet("other", 1, cpu, "1Gi")
	set.Spec.Template.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "later"}}
	_, claims := fixture.Member(set, 0)
	s.Volumes = append(s.Volumes, fixture.Bind(claims[0], fixture.NodeName(node)))
	s.Claims = append(s.Claims, claims...)
	s.StatefulSets = append(s.StatefulSets, set)
}

func (s *scene) terminate() { s.subject.DeletionTimestamp = new(metav1.Now()) }

func TestAdviceIsRightAndCanBeFollowed(t *testing.T) {
	t.Parallel()
	const fence = "kubectl taint node n0002 node.kubernetes.io/out-of-service=nodeshutdown:NoExecute (if it still runs"
	const force = "kubectl delete pod db-2 --force (if it still runs"
	for name, c := range map[string]struct {
		arrange     func(*scene)
		want, never []string
	}{
		"its claim is to get a volume on a deleted node": {
			arrange: func(s *scene) {
				s.third(-1, -1)
				s.Claims[2].Annotations = map[string]string{volume.AnnSelectedNode: "old"}
			},
			want:  []string{"has no volume yet", "node old", "remove the annotation " + volume.AnnSelectedNode + " from claim data0-db-2"},
			never: []string{"has its volume", "delete"},
		},
		"a new node lacks the driver's zone label": {
			arrange: func(s *scene) { s.third(-1, 2); s.inZone() },
			want:    []string{"node n0002: lacks the label " + driverZone + "=c", "have driver " + driver + " register"},
			never:   []string{"other volumes", "delete"},
		},
		"the zone of its volume has no node": {
			arrange: func(s *scene) { s.third(-1, 2); s.inZone(); s.Nodes = s.Nodes[:2] },
			want:    []string{"no node has the label " + driverZone + "=c", "add a node with the label " + driverZone + "=c"},
			never:   []string{"other volumes", "delete"},
		},
		"the node of its data is only not ready": {
			arrange: func(s *scene) { s.third(-1, 2); stop(s.Nodes[2]) },
			want:    []string{"which is not ready", "Fix:[get node n0002 ready again]"},
			never:   []string{"delete"},
		},
		"the node of its data has a taint": {
			arrange: func(s *scene) { s.third(-1, 2); taint(s.Nodes[2], "dedicated", "batch") },
			want:    []string{"remove the taint dedicated=batch:NoSchedule", "tolerate the taint dedicated=batch:NoSchedule"},
			never:   []string{"lift that"},
		},
		"it asks for more than the node of its data has": {
			arrange: func(s *scene) {
				s.third(-1, 2)
				s.subject.Spec.Containers[0].Resources.Requests[v1.ResourceCPU] = resource.MustParse("200")
			},
			want:  []string{"200 cpu needed, 4 in all", "Fix:[ask for at most 4 cpu]"},
			never: []string{"Priority", "full"},
		},
		"a new group asks for more than any node has": {
			arrange: func(s *scene) { s.StatefulSets[0] = fixture.StatefulSet("db", 3, "200", "10Gi"); s.member(-1, -1) },
			want:    []string{"with 200 cpu free", "ask for at most 4 cpu"},
			never:   []string{"Priority", "make room", "start: Any"},
		},
		"several things keep it from its data": {
			arrange: func(s *scene) { s.third(-1, 2); s.Nodes[2].Spec.Unschedulable = true; s.occupy(2, "3") },
			want:    []string{"Fix:[run kubectl uncordon n0002, and on node n0002, free 2 cpu]"},
		},
		"it is Terminating on a dead node, and its volume can follow it": {
			arrange: func(s *scene) {
				s.third(2, 2)
				s.inZone()
				s.Nodes[2].Labels[driverZone], s.Nodes[4].Labels[driverZone] = "c", "c"
				stop(s.Nodes[2])
				s.terminate()
			},
			want:  []string{"stays Terminating", "Fix:[power off node n0002", fence, force},
			never: []string{"delete claim"},
		},
		"it is Terminating on the dead node of its data": {
			arrange: func(s *scene) { s.third(2, 2); stop(s.Nodes[2]); s.terminate() },
			want:    []string{"Fix:[get node n0002 ready again]", "its replacement would wait too", fence, force},
		},
		"it is Terminating on a dead node, with its claim": {
			arrange: func(s *scene) {
				s.third(2, 2)
				stop(s.Nodes[2])
				s.terminate()
				s.Claims[2].DeletionTimestamp = s.subject.DeletionTimestamp
			},
			want:  []string{"claim data0-db-2 is being deleted", "Fix:[power off node n0002", fence, force},
			never: []string{"and delete pod db-2"},
		},
		"it waits for a lost zone": {
			arrange: func(s *scene) { s.third(-1, -1); stop(s.Nodes[2]); stop(s.Nodes[4]) },
			want:    []string{"enforcement: Preferred"},
		},
		"it waits for a zone that is only full": {
			arrange: func(s *scene) { s.third(-1, -1); s.occupy(2, "4"); s.occupy(4, "4") },
			want:    []string{"add room in zone c"},
			never:   []string{"enforcement"},
		},
		"there is one region": {
			arrange: func(s *scene) {
				s.Nodes = fixture.Nodes("west/a/", "west/b/", "west/a/")
				s.Policies = []*berth.PlacementPolicy{{
					ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "zones"},
					Spec:       berth.PlacementPolicySpec{Placement: berth.Placement{Survive: v1.LabelTopologyZone}},
				}}
				s.third(-1, -1)
			},
			want:  []string{"add a node in another zone"},
			never: []string{"region"},
		},
		"it waits for a zone that nothing names": {
			arrange: func(s *scene) {
				s.Nodes = fixture.Nodes("a", "a", "a")
				s.Nodes[0].Labels["karpenter.sh/nodepool"] = "general"
				s.member(0, 0)
				s.member(-1, -1)
				s.subject.CreationTimestamp = metav1.Now()
			},
			want:  []string{"db-1 waits for a node in another zone", "Fix:[add a node in another zone", "enforcement: Preferred"},
			never: []string{"new node", "zone a new"},
		},
		"it waits for its drained node": {
			arrange: func(s *scene) {
				s.StatefulSets[0] = fixture.StatefulSet("db", 3, "1", "10Gi")
				s.Nodes = fixture.Nodes("c", "c", "c")
				s.third(-1, 2)
				s.inZone()
				for _, node := range s.Nodes {
					node.Labels[driverZone] = "c"
				}
				cordon(s.Nodes[2])
				s.subject.CreationTimestamp = metav1.Now()
			},
			want: []string{"waits for a place of its own", "Fix:[run kubectl uncordon n0002", "set returnTimeout: 0s in a PlacementPolicy"},
		},
		"an absent member's anti-affinity closes the zone": {
			arrange: func(s *scene) {
				s.third(-1, -1)
				s.subject.Spec.Affinity = &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{
					RequiredDuringSchedulingIgnoredDuringExecution: selecting("other", v1.LabelTopologyZone),
				}}
				s.away(2, "100m")
			},
			want:  []string{"(by " + v1.LabelTopologyZone + ") keeps it from a member of group other", "higher PriorityClass"},
			never: []string{"Fix:[add room in zone c]"},
		},
		"it has grown into a neighbour's seat": {
			arrange: func(s *scene) {
				s.third(-1, 2)
				before := fixture.Pod("db-2", "2")
				s.Claims[2].UID, s.Volumes[2].Spec.ClaimRef.UID = "claim", "claim"
				s.Claims[2].Annotations = map[string]string{volume.AnnBindCompleted: "yes"}
				s.Claims[2].Status.Phase = v1.ClaimBound
				s.Volumes[2].Annotations = map[string]string{room.NoteKey: room.NewNote(before, s.Claims[2]).String()}
				s.away(2, "2")
			},
			want: []string{"3 cpu needed, 2 free (after 2 promised to planned or restarting members)", "ask for at most 2 cpu"},
		},
		"the disk is promised to another claim": {
			arrange: func(s *scene) {
				s.third(-1, -1)
				s.Nodes = s.Nodes[:3]
				_, claims := fixture.Member(fixture.StatefulSet("big", 1, "0", "95Gi"), 0)
				claims[0].Spec.StorageClassName = new(fixture.LocalClass)
				claims[0].Annotations = map[string]string{volume.AnnSelectedNode: fixture.NodeName(2)}
				s.Claims = append(s.Claims, claims...)
			},
			want: []string{"promised to other claims: data0-big-0"},
		},
		"a filter fails on another namespace's ephemeral claim": {
			arrange: func(s *scene) {
				s.third(-1, 2)
				s.Volumes[2].Spec.CSI = &v1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: "disk"}
				s.CSINodes = []*storagev1.CSINode{{
					ObjectMeta: metav1.ObjectMeta{Name: fixture.NodeName(2)},
					Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
						{Name: driver, Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(9))}},
					}},
				}}
				pod := fixture.Pod(foreign, "0")
				pod.Namespace, pod.Spec.NodeName = foreign, fixture.NodeName(2)
				scratch := &v1.EphemeralVolumeSource{VolumeClaimTemplate: &v1.PersistentVolumeClaimTemplate{}}
				pod.Spec.Volumes = []v1.Volume{{Name: "tmp", VolumeSource: v1.VolumeSource{Ephemeral: scratch}}}
				s.Pods = append(s.Pods, pod)
				s.Claims = append(s.Claims, &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: foreign, Name: foreign + "-tmp"}})
			},
			want:  []string{"NodeVolumeLimits could not count"},
			never: []string{foreign},
		},
		"preemption spares a quorum": {
			arrange: func(s *scene) {
				s.member(0, 0)
				s.member(1, 1)
				s.StatefulSets[0].Spec.Template.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "later"}}
				s.subject, s.Nodes = fixture.Pod("urgent", "4"), s.Nodes[:2]
				s.subject.Spec.Priority = new(int32(10))
				s.Pods = append(s.Pods, s.subject)
			},
			want: []string{"it would take shop/db below its quorum"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &scene{Snapshot: &snapshot.Snapshot{Nodes: fixture.Nodes("a", "b", "c", "a", "c")}}
			s.Classes, s.Drivers, s.Capacities = fixture.LocalDisks(s.Nodes, "100Gi")
			s.StatefulSets = append(s.StatefulSets, fixture.StatefulSet("db", 3, "3", "10Gi"))
			c.arrange(s)
			e, err := explain.Pod(t.Context(), s.Snapshot, defaultProfiles(), s.subject)
			if err != nil {
				t.Fatal(err)
			}
			e.Fixes = nil
			got := fmt.Sprintf("%+v %+v", e, e.Membership)
			t.Log(got)
			for _, phrase := range c.want {
				if !strings.Contains(got, phrase) {
					t.Errorf("want %q", phrase)
				}
			}
			for _, phrase := range c.never {
				if strings.Contains(got, phrase) {
					t.Errorf("want no %q", phrase)
				}
			}
		})
	}
}

func TestAdviceLeavesOutAResourceThatTheProfileIgnores(t *testing.T) {
	t.Parallel()
	const licence = "example.com/licence"
	profiles := simulate.Profiles{*defaultProfiles()[0].DeepCopy()}
	for _, plugin := range profiles[0].PluginConfig {
		if args, isFit := plugin.Args.(*schedulerconfig.NodeResourcesFitArgs); isFit {
			args.IgnoredResources = []string{licence}
		}
	}
	s := &scene{Snapshot: &snapshot.Snapshot{Nodes: fixture.Nodes("a", "b", "c")}}
	s.Classes, s.Drivers, s.Capacities = fixture.LocalDisks(s.Nodes, "100Gi")
	s.StatefulSets = append(s.StatefulSets, fixture.StatefulSet("db", 3, "3", "10Gi"))
	s.third(-1, 2)
	s.subject.Spec.Containers[0].Resources.Requests[licence] = resource.MustParse("1")
	s.occupy(2, "2")

	e, err := explain.Pod(t.Context(), s.Snapshot, profiles, s.subject)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"on node n0002, free 1 cpu", "give it a higher PriorityClass than what holds that room"}
	if !slices.Equal(e.Fix, want) {
		t.Errorf("got the fixes %q, want %q", e.Fix, want)
	}
}
