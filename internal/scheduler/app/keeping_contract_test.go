package app

import (
	"strings"
	"testing"

	"github.com/go-logr/logr/funcr"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// popWhileGivingBack gives back a pod that was woken during its cycle, and pops it before that cycle is marked as done. Upstream
// logs a line at that moment.
func popWhileGivingBack(t *testing.T, q queue.SchedulingQueue) {
	t.Helper()
	popped, err := q.Pop(klog.Background())
	if err != nil {
		t.Fatal(err)
	}
	info := popped.(*framework.QueuedPodInfo)
	info.UnschedulablePlugins = sets.New(refuser{}.Name())
	q.Activate(klog.Background(), map[string]*v1.Pod{info.Pod.Name: info.Pod})
	q.Close() // Pop then returns when the queue is empty, and does not wait.

	interrupted := false
	logger := funcr.New(func(_, line string) {
		if strings.Contains(line, "Pod moved to an internal scheduling queue") && strings.Contains(line, "schedulingCycle") {
			interrupted = true
			_, err = q.Pop(klog.Logger{})
		}
	}, funcr.Options{Verbosity: 3})
	if err := q.AddUnschedulablePodIfNotPresent(logger, info, q.SchedulingCycle()); err != nil {
		t.Fatal(err)
	}
	if !interrupted || err != nil {
		t.Fatalf("upstream has changed how a pod is given back (interrupted: %t, error: %v). See whether keeping.go is still needed",
			interrupted, err)
	}
}

func TestUpstreamsQueueDropsAPodThatIsPoppedTooSoon(t *testing.T) {
	t.Parallel()
	pod, _ := podWithClaim()
	q := queueWith(t, pod, active)
	popWhileGivingBack(t, q)
	if (keepingQueue{SchedulingQueue: q}).holds(pod) {
		t.Error("upstream's queue no longer drops the pod. Delete keeping.go")
	}
}

func TestADroppedPodIsQueuedAgainIfItIsPending(t *testing.T) {
	t.Parallel()
	for _, pending := range []bool{true, false} {
		pod, _ := podWithClaim()
		q := keepingQueue{SchedulingQueue: queueWith(t, pod, active), isPending: func(*v1.Pod) bool { return pending }}
		popWhileGivingBack(t, q)
		if queued := q.isQueued(pod); queued != pending {
			t.Errorf("a pod that is pending: %t, is queued: %t", pending, queued)
		}
	}
}

func TestARefusedPodStillWaitsForAnEvent(t *testing.T) {
	t.Parallel()
	pod, _ := podWithClaim()
	q := keepingQueue{SchedulingQueue: queueWith(t, pod, active), isPending: func(*v1.Pod) bool { return true }}
	popped, err := q.Pop(klog.Background())
	if err != nil {
		t.Fatal(err)
	}
	giveBack(t, q, popped.(*framework.QueuedPodInfo), refuser{}.Name())
	if waiting, ready := len(q.UnschedulablePods()), len(q.PodsInActiveQ()); waiting != 1 || ready != 0 {
		t.Errorf("%d pods wait for an event and %d are ready to be tried, want 1 and 0", waiting, ready)
	}
}
