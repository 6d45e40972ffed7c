package placeholder

import (
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/room"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// start is the ordered set new, of which only the first pod and its claim exist. Its members are promised a node each.
type start struct {
	*world
	set   *appsv1.StatefulSet
	first *v1.Pod
	claim *v1.PersistentVolumeClaim
	plan  []room.Promise
}

func (w *world) beginStart() *start {
	s := &start{world: w, set: fixture.StatefulSet("new", 3, "2", "1Gi")}
	first, claims := fixture.Member(s.set, 0)
	s.first = first
	s.claim = claims[0]
	s.plan = []room.Promise{w.promise("new-0", 0), w.promise("new-1", 1), w.promise("new-2", 2)}
	w.Create(s.set, s.claim, s.first)
	w.announce(s.first, room.Announcement{Promises: s.plan})
	return s
}

func (w *world) promise(member string, node int) room.Promise {
	return room.Promise{Member: member, Pod: member, Node: w.nodes[node].Name, Requests: cpus("2")}
}

func (w *world) announce(pod *v1.Pod, announcement room.Announcement) {
	announcement.At = time.Now()
	w.EditStatus(pod, func() { pod.Status.Conditions = []v1.PodCondition{announcement.Condition()} })
}

func (w *world) bind(pod *v1.Pod, node int) {
	w.Edit(pod, func() { pod.Spec.NodeName = w.nodes[node].Name })
}

func (s *start) selectNode() {
	s.Edit(s.claim, func() { s.claim.Annotations = map[string]string{volume.AnnSelectedNode: s.nodes[0].Name} })
}

func TestAPromisedSeatLastsUntilItsMemberNoLongerNeedsIt(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(s *start)
		want   []string
	}{
		"its volume is being made": {change: (*start).selectNode, want: []string{"new-0", "new-1", "new-2"}},
		"it is bound":              {change: func(s *start) { s.bind(s.first, 0) }, want: []string{"new-1", "new-2"}},
		"it was bound, and its pod has gone": {
			change: func(s *start) {
				s.bind(s.first, 0)
				s.Delete(s.first)
			},
			want: []string{"new-1", "new-2"},
		},
		"the plan is withdrawn": {change: func(s *start) { s.announce(s.first, room.Announcement{Promises: s.plan, Ended: true}) }},
		"the plan is withdrawn and made again": {
			change: func(s *start) {
				s.announce(s.first, room.Announcement{Promises: s.plan, Ended: true})
				s.announce(s.first, room.Announcement{Promises: s.plan})
			},
			want: []string{"new-0", "new-1", "new-2"},
		},
		"the set is scaled down": {
			change: func(s *start) { s.Edit(s.set, func() { s.set.Spec.Replicas = new(int32(2)) }) },
			want:   []string{"new-0", "new-1"},
		},
		"the set is deleted": {
			change: func(s *start) {
				s.Delete(s.set)
				s.Delete(s.first)
			},
		},
		"one comes for the default scheduler": {
			change: func(s *start) {
				second, _ := fixture.Member(s.set, 1)
				second.Spec.SchedulerName = v1.DefaultSchedulerName
				s.Create(second)
			},
			want: []string{"new-0", "new-2"},
		},
		"time runs out": {change: func(*start) { controllertest.Advance(seatTimeout) }},
		"time runs out while one waits for its volume": {
			change: func(s *start) {
				s.selectNode()
				controllertest.Advance(seatTimeout)
			},
			want: []string{"new-0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.startLeader()
				s := w.beginStart()
				w.wantSeats("after the announcement", "new-0", "new-1", "new-2")

				tc.change(s)

				w.wantSeats("after the change", tc.want...)
			})
		})
	}
}

func (w *world) wantNodes(when string, want ...int) {
	w.t.Helper()
	var got []int
	for _, placeholder := range w.placeholders() {
		got = append(got, slices.IndexFunc(w.nodes, func(node *v1.Node) bool { return node.Name == placeholder.Status.NominatedNodeName }))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		w.t.Fatalf("%s, there are placeholders on the nodes %v, want %v", when, got, want)
	}
}

func TestAMemberThatIsPromisedAnotherNodeGivesUpTheFirst(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		s := w.beginStart()
		controllertest.Advance(time.Second)

		w.announce(s.first, room.Announcement{Promises: []room.Promise{w.promise("new-0", 1)}})

		w.wantNodes("after the second announcement", 1, 1, 2)
	})
}

func TestTheSeatsOfDeclaredMembersLastUntilTheSchedulerNamesThem(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		member := func(name string) *v1.Pod {
			pod := fixture.Pod(name, "2")
			pod.Labels = map[string]string{berth.LabelGroup: "etcd"}
			pod.Annotations = map[string]string{berth.AnnotationMembers: "3"}
			w.Create(pod)
			return pod
		}
		first := member("etcd-a")
		w.announce(first, room.Announcement{Promises: []room.Promise{w.promise("etcd-a", 0), w.promise("#/1/0", 1), w.promise("#/1/1", 2)}})
		w.bind(first, 0)
		controllertest.Advance(time.Second)

		second := member("etcd-b")
		w.wantNodes("when the second pod has come", 1, 2)
		w.announce(second, room.Announcement{Promises: []room.Promise{w.promise("etcd-b", 2), w.promise("#/1/0", 1)}})
		w.wantNodes("when it is reserved", 1, 2)
		w.bind(second, 2)
		w.wantNodes("when it is bound", 1)
		w.bind(member("etcd-c"), 1)
		w.wantNodes("when all are bound")
	})
}

func TestANewLeaderKeepsOnlyThePromisesThatStillHold(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.beginStart()
		first := w.startLeader()
		w.wantSeats("when the announcement was made before the start", "new-0", "new-1", "new-2")
		w.bind(s.first, 0)
		first.Stop()
		w.Edit(s.set, func() { s.set.Spec.Replicas = new(int32(2)) })

		w.startLeader()

		w.wantSeats("after a restart", "new-1")
		controllertest.Advance(seatTimeout)
		w.wantSeats("when the first leader's time is up")
	})
}

func TestOnlyALeaderBeats(t *testing.T) {
	inWorld(t, func(w *world) {
		replica := w.NewReplica("")
		replica.StartAsStandby(&Heartbeat{Dependencies: replica.Dependencies, Home: controller.Home{Namespace: ownNamespace}})
		if writes := w.Writes(); len(writes) > 0 {
			w.t.Errorf("the standby wrote: %v", writes)
		}

		replica.Lead()
		controllertest.Advance(time.Minute)

		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: ownNamespace, Name: room.ControllerLease}}
		w.Read(lease)
		if age := time.Since(lease.Spec.RenewTime.Time); age >= beatLasts/2 {
			w.t.Errorf("the last beat was %s ago", age)
		}
	})
}
