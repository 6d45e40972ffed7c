package placeholder

import (
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/clock"
)

const (
	// ownWrites covers a seat's ordinary life: it is made, its clock is stopped and started a few times, and it ends.
	ownWrites = 10
	// Beyond their own, the seats of one namespace share sharedWrites at once, and then one in each writeInterval.
	sharedWrites  = 10
	writeInterval = time.Second
	// renewal is how often all counts start again, which also forgets the seats and namespaces that are gone.
	renewal = 10 * time.Minute
)

var errThrottled = errors.New("the seat has been written too often")

// throttle bounds the writes to placeholders, whatever makes the controller repeat them. Making a placeholder and
// nominating it count as one write, since the first is of no use alone.
//
// A seat's first writes are its own, so a new placeholder never waits, however many leave at once. Each such allowance
// takes a pod that a node had admitted, or a promise of the scheduler's, which a loop of the controller's cannot produce.
// It never blocks, so a namespace that has run out holds no worker.
type throttle struct {
	clock clock.PassiveClock

	// mu guards the fields below it.
	mu      sync.Mutex
	renewed time.Time
	// own counts the writes of each seat, and shared has the bucket of each namespace that has needed one.
	own    map[types.UID]int
	shared map[string]flowcontrol.PassiveRateLimiter
}

func newThrottle(c clock.PassiveClock) *throttle {
	return &throttle{
		clock:   c,
		renewed: c.Now(),
		own:     map[types.UID]int{},
		shared:  map[string]flowcontrol.PassiveRateLimiter{},
	}
}

// allow reports whether a seat's placeholder may be written now, and if so counts the write.
func (t *throttle) allow(s *seat) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.clock.Since(t.renewed) >= renewal {
		t.renewed = t.clock.Now()
		clear(t.own)
		clear(t.shared)
	}
	if t.own[s.UID] < ownWrites {
		t.own[s.UID]++
		return true
	}
	if t.shared[s.Namespace] == nil {
		perSecond := float32(1 / writeInterval.Seconds())
		t.shared[s.Namespace] = flowcontrol.NewTokenBucketPassiveRateLimiterWithClock(perSecond, sharedWrites, t.clock)
	}
	return t.shared[s.Namespace].TryAccept()
}
