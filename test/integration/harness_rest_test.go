package integration

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/test/internal/observe"
)

// awaitBerthAtRest waits until nothing that has happened to a pod so far can lead to another scheduling cycle. A test that
// goes on to remove a pod's obstacle can so be sure that the removal is what has the pod tried again. It is for a world
// that is alone on its cluster.
//
// A cycle can be pending in two places. Berth holds a wake-up for a moment, to gather others of the same pod. After that
// the pod is in the scheduler's queue, where it may back off.
func (w *world) awaitBerthAtRest() {
	w.t.Helper()
	w.awaitHeldWakeUps()
	w.awaitAllParked()
}

// awaitHeldWakeUps waits until Berth has delivered the wake-ups that it holds. Nothing shows those, but they are delivered
// in order. So it causes one more, and waits for that: an edit of the gated pod bell wakes its sibling, the pod sleeper.
func (w *world) awaitHeldWakeUps() {
	w.t.Helper()
	sentinel := *w
	sentinel.namespace = "sentinel"
	w.sentinelOnce.Do(func() {
		w.must(w.AddNamespace(w.ctx, sentinel.namespace))
		member := memberOf("sentinel", 2)
		fitsNowhere := cpu("1000")
		sentinel.pod("bell", member, fitsNowhere, gated)
		sentinel.pod("sleeper", member, fitsNowhere)
		sentinel.awaitFirstRefusal("sleeper")
	})

	sentinel.eraseRefusal("sleeper")
	rung := sentinel.updatePod("bell", toleratingOneMoreTaint)
	// Once the cache shows the edit, it has passed the erasure too.
	sentinel.awaitPodThat("bell", "is edited", func(pod *corev1.Pod) bool { return pod.Generation >= rung.Generation })
	sentinel.awaitPodThat("sleeper", "is woken", func(pod *corev1.Pod) bool { return observe.WhyWaiting(pod) != erasedRefusal })
}

// awaitAllParked waits until each of Berth's pending pods is parked, which is to say that it waits for an event. None is
// then in a cycle, due for one or backing off.
func (w *world) awaitAllParked() {
	w.t.Helper()
	w.eventually("every pending pod of Berth's is parked", func() bool {
		all, _ := w.pods.List(labels.Everything()) // A cache does not fail.
		pending := observe.Only(all, func(pod *corev1.Pod) bool {
			return pod.Spec.SchedulerName == berthScheduler && !observe.IsBound(pod)
		})
		refused := w.berthMetric(`scheduler_pending_pods{queue="unschedulable"}`)
		behindGates := w.berthMetric(`scheduler_pending_pods{queue="gated"}`)
		return int(refused+behindGates) == len(pending)
	})
}
