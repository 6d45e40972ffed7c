package promises

import (
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestTheLastPlannedMemberReleasesAll(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.arrive(0, 1, 2)
	r.plan()
	if got := r.permit(0).WaitFor; !slices.Equal(got, []string{name(1), name(2)}) {
		t.Errorf("the first waits for %v", got)
	}
	r.permit(1)
	if r.View(r.key).Started != 0 {
		t.Error("the group has started while its members wait")
	}

	if got := r.permit(2); got.Refusal != nil || len(got.WaitFor) > 0 {
		t.Errorf("the last got %+v", got)
	}
	if !r.held[r.pod(0).UID].allowed || !r.held[r.pod(1).UID].allowed {
		t.Error("a member still waits")
	}
	r.wantCounts(Counts{Reserved: 3})
	if !r.View(r.key).Started.Has(0) {
		t.Error("the group has not started")
	}
}

func TestNobodyWaitsForAPodThatCannotComeNow(t *testing.T) {
	t.Parallel()
	for sibling, arrange := range map[string]func(*rig){
		"does not exist": func(*rig) {},
		"has a scheduling gate": func(r *rig) {
			r.arrive(1)
			r.pod(1).Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "later"}}
		},
		"is another scheduler's": func(r *rig) {
			r.arrive(1)
			r.pod(1).Spec.SchedulerName = v1.DefaultSchedulerName
		},
		"lacks its claim": func(r *rig) {
			r.arrive(1)
			r.must(r.objects.Claims.Delete(r.claim(1)))
		},
	} {
		t.Run(sibling, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.arrive(0)
			arrange(r)
			r.plan()
			if got := r.permit(0); got.Refusal != nil || len(got.WaitFor) > 0 {
				t.Errorf("the first got %+v", got)
			}
			r.wantCounts(Counts{Reserved: 1, PlannedSeats: 2})
		})
	}
}

func TestAPlanThatIsGivenUpLeavesNothing(t *testing.T) {
	t.Parallel()
	for event, c := range map[string]struct {
		happen      func(*rig)
		wantMessage string
		wantLeftOut []string
	}{
		"the awaited pod is deleted": {
			happen:      func(r *rig) { r.deletePod(2) },
			wantMessage: "pod db-2 was deleted",
		},
		"the awaited pod is gated": {
			happen: func(r *rig) {
				r.pod(2).Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "later"}}
				r.changed()
			},
			wantMessage: "can no longer come",
		},
		"the awaited pod is refused by another plugin": {
			happen:      func(r *rig) { r.Refused(r.pod(2)) },
			wantMessage: "pod db-2 could not take its place",
			wantLeftOut: []string{name(2)},
		},
		"the awaited pod fails after Reserve": {
			happen: func(r *rig) {
				r.reserve(2)
				r.Unreserve(r.pod(2))
			},
			wantMessage: "can no longer come",
			wantLeftOut: []string{name(2)},
		},
		"the awaited pod no longer fits": {
			happen:      func(r *rig) { r.Withdraw(r.subject(2)) },
			wantMessage: "pod db-2 no longer fits",
		},
		"another scheduler fills a node": {
			happen: func(r *rig) {
				r.fill(1)
				if r.permit(2).Refusal == nil {
					r.t.Error("the last member may go on")
				}
				r.Unreserve(r.pod(2))
			},
			wantMessage: "node n0001 no longer has the cpu",
		},
		"the time is up": {
			happen:      func(r *rig) { r.pass(permitTimeout) },
			wantMessage: "timeout after waiting 1m0s",
			wantLeftOut: []string{name(2)},
		},
	} {
		t.Run(event, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.twoWait()
			c.happen(r)

			if got := r.held[r.pod(0).UID].rejected; !strings.Contains(got, c.wantMessage) {
				t.Errorf("the first member is told %q, want %q", got, c.wantMessage)
			}
			if r.held[r.pod(1).UID].rejected == "" || r.Recheck(r.pod(1)) == nil {
				t.Error("the second member may go on")
			}
			if !r.View(r.key).Withdrawing {
				t.Error("the group could be planned again before its members have let go")
			}

			r.Unreserve(r.pod(0))
			r.Unreserve(r.pod(1))
			r.wantCounts(Counts{})
			r.wantInFlight(0)
			view := r.View(r.key)
			if view.Withdrawing || !view.LeftOut.Equal(sets.New(c.wantLeftOut...)) {
				t.Errorf("withdrawing is %t and left out are %v, want only %v", view.Withdrawing, sets.List(view.LeftOut), c.wantLeftOut)
			}
			r.pass(leftOutTime)
			if leftOut := r.View(r.key).LeftOut; leftOut.Len() > 0 || r.timed.Len() > 0 {
				t.Errorf("%v are left out for good, or a timer still runs", sets.List(leftOut))
			}
		})
	}
}

func TestAWaitLastsUntilItsTimeout(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.twoWait()
	r.pass(permitTimeout - time.Millisecond)
	r.wantCounts(Counts{Reserved: 2, Waiting: 2, PlannedSeats: 1})
}

func TestTheLongestWaitEndsBeforeTheFrameworksTimer(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.arrive(0, 1, 2)
	r.plan()
	r.reserve(0)
	r.Permit(r.pod(0), true, FrameworkTimeout)

	// The planned seats would end the wait sooner, so they are kept young.
	r.pass(seatTimeout - time.Second)
	r.plan()
	r.wantCounts(Counts{Reserved: 1, Waiting: 1, PlannedSeats: 2})
	r.pass(FrameworkTimeout - seatTimeout)
	if r.Recheck(r.pod(0)) == nil {
		t.Error("it still waits a second before the framework would reject it")
	}
}

func TestARejectionThatMissesItsPodIsRepeated(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.twoWait()
	uid := r.pod(1).UID
	delete(r.held, uid) // Permit has returned, and the framework has yet to note the pod.
	r.Withdraw(r.subject(2))

	r.held[uid] = &heldPod{}
	r.Tick()
	if r.held[uid].rejected == "" {
		t.Error("the pod waits on")
	}
}
