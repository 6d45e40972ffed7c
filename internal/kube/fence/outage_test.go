package fence

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
)

// These run upstream's elector with the default timings, on synctest's clock.
const (
	leaseDuration = 15 * time.Second
	// takeover allows for a standby's last read before the lease ends, and its first after.
	takeover = leaseDuration + 10*time.Second
)

var errUnreachable = errors.New("connection refused")

// storedLease is what the replicas share.
type storedLease struct {
	mu      sync.Mutex
	record  resourcelock.LeaderElectionRecord
	version int
}

// replica is an elector, and its way to the lease.
type replica struct {
	name  string
	lease *storedLease
	fence *Fence
	// seen is the version that it last read or wrote.
	seen int

	cutOff, led, gaveUp atomic.Bool
}

func (r *replica) Identity() string { return r.name }
func (*replica) Describe() string   { return "berth" }
func (*replica) RecordEvent(string) {}

func (r *replica) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	r.lease.mu.Lock()
	defer r.lease.mu.Unlock()
	if r.cutOff.Load() {
		return nil, nil, errUnreachable
	}
	if r.lease.version == 0 {
		return nil, nil, apierrors.NewNotFound(schema.GroupResource{}, "berth")
	}
	r.seen = r.lease.version
	raw, err := json.Marshal(r.lease.record)
	return new(r.lease.record), raw, err
}

func (r *replica) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return r.Update(ctx, record)
}

func (r *replica) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	r.lease.mu.Lock()
	defer r.lease.mu.Unlock()
	if r.cutOff.Load() {
		return errUnreachable
	}
	if r.seen != r.lease.version {
		return apierrors.NewConflict(schema.GroupResource{}, "berth", errors.New("it has changed"))
	}
	r.lease.record = record
	r.lease.version++
	r.seen = r.lease.version
	return nil
}

func (r *replica) mayWrite() bool { return r.fence.remaining() > 0 }

func (r *replica) hasLost() bool {
	select {
	case <-r.fence.Lost():
		return true
	default:
		return false
	}
}

func startReplica(t *testing.T, name string, lease *storedLease) *replica {
	t.Helper()
	r := &replica{name: name, lease: lease, fence: New()}
	election := leaderelection.LeaderElectionConfig{
		Lock:          r,
		LeaseDuration: leaseDuration,
		RenewDeadline: 10 * time.Second,
		RetryPeriod:   2 * time.Second,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { r.led.Store(true) },
			OnStoppedLeading: func() { r.gaveUp.Store(true) },
		},
	}
	if err := r.fence.Patient(&election); err != nil {
		t.Fatal(err)
	}
	go leaderelection.RunOrDie(klog.NewContext(t.Context(), klog.Logger{}), election)
	synctest.Wait()
	return r
}

func withPair(t *testing.T, test func(t *testing.T, leader, standby *replica)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		lease := &storedLease{}
		leader := startReplica(t, "leader", lease)
		standby := startReplica(t, "standby", lease)
		time.Sleep(time.Minute)
		test(t, leader, standby)
	})
}

func TestALeaderOutlastsAnOutageAndWritesNothingMeanwhile(t *testing.T) {
	for _, outage := range []time.Duration{20 * time.Second, time.Minute, Outage} {
		withPair(t, func(t *testing.T, leader, standby *replica) {
			t.Helper()
			leader.cutOff.Store(true)
			time.Sleep(5 * time.Second) // So the standby has seen the last renewal.
			standby.cutOff.Store(true)
			time.Sleep(outage - 10*time.Second)
			standby.cutOff.Store(false)
			time.Sleep(5 * time.Second) // So it is the first to see that the lease has run out.
			if leader.mayWrite() {
				t.Errorf("the leader may write after %s without a renewal", outage)
			}
			leader.cutOff.Store(false)
			time.Sleep(time.Minute)
			if !leader.mayWrite() || leader.gaveUp.Load() || standby.led.Load() {
				t.Errorf("after %s, the leader may write: %t, and has given up: %t", outage, leader.mayWrite(), leader.gaveUp.Load())
			}
		})
	}
}

func TestAStandbySucceedsALeaderThatIsCutOffAsSoonAsEver(t *testing.T) {
	withPair(t, func(t *testing.T, leader, standby *replica) {
		t.Helper()
		leader.cutOff.Store(true)
		for range takeover / (100 * time.Millisecond) {
			time.Sleep(100 * time.Millisecond)
			if leader.mayWrite() && standby.mayWrite() {
				t.Fatal("both may write")
			}
		}
		if !standby.mayWrite() {
			t.Fatalf("the standby has not taken over after %s", takeover)
		}
		leader.cutOff.Store(false)
		time.Sleep(3 * time.Second)
		if !leader.hasLost() || leader.mayWrite() || standby.hasLost() {
			t.Error("the old leader, and only that, should know that it has lost the lease")
		}
	})
}

func TestAStandbyWhoseReadsOftenFailStillTakesOver(t *testing.T) {
	withPair(t, func(t *testing.T, leader, standby *replica) {
		t.Helper()
		leader.cutOff.Store(true)
		for i := range 10 {
			standby.cutOff.Store(i%2 == 1)
			time.Sleep(5 * time.Second)
		}
		if !standby.led.Load() {
			t.Error("the standby still waits for a leader that has not renewed for 50 seconds")
		}
	})
}

func TestALeaderGivesUpInTheEnd(t *testing.T) {
	withPair(t, func(t *testing.T, leader, _ *replica) {
		t.Helper()
		leader.cutOff.Store(true)
		time.Sleep(Outage + leaseDuration)
		if !leader.gaveUp.Load() {
			t.Error("the leader is still trying")
		}
	})
}

func TestARetryPeriodThatCannotKeepTheLeaseIsRefused(t *testing.T) {
	election := leaderelection.LeaderElectionConfig{RenewDeadline: 10 * time.Second, RetryPeriod: 9 * time.Second}
	if err := New().Patient(&election); err == nil {
		t.Error("it is accepted")
	}
}

func TestOnlyALateRenewalIsALapse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := New()
		for i, step := range []struct {
			after time.Duration
			want  int
		}{{after: time.Hour}, {after: 2 * time.Second}, {after: time.Minute, want: 1}, {after: 2 * time.Second, want: 1}} {
			time.Sleep(step.after)
			f.renew(resourcelock.LeaderElectionRecord{RenewTime: metav1.Now(), LeaseDurationSeconds: 15})
			if got := f.Lapses(); got != step.want {
				t.Errorf("renewal %d: %d lapses, want %d", i, got, step.want)
			}
		}
	})
}
