package fence

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Every sleep in this file is on synctest's clock, which starts at a whole second.

const (
	me      = "me"
	binding = "/api/v1/namespaces/shop/pods/db-0/binding"
)

// server stands for the API server, behind both the lock and the transport.
type server struct {
	resourcelock.Interface
	holder  string
	missing bool
	// leaseDelay and bodyDelay are how long a write of the lease takes, and how long a request waits for its connection.
	leaseDelay, bodyDelay time.Duration

	mu sync.Mutex
	// timeouts has that of each request that arrived whole.
	timeouts []string
}

func (*server) Identity() string { return me }
func (*server) Describe() string { return "berth" }

func (s *server) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	if s.missing {
		return nil, nil, apierrors.NewNotFound(schema.GroupResource{}, "berth")
	}
	return &resourcelock.LeaderElectionRecord{HolderIdentity: s.holder}, nil, nil
}

func (s *server) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	time.Sleep(s.leaseDelay)
	s.holder = record.HolderIdentity
	return nil
}

func (s *server) RoundTrip(request *http.Request) (*http.Response, error) {
	time.Sleep(s.bodyDelay)
	if _, err := io.ReadAll(request.Body); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timeouts = append(s.timeouts, request.URL.Query().Get("timeout"))
	return &http.Response{Body: http.NoBody}, nil
}

type rig struct {
	t      *testing.T
	fence  *Fence
	server *server
	lock   resourcelock.Interface
}

func inBubble(t *testing.T, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, fence: New(), server: &server{}}
		r.lock = r.fence.Lock(r.server)
		test(r)
	})
}

func (r *rig) put(holder string, seconds int) error {
	return r.lock.Update(r.t.Context(), resourcelock.LeaderElectionRecord{
		HolderIdentity: holder, LeaseDurationSeconds: seconds, RenewTime: metav1.Now(),
	})
}

func (r *rig) renew(seconds int) {
	r.t.Helper()
	if err := r.put(me, seconds); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) look() { _, _, _ = r.lock.Get(r.t.Context()) }

func (r *rig) send(method, path string) {
	request, err := http.NewRequestWithContext(r.t.Context(), method, "https://api.invalid"+path, strings.NewReader("{}"))
	if err != nil {
		r.t.Fatal(err)
	}
	go func() {
		if response, err := r.fence.Transport(r.server).RoundTrip(request); err == nil {
			_ = response.Body.Close()
		}
	}()
	synctest.Wait()
}

func (r *rig) wantArrived(timeouts ...string) {
	r.t.Helper()
	synctest.Wait()
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	got := r.server.timeouts
	if len(got) != len(timeouts) || strings.Join(got, " ") != strings.Join(timeouts, " ") {
		r.t.Fatalf("requests arrived with the timeouts %q, want %q", got, timeouts)
	}
}

func TestAStandbyMayReadAndStandForElection(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.server.holder = "rival"
		r.look()
		for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			r.send(method, binding)
		}
		r.send(http.MethodGet, "/api/v1/pods")
		r.send(http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews")
		r.send(http.MethodPost, "/prefix/apis/coordination.k8s.io/v1beta1/namespaces/kube-system/leasecandidates")
		r.wantArrived("", "", "")

		r.renew(15)
		r.wantArrived("", "", "", "15s", "15s", "15s", "15s")
	})
}

func TestAWriteMustEndWithinTheLease(t *testing.T) {
	for name, tc := range map[string]struct {
		seconds               int
		before, answer, after time.Duration
		query                 string
		want                  []string
	}{
		"some way in":                 {seconds: 15, after: 9 * time.Second, want: []string{"6s"}},
		"too near the end":            {seconds: 15, after: 10 * time.Second},
		"a renewal was answered late": {seconds: 15, answer: 8 * time.Second, after: 2 * time.Second},
		"a renewal late in a second":  {seconds: 15, before: 900 * time.Millisecond, want: []string{"14.1s"}},
		"a shorter timeout is kept":   {seconds: 15, query: "?timeout=2s", want: []string{"2s"}},
		"a long lease":                {seconds: 137, after: time.Minute, want: []string{"1m17s"}},
		"a lease of under a second":   {seconds: 0, want: []string{"1s"}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r *rig) {
				time.Sleep(tc.before)
				r.server.leaseDelay = tc.answer
				r.renew(tc.seconds)
				time.Sleep(tc.after)
				r.send(http.MethodPost, binding+tc.query)
				r.wantArrived(tc.want...)
			})
		})
	}
}

func TestEitherClockEndsTheLease(t *testing.T) {
	for name, tc := range map[string]struct{ slept, wallJump time.Duration }{
		"the machine was suspended":   {wallJump: time.Minute},
		"the wall clock was set back": {slept: time.Minute, wallJump: -time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r *rig) {
				r.renew(15)
				time.Sleep(tc.slept)
				r.fence.wallClock = func() time.Time { return time.Now().Round(0).Add(tc.wallJump) }
				r.send(http.MethodPost, binding)
				r.wantArrived()
			})
		})
	}
}

func TestAWriteGoesOnIfNobodyElseHasHeldTheLease(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.renew(15)
		time.Sleep(time.Minute)
		r.send(http.MethodPost, binding)
		r.look()
		r.wantArrived()
		r.renew(15)
		r.wantArrived("15s")
	})
}

func TestATermThatIsOverStaysSo(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"a rival holds the lease": func(r *rig) { r.server.holder = "rival" },
		"a rival has released it": func(r *rig) { r.server.holder = "" },
		"it was released":         func(r *rig) { _ = r.put("", 1) },
		"it lapsed and is gone": func(r *rig) {
			time.Sleep(time.Minute)
			r.server.missing = true
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r *rig) {
				r.renew(15)
				end(r)
				r.look()
				for _, holder := range []string{me, ""} {
					if err := r.put(holder, 15); !errors.Is(err, errTermOver) {
						r.t.Errorf("giving the lease to %q gave %v", holder, err)
					}
				}
				r.send(http.MethodPost, binding)
				r.wantArrived()
			})
		})
	}
}

func TestALiveLeaseThatIsDeletedMayBeMadeAgain(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.renew(15)
		r.server.missing = true
		r.look()
		r.renew(15)
		r.send(http.MethodPost, binding)
		r.wantArrived("15s")
	})
}

func TestAWriteThatIsPausedPastTheFenceIsNotSent(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.renew(15)
		r.server.bodyDelay = time.Minute
		r.send(http.MethodPost, binding)
		time.Sleep(time.Hour)
		r.wantArrived()
	})
}
