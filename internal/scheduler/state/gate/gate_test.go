package gate

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// rig is a Gate whose calls to the API server wait until the test answers them.
type rig struct {
	*Gate
	t       *testing.T
	answers map[string]chan error

	mu  sync.Mutex
	log []string
}

const gone = "gone"

func inBubble(t *testing.T, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, answers: map[string]chan error{"a": make(chan error), "b": make(chan error)}}
		r.Gate = New(t.Context(), Config{
			CatchUp: func(ctx context.Context, pod *v1.Pod) error {
				select {
				case err := <-r.answers[pod.Name]:
					return err
				case <-ctx.Done():
					return ctx.Err()
				}
			},
			IsPending: func(pod *v1.Pod) bool { return pod.Name != gone },
			Activate:  func(pod *v1.Pod) { r.note("activated " + pod.Name) },
			Delayed:   func(_ context.Context, pod *v1.Pod, err error) { r.note("delayed " + pod.Name + ": " + err.Error()) },
		})
		test(r)
	})
}

func pod(name string) *v1.Pod {
	return &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
}

func (r *rig) note(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log = append(r.log, line)
}

// want checks all that has happened, once nothing more can.
func (r *rig) want(log ...string) {
	r.t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.log, log) {
		r.t.Fatalf("got %q, want %q", r.log, log)
	}
}

func (r *rig) wantOpen(name string, want bool) {
	r.t.Helper()
	if got := r.Ask(pod(name)); got != want {
		r.t.Fatalf("the gate is open for %s: %t", name, got)
	}
}

func TestAPodIsHeldUntilItsOwnCallEnds(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.wantOpen("a", false)
		r.wantOpen("b", false)
		r.wantOpen("b", false)
		r.answers["b"] <- nil
		r.want("activated b")
		r.wantOpen("b", true)
		r.wantOpen("a", false)

		r.LetPass("b")
		r.wantOpen("b", true)
		r.want("activated b")
	})
}

func TestEachFailureIsToldOnceAndTriedAgain(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.wantOpen("a", false)
		r.answers["a"] <- errors.New("unavailable")
		r.answers["a"] <- errors.New("unavailable")
		r.want("delayed a: unavailable")
		r.wantOpen("a", false)
		r.wantOpen("b", false)
		if got := r.CountDelayed(); got != 1 {
			r.t.Errorf("%d pods count as delayed, want only the one that has failed", got)
		}

		r.answers["a"] <- errors.New("forbidden")
		r.answers["a"] <- nil
		r.want("delayed a: unavailable", "delayed a: forbidden", "activated a")
		if got := r.CountDelayed(); got != 0 {
			r.t.Errorf("%d pods still count as delayed", got)
		}
	})
}

func TestAPassServesOneCycleAndNotForLong(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.wantOpen("a", false)
		r.answers["a"] <- nil
		r.want("activated a")
		first := r.TakePass("a")
		if !first.IsFresh() || r.TakePass("a").IsFresh() || r.TakePass("b").IsFresh() {
			r.t.Error("want a fresh pass for the first cycle of a, and no other")
		}
		time.Sleep(passLifetime)
		if first.IsFresh() {
			r.t.Error("the pass does not age")
		}
	})
}

func TestAFailedRecheckClosesTheGateAgain(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.wantOpen("a", false)
		r.answers["a"] <- nil
		r.want("activated a")

		if err := r.Recheck(r.t.Context(), pod("a")); err == nil || !r.IsDelayed("a") {
			r.t.Fatalf("a call that hangs gave %v, and did not delay the pod", err)
		}
		r.wantOpen("a", false)
		r.answers["a"] <- nil
		r.want("activated a", "activated a")
		r.wantOpen("a", true)
	})
}

func TestACallThatHangsIsTold(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.wantOpen("a", false)
		time.Sleep(tryTimeout) // The bubble's clock is fake.
		r.want("delayed a: context deadline exceeded")
		r.wantOpen("a", false)
	})
}

func TestAPodThatHasLeftLeavesNothing(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.wantOpen("a", false)
		r.wantOpen("b", false)
		r.wantOpen(gone, false)
		r.Forget("a")
		r.LetPass("b")
		time.Sleep(time.Hour)
		r.want()
		if len(r.pods) > 0 {
			r.t.Errorf("left over: %v", r.pods)
		}
	})
}

func TestAStandbyAsksAndReportsNothing(t *testing.T) {
	inBubble(t, func(r *rig) {
		leading := make(chan struct{})
		r.config.Leading = leading
		r.wantOpen("a", false)
		time.Sleep(time.Hour)
		r.want()

		close(leading)
		r.answers["a"] <- nil
		r.want("activated a")
	})
}
