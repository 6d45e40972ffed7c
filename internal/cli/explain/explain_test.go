package explain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"

	"berth.dev/berth/internal/cli/explain"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/source/config"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// scene has the nodes n0000 and n0003 in zone a, n0001 in b, and n0002 and n0004 in c, and a set of three members that
// each ask for 3 of a node's 4 CPUs and 10Gi.
type scene struct {
	*snapshot.Snapshot
	subject *v1.Pod
}

// member adds the next member as the subject, with its pod and its data on the given nodes, or -1.
func (s *scene) member(podOn, dataOn int) {
	pod, claims := fixture.Member(s.StatefulSets[0], len(s.Claims))
	if podOn >= 0 {
		pod.Spec.NodeName = fixture.NodeName(podOn)
		pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}
	}
	if dataOn >= 0 {
		s.Volumes = append(s.Volumes, fixture.Bind(claims[0], fixture.NodeName(dataOn)))
	}
	s.subject, s.Pods, s.Claims = pod, append(s.Pods, pod), append(s.Claims, claims...)
}

// third adds two members that run, and the third.
func (s *scene) third(podOn, dataOn int) {
	s.member(0, 0)
	s.member(1, 1)
	s.member(podOn, dataOn)
}

// mount gives the subject one more claim, with its volume on a node.
func (s *scene) mount(name string, node int, mode v1.PersistentVolumeAccessMode) *v1.PersistentVolume {
	claim := s.Claims[0].DeepCopy()
	claim.Name, claim.Spec.AccessModes = name, []v1.PersistentVolumeAccessMode{mode}
	pv := fixture.Bind(claim, fixture.NodeName(node))
	s.Claims, s.Volumes = append(s.Claims, claim), append(s.Volumes, pv)
	s.subject.Spec.Volumes = append(s.subject.Spec.Volumes, v1.Volume{
		Name: name, VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name}},
	})
	return pv
}

func (s *scene) occupy(node int, cpu string) {
	pod := fixture.Pod(fmt.Sprint("filler-", node), cpu)
	pod.Spec.NodeName = fixture.NodeName(node)
	s.Pods = append(s.Pods, pod)
}

// moveThird adds a MemberMove that rebuilds db-2 away from node 2.
func (s *scene) moveThird(phase berth.MovePhase) {
	s.Others = append(s.Others, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": berth.GroupVersion.String(),
		"kind":       "MemberMove",
		"metadata":   map[string]any{"namespace": fixture.Namespace, "name": "m", "uid": "m"},
		"spec":       map[string]any{"pod": "db-2"},
		"status": map[string]any{
			"phase": string(phase), "source": "StatefulSet", "group": "db", "member": "db-2", "method": "Rebuild", "from": fixture.NodeName(2),
		},
	}})
}

func TestPod(t *testing.T) {
	config.InstallDefaults()
	configuration, err := latest.Default()
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		arrange func(*scene)
		want    []string
		// reason is empty where the answer is no refusal.
		reason refusal.Reason
		// fix, if set, is the first remedy as a change to the scene, after which the pod must fit.
		fix func(*scene)
	}{
		"its zone is full": {
			arrange: func(s *scene) { s.third(-1, -1); s.occupy(2, "4"); s.occupy(4, "1500m") },
			reason:  refusal.ReasonCaps,
			want: []string{"its StatefulSet", "Level:topology.kubernetes.io/zone Most:1", "already holds 1 of 3 members (db-0)",
				"2 nodes, at best n0004: 3 cpu needed, 2500m free", "Fix:[on node n0004, free 500m cpu"},
			fix: func(s *scene) { s.Pods = s.Pods[:4]; s.occupy(4, "1") },
		},
		"its zone lacks both disk and CPU": {
			arrange: func(s *scene) {
				s.third(-1, -1)
				s.Nodes, s.Capacities[2].Capacity = s.Nodes[:4], new(resource.MustParse("4Gi"))
				s.occupy(2, "2")
			},
			reason: refusal.ReasonCaps,
			want:   []string{"10Gi needed, 4Gi free", "on node n0002, free 1 cpu and add 6Gi of disk"},
			fix: func(s *scene) {
				s.Capacities[2].Capacity = new(resource.MustParse("10Gi"))
				s.Pods = s.Pods[:3]
				s.occupy(2, "1")
			},
		},
		"its group cannot start": {
			arrange: func(s *scene) {
				s.member(-1, -1)
				s.occupy(1, "3")
				s.occupy(2, "4")
				s.occupy(4, "4")
				s.occupy(3, "2")
			},
			reason: refusal.ReasonCannotStart,
			want:   []string{"needs room for 2 of its 3 members", "Fix:[on node n0001, free 2 cpu", "start: Any"},
			fix:    func(s *scene) { s.Pods[1].Spec.Containers = fixture.Pod("", "1").Spec.Containers },
		},
		"its group cannot start, since no node matches": {
			arrange: func(s *scene) {
				s.StatefulSets[0].Spec.Template.Spec.NodeSelector = map[string]string{"disk": "nvme"}
				s.member(-1, -1)
			},
			reason: refusal.ReasonCannotStart,
			want:   []string{"No room for db-0: no node matches its node selector", "Fix:[drop disk=nvme from its node selector"},
		},
		"its group cannot start, and the caps rule out the nodes with room": {
			arrange: func(s *scene) {
				s.member(-1, -1)
				s.occupy(1, "4")
				s.occupy(2, "4")
				s.occupy(4, "4")
			},
			reason: refusal.ReasonCannotStart,
			want:   []string{"has it for 1, so it creates no volume Domains", "free 3 cpu add room in zone b or zone c to start with fewer"},
		},
		"its group cannot start, since a seat has the room": {
			arrange: func(s *scene) {
				s.Nodes = s.Nodes[:1]
				s.StatefulSets[0] = fixture.StatefulSet("db", 3, "1", "10Gi")
				s.member(-1, -1)
				absent := fixture.StatefulSet("absent", 1, "3", "10Gi")
				absent.Spec.Template.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "later"}}
				_, claims := fixture.Member(absent, 0)
				s.Volumes = append(s.Volumes, fixture.Bind(claims[0], fixture.NodeName(0)))
				s.Claims = append(s.Claims, claims...)
				s.StatefulSets = append(s.StatefulSets, absent)
			},
			reason: refusal.ReasonCannotStart,
			want: []string{"Fix:[add a node that it can use", "start: Any",
				"4 promised to other members of its group and planned or restarting members"},
		},
		"its zone of a large cluster lacks disk": {
			arrange: func(s *scene) {
				s.Nodes = fixture.Nodes(slices.Repeat([]string{"a", "b", "c"}, 40)...)
				s.Classes, s.Drivers, s.Capacities = fixture.LocalDisks(s.Nodes, "4Gi")
				s.third(-1, -1)
			},
			reason: refusal.ReasonCaps,
			want: []string{"4Gi at best; zone a already holds 1 of 3 members (db-0)", "; zone b already holds 1 of 3 members (db-1)",
				"Fix:[on node n0002, add 6Gi of disk to class local add room in zone c]"},
		},
		"it fits once it has preempted": {
			arrange: func(s *scene) {
				s.third(-1, -1)
				s.subject.Spec.Priority = new(int32(10))
				s.Nodes = s.Nodes[:3]
				s.occupy(2, "4")
			},
			want: []string{"it fits on node n0002 once it has preempted shop/filler-2"},
		},
		"the node of its data is cordoned": {
			arrange: func(s *scene) { s.third(-1, 2); s.Nodes[2].Spec.Unschedulable = true },
			reason:  refusal.ReasonKeptFromData,
			want:    []string{"on node n0002, which is cordoned", "kubectl uncordon n0002", "4 nodes out of reach of its volume"},
		},
		"the node of its data is full": {
			arrange: func(s *scene) { s.third(-1, 2); s.occupy(2, "3") },
			reason:  refusal.ReasonKeptFromData,
			want:    []string{"which lacks room", "on node n0002, free 2 cpu"},
		},
		"the node of its data is gone": {
			arrange: func(s *scene) { s.third(-1, 9) },
			reason:  refusal.ReasonDataNodeGone,
			want:    []string{"n0009, which no longer exists", "Fix:[bring node n0009 back"},
		},
		"it is gated": {
			arrange: func(s *scene) {
				s.member(-1, -1)
				s.subject.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "quota"}}
			},
			reason: refusal.ReasonSchedulingGated,
			want:   []string{"scheduling gate quota"},
		},
		"its claim is missing": {
			arrange: func(s *scene) { s.member(-1, -1); s.Claims = nil },
			reason:  refusal.ReasonClaimUnusable,
			want:    []string{"claim data0-db-0 does not exist"},
		},
		"no node matches": {
			arrange: func(s *scene) { s.third(-1, -1); s.subject.Spec.NodeSelector = map[string]string{"disk": "nvme"} },
			reason:  refusal.ReasonNoRoom,
			want:    []string{"5 nodes ruled out by not matching disk=nvme", "no node matches"},
		},
		"it is no member, and an absent one has a seat": {
			arrange: func(s *scene) {
				s.member(-1, 0)
				s.StatefulSets[0].Spec.Template.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "later"}}
				s.subject, s.Nodes = fixture.Pod("web", "2"), s.Nodes[:1]
				s.Pods = []*v1.Pod{s.subject}
			},
			reason: refusal.ReasonNoRoom,
			want:   []string{"2 cpu needed, 1 free (after 3 promised to planned or restarting members)"},
		},
		"nothing stands in its way": {
			arrange: func(s *scene) { s.third(-1, -1) },
			want:    []string{"Berth would put it on node", "kubectl berth check"},
		},
		"a move has marked its claim": {
			arrange: func(s *scene) {
				s.third(-1, 2)
				metav1.SetMetaDataAnnotation(&s.Claims[len(s.Claims)-1].ObjectMeta, move.AnnotationMark, "m")
			},
			reason: refusal.ReasonMoving,
			want:   []string{"MemberMove m is about to delete claim data0-db-2", "kubectl annotate pvc"},
		},
		"its move is being undone": {
			arrange: func(s *scene) { s.third(-1, 2); s.moveThird(berth.MoveUndoing) },
			reason:  refusal.ReasonMoving,
			want:    []string{"MemberMove m is being undone"},
		},
		"its move rules out the only node with room": {
			arrange: func(s *scene) {
				s.third(-1, -1)
				s.Nodes[4].Labels[v1.LabelTopologyZone] = "c"
				s.occupy(4, "4")
				s.moveThird(berth.MoveRebuilding)
			},
			reason: refusal.ReasonMoving,
			want:   []string{"MemberMove m allows only a node other than n0002", "cpu needed"},
		},
		"it is held by its volume": {
			arrange: func(s *scene) { s.third(3, 3) },
			want:    []string{"Held:claim data0-db-2 has its volume on node n0003", "will not survive the loss of zone a"},
		},
		"two claims hold it, and a shared one reaches further": {
			arrange: func(s *scene) {
				s.third(2, 2)
				s.mount("wal", 2, v1.ReadWriteOnce)
				reach := &s.mount("backup", 2, v1.ReadWriteMany).Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0]
				reach.Values = append(reach.Values, fixture.NodeName(4))
			},
			want: []string{
				"Move:run kubectl berth move -n " + fixture.Namespace + " db-2, which checks first",
				"By hand, delete claim data0-db-2, claim wal and the pod: it is placed anew, and loses its copy",
			},
		},
		"a shared claim keeps it on its node": {
			arrange: func(s *scene) { s.third(2, 2); s.mount("backup", 2, v1.ReadWriteMany) },
			want:    []string{"Move: Diagnosis"},
		},
		"no other member is up": {
			arrange: func(s *scene) { s.third(2, 2); s.Pods[0].Status.Conditions, s.Pods[1].Status.Conditions = nil, nil },
			want:    []string{"deletes the only copy"},
		},
		"it has a volume and no group": {
			arrange: func(s *scene) { s.member(0, 0); s.subject.OwnerReferences, s.StatefulSets = nil, nil },
			want:    []string{"deletes the only copy"},
		},
		"free space is not known": {
			arrange: func(s *scene) { s.third(-1, -1); s.Drivers, s.Capacities = nil, nil },
			want:    []string{"the free space of class local is not known"},
		},
		"it could not come back": {
			arrange: func(s *scene) { s.third(2, 2); s.Nodes[2].Spec.Unschedulable = true },
			reason:  refusal.ReasonKeptFromData,
			want:    []string{"after a restart it would stay Pending"},
		},
		"nodes and volumes cannot be read": {
			arrange: func(s *scene) {
				s.third(-1, -1)
				s.subject.Status.Phase = v1.PodPending
				s.subject.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, Message: "as it was said"}}
				s.Nodes, s.Volumes, s.Missing = nil, nil, map[string]string{snapshot.Nodes: "forbidden", snapshot.Volumes: "forbidden"}
			},
			want: []string{"Size:3", "not known without nodes and persistentvolumes", "Reported:as it was said"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &scene{Snapshot: &snapshot.Snapshot{Nodes: fixture.Nodes("a", "b", "c", "a", "c")}}
			s.Classes, s.Drivers, s.Capacities = fixture.LocalDisks(s.Nodes, "100Gi")
			s.StatefulSets = append(s.StatefulSets, fixture.StatefulSet("db", 3, "3", "10Gi"))
			check := func(reason refusal.Reason, phrases ...string) {
				t.Helper()
				e, err := explain.Pod(t.Context(), s.Snapshot, configuration.Profiles, s.subject)
				if err != nil {
					t.Fatal(err)
				}
				got := fmt.Sprintf("%+v %+v", e, e.Membership)
				t.Log(got)
				if e.Reason != reason {
					t.Errorf("got the reason %q, want %q", e.Reason, reason)
				}
				for _, phrase := range phrases {
					if !strings.Contains(got, phrase) {
						t.Errorf("want %q", phrase)
					}
				}
			}
			c.arrange(s)
			check(c.reason, c.want...)
			if c.fix != nil {
				c.fix(s)
				check("", "nothing stands in its way")
			}
		})
	}
}
