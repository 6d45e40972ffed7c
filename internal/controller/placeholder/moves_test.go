package placeholder

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/room"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// moving is a move of db-0 from node 0, which has been promised node 1. The test plays the mover and the scheduler.
type moving struct {
	*world
	leader *controllertest.Replica
	move   *berth.MemberMove
	claim  *v1.PersistentVolumeClaim
	// next is the member's latest pod.
	next *v1.Pod
}

func whileMoving(t *testing.T, test func(m *moving)) {
	t.Helper()
	inWorld(t, func(w *world) {
		w.moves = true
		_, claims := fixture.Member(w.set, 0)
		m := &moving{world: w, leader: w.startLeader(), claim: claims[0]}
		w.Read(m.claim)
		m.move = &berth.MemberMove{
			ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "move"},
			Spec:       berth.MemberMoveSpec{Pod: "db-0"},
		}
		w.Create(m.move)
		w.EditStatus(m.move, func() {
			m.move.Status = berth.MemberMoveStatus{
				Phase: berth.MoveWaiting, Source: group.KindStatefulSet, Group: "db", Member: "db-0",
				Claims: move.Identify(claims), From: w.nodes[0].Name, Method: berth.MethodRebuild,
			}
		})
		m.say(berth.ConditionCleared, metav1.ConditionTrue, "")
		m.hold(1)
		test(m)
	})
}

func (m *moving) say(kind string, status metav1.ConditionStatus, message string) {
	m.EditStatus(m.move, func() {
		meta.SetStatusCondition(&m.move.Status.Conditions, metav1.Condition{Type: kind, Status: status, Message: message})
	})
}

func (m *moving) hold(node int) {
	announced := room.Announcement{Promises: []room.Promise{m.promise("db-0", node)}}.Condition()
	m.say(string(announced.Type), metav1.ConditionTrue, announced.Message)
}

func (m *moving) enter(phase berth.MovePhase) {
	m.EditStatus(m.move, func() { m.move.Status.Phase = phase })
}

func (m *moving) evict() {
	m.enter(berth.MoveReleasing)
	m.Edit(m.claim, func() { m.claim.Annotations = map[string]string{move.AnnotationMark: m.move.Name} })
	m.Delete(m.pods[0])
}

func (m *moving) newPod() {
	m.next = m.nextPod()
	m.Create(m.next)
}

// rebuild goes on until the successor has a pod and a claim, and no node.
func (m *moving) rebuild() {
	m.evict()
	controllertest.Advance(time.Second) // Seats are told apart by their age.
	m.Delete(m.claim)
	m.enter(berth.MoveRebuilding)
	_, claims := fixture.Member(m.set, 0)
	m.Create(claims[0])
	m.newPod()
}

func (m *moving) restart() {
	m.leader.Stop()
	m.leader = m.startLeader()
}

// wantRoom lists the placeholders, each as the number of its node and "move", "promise" or "away".
func (m *moving) wantRoom(when string, want ...string) {
	m.t.Helper()
	var got []string
	for _, placeholder := range m.placeholders() {
		s := seatOf(&placeholder)
		kind := "away"
		switch {
		case s.Move != "":
			kind = "move"
		case s.Promised:
			kind = "promise"
		}
		node := slices.IndexFunc(m.nodes, func(node *v1.Node) bool { return node.Name == placeholder.Status.NominatedNodeName })
		got = append(got, fmt.Sprint(node, " ", kind))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		m.t.Fatalf("%s, the placeholders are %q, want %q", when, got, want)
	}
}

func TestAMovesRoomIsKeptFromItsPromiseUntilItsSuccessorIsBound(t *testing.T) {
	whileMoving(t, func(m *moving) {
		m.wantRoom("while the member still runs", "1 move")
		first := m.placeholders()[0]
		if cpu := first.Spec.Containers[0].Resources.Requests.Cpu(); cpu.String() != "2" {
			t.Errorf("it keeps %s CPUs, want 2", cpu)
		}

		m.evict()
		m.newPod()
		m.wantRoom("while the move may still fall back", "0 away", "1 move")
		writes := len(m.Writes())
		controllertest.Advance(seatTimeout + time.Second)
		m.restart()
		m.wantRoom("while its next pod is held back for long", "0 away", "1 move")
		if got := m.Writes()[writes:]; len(got) > 0 {
			t.Errorf("it has made the writes %v while nothing changed", got)
		}

		m.Delete(m.claim)
		m.enter(berth.MoveRebuilding)
		controllertest.Advance(seatTimeout + time.Second)
		m.wantRoom("once its claim is deleted", "1 move")
		if m.placeholders()[0].UID != first.UID {
			t.Error("the placeholder has been made again")
		}

		m.bind(m.next, 1)
		m.wantRoom("once the successor is bound, before the scheduler says so")
		if events := m.Events(eventSeatExpired); len(events) > 0 {
			t.Errorf("the tenant is warned: %+v", events)
		}
	})
}

func TestAMovesPlaceholderFollowsTheMove(t *testing.T) {
	const promised = string(room.ConditionPromised)
	announces := func(m *moving, promise room.Promise, ended bool) {
		m.announce(m.next, room.Announcement{Promises: []room.Promise{promise}, Ended: ended})
	}
	larger := func(m *moving) room.Promise {
		promise := m.promise("db-0", 1)
		promise.Requests = cpus("3")
		return promise
	}
	onlyEvicted := func(m *moving) {
		m.EditStatus(m.move, func() { m.move.Status.Method = berth.MethodEvict })
		pv := fixture.Bind(m.claim, "")
		m.Edit(pv, func() { pv.Spec.NodeAffinity = nil })
	}
	for name, c := range map[string]struct {
		change func(m *moving)
		want   []string
	}{
		"another node is chosen":     {change: func(m *moving) { m.hold(2) }, want: []string{"2 move"}},
		"the promise is withdrawn":   {change: func(m *moving) { m.say(promised, metav1.ConditionFalse, "") }},
		"the promise is damaged":     {change: func(m *moving) { m.say(promised, metav1.ConditionTrue, "[{") }},
		"it is no longer cleared":    {change: func(m *moving) { m.say(berth.ConditionCleared, metav1.ConditionFalse, "") }},
		"it is refused":              {change: func(m *moving) { m.enter(berth.MoveRefused) }},
		"it is deleted":              {change: func(m *moving) { m.Delete(m.move) }},
		"the placeholder is deleted": {change: func(m *moving) { m.Delete(&m.placeholders()[0]) }, want: []string{"1 move"}},
		"it is deleted while no controller runs": {change: func(m *moving) {
			m.leader.Stop()
			m.Delete(m.move)
			m.startLeader()
		}},
		"it is promised its room while none runs": {want: []string{"2 move"}, change: func(m *moving) {
			m.say(promised, metav1.ConditionFalse, "")
			m.leader.Stop()
			m.hold(2)
			m.startLeader()
		}},
		"the member is evicted while none runs": {want: []string{"0 away", "1 move"}, change: func(m *moving) {
			m.leader.Stop()
			m.evict()
			m.startLeader()
		}},
		"moves are turned off": {change: func(m *moving) {
			m.moves = false
			m.FailReads("membermoves", errors.New("forbidden"))
			m.restart()
		}},
		"it falls back": {want: []string{"0 away"}, change: func(m *moving) {
			m.evict()
			m.say(berth.ConditionCleared, metav1.ConditionFalse, "")
			m.enter(berth.MoveWaiting)
		}},
		"it falls back, and the member returns": {change: func(m *moving) {
			m.evict()
			m.newPod()
			m.say(berth.ConditionCleared, metav1.ConditionFalse, "")
			m.enter(berth.MoveWaiting)
			m.bind(m.next, 0)
		}},
		"it stalls": {want: []string{"1 move"}, change: func(m *moving) {
			m.rebuild()
			m.enter(berth.MoveStalled)
		}},
		"it is being undone": {change: func(m *moving) {
			m.rebuild()
			m.enter(berth.MoveUndoing)
		}},
		"the successor is for another scheduler": {change: func(m *moving) {
			m.rebuild()
			m.Edit(m.next, func() { m.next.Spec.SchedulerName = v1.DefaultSchedulerName })
		}},
		"the successor announces a promise of its own": {want: []string{"1 promise"}, change: func(m *moving) {
			m.rebuild()
			announces(m, larger(m), false)
		}},
		"that one expires": {want: []string{"1 move"}, change: func(m *moving) {
			m.rebuild()
			announces(m, larger(m), false)
			controllertest.Advance(seatTimeout)
		}},
		"it announces the same, and withdraws it": {want: []string{"1 move"}, change: func(m *moving) {
			m.rebuild()
			announces(m, m.promise("db-0", 1), false)
			announces(m, m.promise("db-0", 1), true)
		}},
		"it announces the same, and the move is deleted": {want: []string{"1 promise"}, change: func(m *moving) {
			m.rebuild()
			announces(m, m.promise("db-0", 1), false)
			m.Delete(m.move)
		}},
		"a member that is only evicted still runs": {change: onlyEvicted, want: []string{"1 move"}},
		"such a member is bound anew": {change: func(m *moving) {
			onlyEvicted(m)
			m.evict()
			m.newPod()
			m.wantRoom("while it is pending", "1 move")
			m.bind(m.next, 1)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			whileMoving(t, func(m *moving) {
				c.change(m)
				m.wantRoom("after the change", c.want...)
			})
		})
	}
}

func TestAMemberThatMovesIsChargedToItsQuotaOnce(t *testing.T) {
	// The quota is just enough for the three members.
	whileMoving(t, func(m *moving) {
		check := func(when string, want ...string) {
			t.Helper()
			controllertest.Advance(2 * groups.NamespaceDelay)
			m.wantRoom(when, want...)
		}
		m.limit(v1.ResourceRequestsCPU, "6")
		check("while the member runs", "1 move")
		m.evict()
		check("while it has two seats and no pod", "0 away", "1 move")
		m.Delete(m.claim)
		m.enter(berth.MoveRebuilding)
		check("while it has one", "1 move")
		m.newPod()
		check("while its successor is pending", "1 move")

		m.Delete(m.next)
		other := fixture.Pod("other", "1")
		m.Create(other)
		check("once another pod has spent its share")
		m.Delete(other)
		controllertest.Advance(seatTimeout + quotaRecheck)
		check("a while after that has gone", "1 move")
	})
}
