package placement_test

import (
	"context"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// holder is a plugin that holds every pod back: at PreEnqueue while it is closed, and at Permit for its timeout.
type holder struct {
	closed  bool
	timeout time.Duration
}

func (*holder) Name() string { return "Holder" }

func (h *holder) PreEnqueue(context.Context, *v1.Pod) *fwk.Status {
	if h.closed {
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable)
	}
	return nil
}

// EventsToRegister has no event, as none of BerthPlacement's tells that its gate has opened.
func (*holder) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) { return nil, nil }

func (h *holder) Permit(context.Context, fwk.CycleState, *v1.Pod, string) (*fwk.Status, time.Duration) {
	return fwk.NewStatus(fwk.Wait), h.timeout
}

func TestUpstreamCapsAWaitAtPermitAtTheFrameworkTimeout(t *testing.T) {
	t.Parallel()
	plugin := &holder{timeout: 2 * promises.FrameworkTimeout}
	r := rig.New(t, rig.Config{Extra: rig.Plugin(plugin)})
	waits, status := r.Profile.RunPermitPlugins(r.Context(), framework.NewCycleState(), fixture.Pod("db-0", "1"), "node")
	if !status.IsWait() {
		t.Fatalf("Permit gave %v, want a wait", status)
	}
	if got := waits[plugin.Name()]; got != promises.FrameworkTimeout {
		t.Errorf("upstream lets a pod wait at Permit for %v, and FrameworkTimeout in state/promises/permit.go is %v. "+
			"Permit in binding.go asks for that long, and Berth must end each wait before upstream's timer does",
			got, promises.FrameworkTimeout)
	}
}

func TestUpstreamAsksPreEnqueueAgainForAnActivatedPod(t *testing.T) {
	t.Parallel()
	plugin := &holder{closed: true}
	r := rig.Start(t, rig.Config{Extra: rig.Plugin(plugin)})
	queue := r.Scheduler.SchedulingQueue
	pod := r.Add(fixture.Pod("db-0", "1"))
	queue.Add(r.Context(), pod)

	r.State.Activate(pod)
	if len(queue.PodsInActiveQ()) > 0 {
		t.Fatal("upstream's Activate takes a pod past PreEnqueue, " +
			"so any wake-up would have a member placed before PreEnqueue in queueing.go has seen its policies")
	}
	plugin.closed = false
	r.State.Activate(pod)
	if len(queue.PodsInActiveQ()) != 1 {
		t.Error("upstream's Activate leaves a pod that PreEnqueue has held out of the active queue. " +
			"PreEnqueue in queueing.go has no other way to release a member: see state/gate")
	}
}

func TestUpstreamHoldsAPodOnlyAfterPermitAndKeepsTheFirstRejection(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Config{Extra: rig.Plugin(&holder{timeout: time.Hour})})
	pod := fixture.Pod("db-0", "1")
	waits, _ := r.Profile.RunPermitPlugins(r.Context(), framework.NewCycleState(), pod, "node")
	if r.Profile.GetWaitingPod(pod.UID) != nil {
		t.Error("upstream holds a pod as soon as Permit has run, so timeWaits in state/promises/permit.go need not repeat rejections")
	}

	r.Profile.AddWaitingPod(pod, waits)
	waiting := r.Profile.GetWaitingPod(pod.UID)
	waiting.Reject("Holder", "first")
	waiting.Reject("Holder", "repeated")
	if status := r.Profile.WaitOnPermit(r.Context(), pod); status.Message() != "first" {
		t.Errorf("a pod that is rejected twice gets %v, so timeWaits in state/promises/permit.go may not repeat a rejection", status)
	}
}
