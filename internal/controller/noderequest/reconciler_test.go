package noderequest

import (
	"errors"
	"slices"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/controller/autoscaler"
	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/model/demand"
)

func TestAStandInLastsUntilANodeIsChosenForItsMember(t *testing.T) {
	inWorld(t, func(w *world) {
		replica := w.startLeader()
		pod := w.pending("shop", "db", 1)[0]
		w.ask(pod, outside(pod, "a", "b"))
		w.wantStandIns("after the request", "db-0")
		w.wantAnswer(pod, demand.Asked, "Karpenter has been asked for a node outside zones a and b")
		if got := replica.Gauge("berth_node_requests", "Asked"); got != 1 || len(w.Events("NodeRequested")) != 1 {
			t.Errorf("the gauge is %v, and the events are %v", got, w.Events("NodeRequested"))
		}

		isPodWrite := func(write string) bool { return write != "patch *v1.Lease" }
		writes := count(w.Writes(), isPodWrite)
		controllertest.Advance(time.Minute)
		if got := count(w.Writes(), isPodWrite); got != writes {
			t.Errorf("it has written %d times while nothing changed", got-writes)
		}

		// No time passes: the member is about to fill the node that its stand-in fits.
		w.EditStatus(pod, func() { pod.Status.NominatedNodeName = "new" })
		w.wantStandIns("once a node is chosen")
		w.bind(pod, "new")
		w.Read(pod)
		if len(pod.Status.Conditions) > 0 || replica.Gauge("berth_node_requests", "Asked") != 0 {
			t.Errorf("the request has left traces: %+v", pod.Status)
		}
	})
}

func count(writes []string, counts func(string) bool) int {
	return len(slices.DeleteFunc(writes, func(write string) bool { return !counts(write) }))
}

func TestItGivesUpAfterThreeAttemptsWhicheverReplicaLeads(t *testing.T) {
	inWorld(t, func(w *world) {
		replica := w.startLeader()
		pod := w.pending("shop", "db", 1)[0]
		w.ask(pod, outside(pod, "a"))
		began := time.Now()
		for _, step := range []struct {
			minute time.Duration
			state  demand.State
		}{
			{minute: 14, state: demand.Asked},
			{minute: 16, state: demand.Unmet},
			{minute: 21, state: demand.Asked},
			{minute: 49, state: demand.Unmet},
			{minute: 51, state: demand.Asked},
			{minute: 66, state: demand.GaveUp},
			{minute: 90, state: demand.GaveUp},
		} {
			replica.Stop()
			replica = w.startLeader()
			controllertest.Advance(time.Until(began.Add(step.minute * time.Minute)))
			w.wantAnswer(pod, step.state, "")
			if got := len(w.standIns()); (got == 1) != (step.state == demand.Asked) {
				t.Fatalf("in minute %d there are %d stand-ins", step.minute, got)
			}
		}
		if len(w.Events("NodeRequestUnmet")) == 0 || replica.Gauge("berth_node_requests", "GaveUp") != 1 {
			t.Errorf("nothing says that it has given up")
		}
	})
}

func TestARequestThatIsWithdrawnAndMadeAgainKeepsItsClock(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		pod := w.pending("shop", "db", 1)[0]
		withdrawFor := func(d time.Duration) {
			w.EditStatus(pod, func() { removeCondition(pod, demand.ConditionWanted) })
			controllertest.Advance(d)
			w.wantStandIns("after the withdrawal")
			w.wantAnswer(pod, demand.Withdrawn, "")
			w.ask(pod, outside(pod))
		}
		w.ask(pod, outside(pod))
		controllertest.Advance(14 * time.Minute)
		withdrawFor(2 * time.Minute)
		w.wantAnswer(pod, demand.Unmet, "")
		withdrawFor(16 * time.Minute)
		w.wantAnswer(pod, demand.Asked, "")
	})
}

func TestTheLimitsQueueNewcomersAndHoldUpNoOtherNamespace(t *testing.T) {
	inWorld(t, func(w *world) {
		w.limits.PerNamespace = 2
		w.limits.InAll = 3
		w.startLeader()
		ask := func(namespace, name string) *v1.Pod {
			pod := w.pending(namespace, name, 1)[0]
			w.ask(pod, outside(pod))
			return pod
		}
		first := ask("greedy", "z")
		ask("greedy", "y")
		third := ask("greedy", "x")
		ask("modest", "m")
		last := ask("late", "l")
		w.wantStandIns("at the limits", "m-0", "y-0", "z-0")
		w.wantAnswer(last, demand.Queued, "the cluster has its limit of 3")

		controllertest.Advance(10 * time.Minute)
		w.bind(first, "new")
		controllertest.Advance(time.Second)
		w.wantStandIns("once one is placed", "m-0", "x-0", "y-0")
		controllertest.Advance(10 * time.Minute)
		w.wantAnswer(third, demand.Asked, "") // Its time in the queue has not counted.
	})
}

func TestAGroupThatCannotStartGetsStandInsForAbsentMembersWithinItsQuota(t *testing.T) {
	inWorld(t, func(w *world) {
		cpus := func(n string) v1.ResourceList { return v1.ResourceList{v1.ResourceRequestsCPU: resource.MustParse(n)} }
		quota := &v1.ResourceQuota{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "quota"},
			Status:     v1.ResourceQuotaStatus{Hard: cpus("5"), Used: cpus("2")},
		}
		w.Create(quota)
		w.startLeader()
		pod := w.pending("shop", "db", 1)[0]
		absent := func(member string) demand.Want { return demand.Want{Member: member, Pod: pod.Name, Absent: true} }
		w.request(pod, demand.Request{Start: true, Wants: []demand.Want{outside(pod), absent("db-1"), absent("db-2")}})
		w.wantStandIns("with room for one more pod", "db-0", "db-1")

		w.Edit(quota, func() { quota.Status.Hard = cpus("6") })
		controllertest.Advance(recheck)
		w.wantStandIns("with room for both", "db-0", "db-1", "db-2")
	})
}

func TestOnlyTheLatestRequestForAStartCounts(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		pods := w.pending("shop", "db", 3)
		w.request(pods[1], demand.Request{Start: true, Wants: []demand.Want{outside(pods[0]), outside(pods[2])}})
		w.request(pods[0], demand.Request{Start: true, Wants: []demand.Want{outside(pods[1]), outside(pods[2])}})
		w.request(pods[2], demand.Request{})
		w.wantStandIns("with one member that fits", "db-1", "db-2")
		w.wantAnswer(pods[0], demand.Asked, "for member db-1")
	})
}

func TestAGroupThatCannotStartHasOneClock(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		pods := w.pending("shop", "db", 2)
		leader, follower := pods[0], pods[1]
		w.request(follower, demand.Request{})
		w.Read(follower)
		if follower.Status.NominatedNodeName != "" {
			t.Error("a follower is hidden although nobody leads")
		}
		w.request(leader, demand.Request{Start: true, Wants: []demand.Want{outside(leader), outside(follower)}})
		if _, isShown := w.standIns()[follower.Name]; isShown {
			t.Error("an autoscaler can see both a member and its stand-in")
		}

		controllertest.Advance(10 * time.Minute)
		w.request(follower, demand.Request{})
		w.wantStandIns("once both are hidden", "db-0", "db-1")
		controllertest.Advance(56 * time.Minute)
		w.wantAnswer(follower, demand.GaveUp, "")

		w.EditStatus(follower, func() { follower.Status = v1.PodStatus{} }) // It is as if made again.
		w.request(follower, demand.Request{})
		w.wantStandIns("after a new pod has come", "db-0", "db-1")
		w.wantAnswer(leader, demand.Asked, "")
	})
}

func TestAMemberThatWaitsItsTurnKeepsAllItsAttempts(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		pods := w.pending("shop", "db", 2)
		for _, pod := range pods {
			w.ask(pod, demand.Want{Member: pod.Name, Pod: pod.Name, Spread: &demand.Spread{Unnamed: 1}})
		}
		w.wantAnswer(pods[1], demand.Deferred, "")
		controllertest.Advance(16 * time.Minute)
		w.wantStandIns("while the first pauses", "db-1")
		w.wantAnswer(pods[1], demand.Asked, "")
	})
}

func TestMembersThatSelectDifferentZonesDoNotWaitForEachOther(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		for _, pod := range w.pending("shop", "db", 3, func(pod *v1.Pod) { pod.Spec.NodeSelector = map[string]string{zone: pod.Name} }) {
			w.ask(pod, demand.Want{Member: pod.Name, Pod: pod.Name, Spread: &demand.Spread{Key: zone, Open: []string{pod.Name}, Cap: 1}})
		}
		w.wantStandIns("with a zone for each", "db-0", "db-1", "db-2")
	})
}

func TestOnlyZonesSetApartTheMembersThatNeedANodeToLearnFrom(t *testing.T) {
	for key, want := range map[string]int{zone: 3, "pool": 1} {
		inWorld(t, func(w *world) {
			w.startLeader()
			for _, pod := range w.pending("shop", "db", 3, func(pod *v1.Pod) { pod.Spec.NodeSelector = map[string]string{key: pod.Name} }) {
				w.ask(pod, demand.Want{Member: pod.Name, Pod: pod.Name, Spread: &demand.Spread{Unnamed: 1}})
			}
			if got := len(w.standIns()); got != want {
				t.Errorf("members that each select a %s have %d stand-ins, want %d", key, got, want)
			}
		})
	}
}

func TestAWriteThatFailsForAWhileShowsNoMember(t *testing.T) {
	inWorld(t, func(w *world) {
		w.FailWrites(func(object client.Object) error {
			if object.GetNamespace() == ownNamespace {
				return apierrors.NewServiceUnavailable("restarting")
			}
			return nil
		})
		w.startLeader()
		pod := w.pending("shop", "db", 1)[0]
		w.ask(pod, outside(pod))
		w.wantAnswer(pod, demand.Asked, "")
		controllertest.Advance(16 * time.Minute)
		w.wantAnswer(pod, demand.Unmet, "")
	})
}

func TestAStandInThatCannotBeMadeShowsItsMemberAndHoldsUpNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		w.FailWrites(func(object client.Object) error {
			if object.GetAnnotations()[memberKey] == "shop/bad-0" {
				return apierrors.NewForbidden(v1.Resource("pods"), object.GetName(), errors.New("denied by a webhook"))
			}
			return nil
		})
		w.limits.InAll = 1
		w.startLeader()
		bad, good := w.pending("shop", "bad", 1)[0], w.pending("shop", "good", 1)[0]
		w.ask(bad, outside(bad))
		w.ask(good, outside(good))
		w.wantStandIns("while one is denied", "good-0")

		w.bind(good, "new")
		w.wantAnswer(bad, demand.Failed, "No stand-in can be made")
		w.FailWrites(nil)
		controllertest.Advance(2 * recheck)
		w.wantStandIns("afterwards", "bad-0")
		w.wantAnswer(bad, demand.Asked, "")
	})
}

func TestNoAutoscalerHeedsAStandInWhileItsMemberCanBeSeen(t *testing.T) {
	inWorld(t, func(w *world) {
		pod := w.pending("shop", "db", 1)[0]
		w.ask(pod, outside(pod))
		w.EditStatus(pod, func() { pod.Status.NominatedNodeName = "" })
		w.FailWrites(func(object client.Object) error {
			if object.GetNamespace() == "shop" {
				return errors.New("unavailable")
			}
			return nil
		})
		replica := w.startLeader()
		controllertest.Advance(time.Minute)
		if got := replica.Gauge("berth_node_requests", "Failed"); got != 1 {
			t.Errorf("%v requests count as failed, want 1", got)
		}
		if len(w.allStandIns()) != 1 || len(w.standIns()) > 0 {
			t.Fatalf("want one stand-in that is not unschedulable, got %+v", w.allStandIns())
		}
	})
}

func TestNoAutoscalerHeedsAStandInWhoseNodeASiblingMayHaveTaken(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		pods := w.pending("shop", "db", 2)
		for _, pod := range pods {
			w.ask(pod, demand.Want{Member: pod.Name, Pod: pod.Name, Spread: &demand.Spread{Unnamed: 1}})
		}
		w.wantStandIns("before the first node", "db-0")
		w.EditStatus(pods[1], func() { pods[1].Status.NominatedNodeName = w.nodes[0].Name })
		if got := w.standIns(); len(got) > 0 {
			t.Fatalf("before the scheduler has spoken again, there are the stand-ins %v", got)
		}
		w.request(pods[0], demand.Request{Wants: []demand.Want{outside(pods[0], "a")}, Placed: 1})
		w.wantStandIns("afterwards", "db-0")
	})
}

func TestOnlyAMemberOfBerthsGetsAStandIn(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		others := w.pending("shop", "db", 1, func(pod *v1.Pod) { pod.Spec.SchedulerName = v1.DefaultSchedulerName })[0]
		w.ask(others, outside(others))
		stranger := w.pending("bank", "vault", 1)[0]
		borrower := w.pending("shop", "borrower", 1)[0]
		w.ask(borrower, outside(stranger))
		w.wantStandIns("for another scheduler's pod, and one of another namespace")
	})
}

func TestAMemberThatHadToAskInOrderToReturnSaysSo(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		pod := w.pending("shop", "db", 1)[0]
		w.ask(pod, demand.Want{Member: pod.Name, Pod: pod.Name, Returns: true})
		w.bind(pod, "new")
		w.wantAnswer(pod, demand.Returned, "")
	})
}

func TestAutoAsksWhicheverAutoscalerShowsItself(t *testing.T) {
	inWorld(t, func(w *world) {
		w.mode = autoscaler.Auto
		w.startLeader()
		pod := w.pending("shop", "db", 1)[0]
		w.ask(pod, outside(pod))
		w.wantStandIns("without a sign")
		w.wantAnswer(pod, demand.Failed, "finds no autoscaler")

		w.Edit(w.nodes[0], func() { w.nodes[0].Labels["karpenter.sh/nodepool"] = "general" })
		controllertest.Advance(recheck)
		w.wantAnswer(pod, demand.Asked, "Karpenter has")
	})
}

func TestNoneOnlyDeletesWhatIsLeft(t *testing.T) {
	inWorld(t, func(w *world) {
		replica := w.startLeader()
		pod := w.pending("shop", "db", 1)[0]
		w.ask(pod, outside(pod))
		replica.Stop()
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: ownNamespace, Name: demand.Lease}}
		w.Read(lease)
		if got := lease.Annotations[demand.LeaseAutoscaler]; got != "Karpenter" {
			t.Errorf("the lease names the autoscaler %q", got)
		}

		before := len(w.Writes())
		w.mode = autoscaler.None
		w.startLeader()
		controllertest.Advance(time.Minute)
		if got := w.Writes()[before:]; !slices.Equal(got, []string{"delete *v1.Pod"}) {
			t.Errorf("it has made the writes %v", got)
		}
	})
}
