package noderequest

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/group"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// moving is a move of the first of three members, each on a node of its own. The test plays the mover and the scheduler.
type moving struct {
	*world
	leader *controllertest.Replica
	pods   []*v1.Pod
	move   *berth.MemberMove
}

func whileMoving(t *testing.T, test func(m *moving)) {
	t.Helper()
	inWorld(t, func(w *world) {
		w.moves = true
		m := &moving{world: w, leader: w.startLeader(), pods: w.pending("shop", "db", 3)}
		for i, pod := range m.pods {
			w.bind(pod, w.nodes[i].Name)
		}
		m.move = &berth.MemberMove{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "move"}, Spec: berth.MemberMoveSpec{Pod: "db-0"}}
		w.Create(m.move)
		w.EditStatus(m.move, func() {
			m.move.Status = berth.MemberMoveStatus{
				Phase: berth.MoveWaiting, Source: group.KindLabel, Group: "db", Member: "db-0", From: w.nodes[0].Name, Method: berth.MethodEvict,
			}
		})
		m.say(berth.ConditionCleared, metav1.ConditionTrue, "")
		test(m)
	})
}

func (m *moving) say(kind string, status metav1.ConditionStatus, message string) {
	m.EditStatus(m.move, func() {
		meta.SetStatusCondition(&m.move.Status.Conditions, metav1.Condition{Type: kind, Status: status, Message: message})
	})
}

// inZoneA is the want of another node in the member's own zone, which has room for one.
func (m *moving) inZoneA() demand.Want {
	want := outside(m.pods[0], "b", "c")
	want.Spread = &demand.Spread{Key: zone, Open: []string{"a"}, Cap: 1}
	return want
}

// lacks writes a request as the scheduler does.
func (m *moving) lacks(wants ...demand.Want) {
	m.say(berth.ConditionRoomHeld, metav1.ConditionFalse, "")
	m.say(string(demand.ConditionWanted), metav1.ConditionTrue, demand.Request{Wants: wants, Placed: 3}.Condition().Message)
	controllertest.Advance(2 * time.Second)
}

func (m *moving) restart() {
	m.leader.Stop()
	m.leader = m.startLeader()
}

func (m *moving) wantMoveAnswer(state demand.State, phrase string) {
	m.t.Helper()
	m.Read(m.move)
	if answer := demand.AnswerOnMove(m.move); answer.State != state || !strings.Contains(answer.Message, phrase) {
		m.t.Fatalf("the answer to the move is %+v, want %q with %q", answer, state, phrase)
	}
}

func TestAMoveHasAStandInUntilItHasRoom(t *testing.T) {
	whileMoving(t, func(m *moving) {
		// The member's node is young and tainted, as one that the stand-in should otherwise fit.
		m.Edit(m.nodes[0], func() {
			m.nodes[0].Spec.Taints = []v1.Taint{{Key: "node.cilium.io/agent-not-ready", Effect: v1.TaintEffectNoSchedule}}
		})
		m.lacks(m.inZoneA())

		m.wantStandIns("after the request", "db-0")
		m.wantMoveAnswer(demand.Asked, "Karpenter has been asked for a node outside zones b and c")
		standIn := m.standIns()["db-0"]
		_, avoided := hostsRuledOut(standIn)
		if cpu := standIn.Spec.Containers[0].Resources.Requests.Cpu(); cpu.String() != "2" || !slices.Equal(avoided, []string{m.nodes[0].Name}) {
			t.Errorf("it asks for %s CPUs and avoids %v, want 2 and the member's node", cpu, avoided)
		}
		events := m.Events(eventRequested)
		if len(events) != 1 || events[0].Regarding.Kind != "MemberMove" || events[0].Regarding.UID != m.move.UID {
			t.Errorf("the events are %+v, want one about the move", events)
		}
		if m.Read(m.pods[0]); len(m.pods[0].Status.Conditions) > 0 || m.pods[0].Status.NominatedNodeName != "" {
			t.Errorf("the member's pod has been written on: %+v", m.pods[0].Status)
		}

		isWork := func(write string) bool { return write != "patch *v1.Lease" }
		writes := count(m.Writes(), isWork)
		controllertest.Advance(time.Minute)
		if got := count(m.Writes(), isWork); got != writes {
			t.Errorf("it has written %d times while nothing changed", got-writes)
		}

		// No time passes: a placeholder is about to fill the node that the stand-in fits.
		m.say(berth.ConditionRoomHeld, metav1.ConditionTrue, "")
		m.wantStandIns("once room is held")
		m.wantMoveAnswer(demand.Withdrawn, "")
		m.EditStatus(m.move, func() { m.move.Status.Phase = berth.MoveSucceeded })
		controllertest.Advance(time.Second)
		m.wantMoveAnswer("", "")
		if meta.FindStatusCondition(m.move.Status.Conditions, demand.ConditionFirstRequested) != nil {
			t.Errorf("the request has left traces: %+v", m.move.Status.Conditions)
		}
	})
}

func TestAMoveHasThreeAttemptsThroughRestartsAndRoomThatIsLostAgain(t *testing.T) {
	const tick = 8 * time.Second
	whileMoving(t, func(m *moving) {
		m.limits.Timeout = 15 * tick
		m.restart()
		m.lacks(m.inZoneA())
		began := time.Now()
		for _, step := range []struct {
			ticks time.Duration
			state demand.State
		}{
			{ticks: 14, state: demand.Asked},
			{ticks: 16, state: demand.Unmet},
			{ticks: 21, state: demand.Asked},
			{ticks: 49, state: demand.Unmet},
			{ticks: 51, state: demand.Asked},
			{ticks: 66, state: demand.GaveUp},
		} {
			m.restart()
			m.say(berth.ConditionRoomHeld, metav1.ConditionTrue, "")
			m.lacks(m.inZoneA())
			controllertest.Advance(time.Until(began.Add(step.ticks * tick)))
			m.wantMoveAnswer(step.state, "")
			if got := len(m.standIns()); (got == 1) != (step.state == demand.Asked) {
				t.Fatalf("after %d ticks there are %d stand-ins", step.ticks, got)
			}
		}
		m.wantMoveAnswer(demand.GaveUp, "create the MemberMove anew")
		if m.leader.Gauge("berth_node_requests", "GaveUp") != 1 {
			t.Error("no metric says that it has given up")
		}
	})
}

func TestWhichMovesHaveAStandIn(t *testing.T) {
	usedUp := func(m *moving, used string) {
		hard := v1.ResourceList{v1.ResourceRequestsCPU: resource.MustParse("6")}
		m.Create(&v1.ResourceQuota{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "limit"},
			Status:     v1.ResourceQuotaStatus{Hard: hard, Used: v1.ResourceList{v1.ResourceRequestsCPU: resource.MustParse(used)}},
		})
	}
	lose := func(m *moving) {
		m.Delete(m.pods[0])
		want := m.inZoneA()
		want.Pod = "db-1"
		m.lacks(want)
	}
	for name, c := range map[string]struct {
		change   func(m *moving)
		want     demand.State
		standIns []string
	}{
		"it is no longer cleared":       {change: func(m *moving) { m.say(berth.ConditionCleared, metav1.ConditionFalse, "") }},
		"it is being undone":            {change: func(m *moving) { m.EditStatus(m.move, func() { m.move.Status.Phase = berth.MoveUndoing }) }},
		"its request is for two":        {want: demand.Withdrawn, change: func(m *moving) { m.lacks(m.inZoneA(), outside(m.pods[1])) }},
		"the pod that it names is gone": {want: demand.Asked, change: func(m *moving) { m.Delete(m.pods[0]) }},
		"the quota is used up, by the member too": {
			want: demand.Asked, standIns: []string{"db-0"}, change: func(m *moving) { usedUp(m, "6") },
		},
		"the member has no pod, and the quota has its share": {want: demand.Asked, standIns: []string{"db-0"}, change: func(m *moving) {
			usedUp(m, "4")
			lose(m)
		}},
		"it has no pod, and its share is spent": {want: demand.Queued, change: func(m *moving) {
			usedUp(m, "5")
			lose(m)
		}},
		"its successor's pod asks for itself": {want: demand.Withdrawn, standIns: []string{"db-0"}, change: func(m *moving) {
			m.EditStatus(m.move, func() { m.move.Status.Phase = berth.MoveRebuilding })
			m.bind(m.pods[0], "")
			m.request(m.pods[0], demand.Request{Wants: []demand.Want{m.inZoneA()}, Placed: 2})
			m.wantAnswer(m.pods[0], demand.Asked, "")
		}},
		"the member's pod asks before the move has begun": {want: demand.Asked, standIns: []string{"db-0"}, change: func(m *moving) {
			m.bind(m.pods[0], "")
			m.request(m.pods[0], demand.Request{Wants: []demand.Want{outside(m.pods[0], "a")}, Placed: 2})
			m.wantAnswer(m.pods[0], demand.Deferred, "")
			m.wantMoveAnswer(demand.Asked, "outside zones b and c")
		}},
		"moves are turned off": {want: demand.Asked, change: func(m *moving) {
			m.moves = false
			m.FailReads("membermoves", errors.New("forbidden"))
			m.restart()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			whileMoving(t, func(m *moving) {
				m.lacks(m.inZoneA())
				c.change(m)
				controllertest.Advance(2 * recheck)
				m.wantStandIns("after the change", c.standIns...)
				m.wantMoveAnswer(c.want, "")
			})
		})
	}
}

func TestMovesAndPodsShareTheLimits(t *testing.T) {
	whileMoving(t, func(m *moving) {
		m.limits.PerNamespace = 1
		m.limits.Timeout = 3 * time.Minute
		m.restart()
		early := m.pending("shop", "early", 1)[0]
		late := m.pending("shop", "late", 1)[0]
		m.ask(early, outside(early))
		m.lacks(m.inZoneA())
		m.wantMoveAnswer(demand.Queued, "its namespace has its limit")

		controllertest.Advance(2 * time.Minute)
		m.Delete(early)
		controllertest.Advance(2 * time.Minute)
		m.wantMoveAnswer(demand.Asked, "") // Its clock began with its turn.
		m.ask(late, outside(late))
		m.wantAnswer(late, demand.Queued, "")
		m.wantStandIns("in the move's turn", "db-0")

		m.Delete(m.move)
		controllertest.Advance(2 * time.Second)
		m.wantStandIns("once the move is deleted", "late-0")
	})
}

func TestNoNodeIsBoughtForAMoveWhoseClockCannotBeStarted(t *testing.T) {
	whileMoving(t, func(m *moving) {
		m.FailWrites(func(object client.Object) error {
			if _, isMove := object.(*berth.MemberMove); isMove {
				return errors.New("forbidden")
			}
			return nil
		})
		m.lacks(m.inZoneA())
		controllertest.Advance(time.Minute)
		if shown := m.standIns(); len(shown) > 0 || m.leader.Gauge("berth_node_requests", "Failed") != 1 {
			t.Errorf("%d stand-ins are shown, or no metric tells of the failure", len(shown))
		}

		m.FailWrites(nil)
		controllertest.Advance(2 * recheck)
		m.wantStandIns("once it can be written on", "db-0")
	})
}
