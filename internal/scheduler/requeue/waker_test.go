package requeue

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func pod(name string) *v1.Pod {
	return &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
}

// inBubble runs a test in virtual time. Its function after lets time pass, and checks who was woken meanwhile.
func inBubble(t *testing.T, test func(w *Waker, after func(time.Duration, ...string))) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var woken []string
		w := New(t.Context(), func(pod *v1.Pod) {
			mu.Lock()
			defer mu.Unlock()
			woken = append(woken, pod.Name)
		})
		test(w, func(d time.Duration, want ...string) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			mu.Lock()
			defer mu.Unlock()
			slices.Sort(woken)
			if !slices.Equal(woken, want) {
				t.Errorf("woke %v, want %v", woken, want)
			}
			woken = nil
		})
	})
}

func TestWakesOnlyATopicsSubscribersAndOnlyOnce(t *testing.T) {
	inBubble(t, func(w *Waker, after func(time.Duration, ...string)) {
		w.Subscribe(pod("a"), SeatOn("x"))
		w.Subscribe(pod("a"), SeatOn("y"))
		w.Subscribe(pod("b"), SeatOn("x"))
		w.Subscribe(pod("c"), PoliciesIn("x"))
		w.Wake(SeatOn("x"))
		after(gather, "a", "b")
		w.Wake(SeatOn("x"))
		w.Wake(SeatOn("y"))
		after(time.Hour)
	})
}

func TestGathersWakeUps(t *testing.T) {
	inBubble(t, func(w *Waker, after func(time.Duration, ...string)) {
		w.Subscribe(pod("a"), SeatOn("x"))
		w.Wake(SeatOn("x"))
		after(gather / 2)
		w.Wake(SeatOn("x"))
		after(gather/2, "a")
		w.Subscribe(pod("a"), SeatOn("x"))
		after(time.Hour)
	})
}

func TestAnOfferMustCoverTheLeastThatWasAsked(t *testing.T) {
	inBubble(t, func(w *Waker, after func(time.Duration, ...string)) {
		w.SubscribeAbove(pod("a"), DiskIn("disk"), 10)
		w.SubscribeAbove(pod("a"), DiskIn("disk"), 30)
		w.SubscribeAbove(pod("b"), DiskIn("disk"), 11)
		w.Offer(DiskIn("disk"), 9)
		after(time.Hour)
		w.Offer(DiskIn("disk"), 10)
		after(gather, "a")
	})
}

func TestTheEarliestWakeUpWins(t *testing.T) {
	inBubble(t, func(w *Waker, after func(time.Duration, ...string)) {
		w.Subscribe(pod("a"), SeatOn("x"))
		w.Subscribe(pod("b"), SeatOn("x"))
		w.Subscribe(pod("b"), SeatOn("y"))
		w.WakeAfter(SeatOn("x"), time.Minute)
		w.Wake(SeatOn("y"))
		after(time.Second, "b")
		after(time.Minute, "a")
	})
}

func TestForgetCancelsAWakeUpAndLeavesNothing(t *testing.T) {
	inBubble(t, func(w *Waker, after func(time.Duration, ...string)) {
		a := pod("a")
		w.Subscribe(a, SeatOn("x"))
		w.Subscribe(a, SeatOn("y"))
		w.Wake(SeatOn("x"))
		if first, second := w.Forget(a.UID), w.Forget(a.UID); first != a || second != nil {
			t.Errorf("Forget returned %v and then %v, want the pod and then nil", first, second)
		}
		after(time.Hour)
		if len(w.waiters)+len(w.topics) > 0 {
			t.Errorf("waiters %v and topics %v are left", w.waiters, w.topics)
		}
	})
}
