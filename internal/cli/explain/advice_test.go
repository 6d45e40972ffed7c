package explain_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/cli/explain"
	"berth.dev/berth/internal/fixture"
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
