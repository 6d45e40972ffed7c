package placeholder

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
)

// allowed tries a write many times at one moment, and counts those that get through.
func allowed(t *throttle, s *seat) int {
	count := 0
	for range 1000 {
		if t.allow(s) {
			count++
		}
	}
	return count
}

func TestALoopSlowsToOneWriteASecondInItsNamespace(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Now())
	limit := newThrottle(clock)
	first, second := &seat{Namespace: "shop", UID: "1"}, &seat{Namespace: "shop", UID: "2"}
	atOnce := allowed(limit, first) + allowed(limit, second)
	if atOnce != 2*ownWrites+sharedWrites {
		t.Errorf("%d writes got through at once, want %d", atOnce, 2*ownWrites+sharedWrites)
	}
	later := 0
	for range 60 {
		clock.Step(time.Second)
		later += allowed(limit, first) + allowed(limit, second)
	}
	if later != 60 {
		t.Errorf("%d writes got through in the next minute, want 60", later)
	}
}

func TestALoopDelaysNoFirstPlaceholderAndNoOtherNamespace(t *testing.T) {
	limit := newThrottle(clocktesting.NewFakeClock(time.Now()))
	allowed(limit, &seat{Namespace: "shop", UID: "looping"})
	for i := range 2000 {
		if !limit.allow(&seat{Namespace: "shop", UID: types.UID(fmt.Sprint(i))}) {
			t.Fatalf("the first write of seat %d has to wait", i)
		}
	}
	got := allowed(limit, &seat{Namespace: "staff", UID: "other"})
	if got != ownWrites+sharedWrites {
		t.Errorf("another namespace got %d writes, want all its %d", got, ownWrites+sharedWrites)
	}
}

func TestTheThrottleForgetsSeatsThatAreGone(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Now())
	limit := newThrottle(clock)
	allowed(limit, &seat{Namespace: "shop", UID: "gone"})
	clock.Step(renewal)
	limit.allow(&seat{Namespace: "staff", UID: "new"})
	if len(limit.own) != 1 || len(limit.shared) != 0 {
		t.Errorf("it keeps %d seats and %d namespaces, want only the new seat", len(limit.own), len(limit.shared))
	}
}
