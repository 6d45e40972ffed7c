package app

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/fixture/rig"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// wokenInItsCycle adds a pod, pops it and wakes it, so that a rejection does not leave it waiting for an event.
func wokenInItsCycle(t *testing.T, r *rig.Rig, name string) *framework.QueuedPodInfo {
	t.Helper()
	pod := r.Add(&v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
		Spec:       v1.PodSpec{SchedulerName: berth.SchedulerName},
	})
	r.Scheduler.SchedulingQueue.Add(r.Context(), pod)
	popped, err := r.Scheduler.SchedulingQueue.Pop(klog.Logger{})
	if err != nil {
		t.Fatal(err)
	}
	r.Scheduler.SchedulingQueue.Activate(klog.Logger{}, map[string]*v1.Pod{name: pod})
	return popped.(*framework.QueuedPodInfo)
}

func rejectionOf(pod *v1.Pod) *fwk.Status {
	diagnosis := framework.Diagnosis{NodeToStatus: framework.NewDefaultNodeToStatus(), UnschedulablePlugins: sets.New("Refuser")}
	diagnosis.NodeToStatus.Set("a-1", fwk.NewStatus(fwk.Unschedulable, "the plan was withdrawn"))
	return fwk.NewStatus(fwk.Unschedulable).WithError(&framework.FitError{Pod: pod, NumAllNodes: 1, Diagnosis: diagnosis})
}

// survivesAPop sends a pod back from its node, has the scheduler pop before that pod's cycle is marked as done, and reports
// whether the pod is still queued.
func survivesAPop(t *testing.T, wrap func(scheduler.FailureHandlerFn) scheduler.FailureHandlerFn) bool {
	t.Helper()
	r := rig.Start(t, rig.Config{})
	q := r.Scheduler.SchedulingQueue
	sentBack := wokenInItsCycle(t, r, "sent-back").DeepCopy()
	sentBack.Pod.Spec.NodeName = "a-1"

	// Pop must have something to return. This pod backs off for longest, so it comes last.
	last := wokenInItsCycle(t, r, "last")
	last.UnschedulableCount = 10
	giveBack(t, q, last, "Refuser")

	// Upstream logs a line between its two steps.
	var popped []string
	logger := funcr.New(func(_, line string) {
		if strings.Contains(line, "Pod moved to an internal scheduling queue") && strings.Contains(line, "schedulingCycle") {
			entity, _ := q.Pop(klog.Logger{}) // It fails only for an entity of an unknown type.
			popped = append(popped, entity.GetName())
		}
	}, funcr.Options{Verbosity: 3})
	handle := wrap(r.Scheduler.FailureHandler)
	handle(klog.NewContext(t.Context(), logger), r.Profile, sentBack, rejectionOf(sentBack.Pod), nil, time.Now())
	if len(popped) != 1 || popped[0] != "last" {
		t.Fatalf("upstream has changed how a pod is given back: popped %q meanwhile. See whether retrying.go is still needed", popped)
	}
	_, queued := q.GetPod("sent-back", "shop", nil)
	return queued
}

func TestUpstreamsQueueDropsAPodThatIsPoppedTooSoon(t *testing.T) {
	t.Parallel()
	unwrapped := func(handle scheduler.FailureHandlerFn) scheduler.FailureHandlerFn { return handle }
	if survivesAPop(t, unwrapped) {
		t.Error("upstream's queue no longer drops the pod. Delete retrying.go")
	}
}

func TestAPodThatIsSentBackIsNotDropped(t *testing.T) {
	t.Parallel()
	if !survivesAPop(t, retrying) {
		t.Error("the queue has dropped the pod")
	}
}

// holder is a plugin that can hold every pod before the queue.
type holder struct{ holds atomic.Bool }

func (*holder) Name() string { return "Holder" }

func (h *holder) PreEnqueue(ctx context.Context, pod *v1.Pod) *fwk.Status {
	return refuser{holds: h.holds.Load()}.PreEnqueue(ctx, pod)
}

func TestAPodThatIsSentBackCanBeHeldBeforeTheQueue(t *testing.T) {
	t.Parallel()
	plugin := &holder{}
	r := rig.Start(t, rig.Config{Extra: rig.Plugin(plugin)})
	sentBack := wokenInItsCycle(t, r, "sent-back").DeepCopy()
	sentBack.Pod.Spec.NodeName = "a-1"

	plugin.holds.Store(true)
	retrying(r.Scheduler.FailureHandler)(r.Context(), r.Profile, sentBack, rejectionOf(sentBack.Pod), nil, time.Now())
	if held := r.Scheduler.SchedulingQueue.UnschedulablePods(); len(held) != 1 {
		t.Errorf("%d pods are held, want 1", len(held))
	}
}
