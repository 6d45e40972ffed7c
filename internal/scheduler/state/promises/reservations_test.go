package promises

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/state/ledger"
)

func TestABoundMemberIsNeverMissingFromItsNode(t *testing.T) {
	t.Parallel()
	postBind := func(r *rig) { r.Bound(r.pod(0)) }
	informer := func(r *rig) { r.seeBound(0) }
	for order, steps := range map[string][2]func(*rig){
		"PostBind first":     {postBind, informer},
		"the informer first": {informer, postBind},
	} {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.arrive(0)
			r.reserve(0)
			for i, step := range steps {
				r.wantCounts(Counts{Reserved: 1})
				step(r)
				if got := r.View(r.key).Members[0].Node; got != fixture.NodeName(0) {
					t.Fatalf("after step %d the member is on %q", i, got)
				}
			}
			r.wantCounts(Counts{})
		})
	}
}

func TestAFailedBindingKeepsOnlyWhatHasReachedTheDriver(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.arrive(0, 1)
	r.reserve(0)
	r.reserve(1)
	r.wantInFlight(2)

	// No handler has seen the annotation when the reservations end.
	r.selectNode(0)
	r.Unreserve(r.pod(0))
	r.Unreserve(r.pod(1))
	r.wantInFlight(1)
	r.wantSeat(0, seatPending)
	r.wantSeat(1, "")
}

func TestReserveRefusesANodeThatHasChanged(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.arrive(0, 1)
	r.reserve(0)
	request := &ledger.Request{Claims: []*v1.PersistentVolumeClaim{r.claim(1)}}

	taken, _ := r.Reserve(r.subject(1), request, fixture.NodeName(0)).(refusal.NodeChanged)
	if taken.Disk == nil || taken.Disk.InFlight != memberDisk {
		t.Errorf("on a sibling's disk it got %+v", taken)
	}
	if gone := r.Reserve(r.subject(1), request, "gone"); gone != (refusal.NodeChanged{Node: "gone"}) {
		t.Errorf("on a node that is gone it got %+v", gone)
	}
	r.wantCounts(Counts{Reserved: 1})
}

func TestOfTwoReservationsThatNoLongerBothFitTheLaterGivesWay(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var pods []*v1.Pod
	for _, podName := range []string{"earlier", "later"} {
		pod := fixture.Pod(podName, "2")
		pod.UID = "uid-" + types.UID(podName)
		pods = append(pods, pod)
		if why := r.Reserve(Subject{Pod: pod, Key: r.objects.KeyOf(pod)}, &ledger.Request{}, fixture.NodeName(0)); why != nil {
			t.Fatal(why)
		}
	}
	if why := r.Recheck(pods[1]); why != nil {
		t.Fatalf("while both fit, the later is refused: %+v", why)
	}

	r.fill(0)
	if why := r.Recheck(pods[0]); why != nil {
		t.Errorf("the earlier is refused: %+v", why)
	}
	if why := r.Recheck(pods[1]); why != (refusal.NodeChanged{Node: fixture.NodeName(0), Resource: v1.ResourceCPU}) {
		t.Errorf("the later got %+v", why)
	}
}

func TestViewChangesNothingAndRefreshCatchesUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.arrive(0)
	r.selectNode(0)

	if !r.View(r.key).Started.Has(0) {
		t.Error("a group with data has not started")
	}
	r.wantSeat(0, "")
	r.Refresh(r.key, r.pod(0))
	r.wantSeat(0, seatPending)
}
