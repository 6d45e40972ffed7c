package watch_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"berth.dev/berth/internal/kube/watch"
)

// holdLists keeps each list of the namespace shop from returning until the channel gives way, and counts them.
func holdLists(s *server) (release chan struct{}, lists *atomic.Int32) {
	release, lists = make(chan struct{}), &atomic.Int32{}
	s.intercept(func(ctx context.Context, namespace string) error {
		if namespace != "shop" {
			return nil
		}
		lists.Add(1)
		select {
		case <-release:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return release, lists
}

func TestCatchUpWaitsForEveryEarlierWriteAndDeletion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, nil)
		events := w.server.watcher()
		w.server.hold(9, object("new", 4), object("bad", 3))
		w.want("old:1", 0)

		c := w.catchUp(t.Context(), "shop")
		events.Add(object("new", 2))
		c.wantWaiting()
		events.Add(object("bad", 3))
		c.wantWaiting()
		events.Modify(object("new", 4))
		c.wantWaiting()
		events.Delete(object("old", 5))
		c.wantResult(nil)
		w.want("new:4", 3)

		events.Modify(object("new", 10))
		events.Add(object("newer", 11))
		w.want("new:10 newer:11", 4)
		events.Delete(object("new", 12))
		w.want("newer:11", 5)
	})
}

func TestCatchUpOfAllNamespacesWaitsForTheObjectsOfEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, nil)
		w.catchUp(t.Context(), metav1.NamespaceAll).wantResult(nil)

		w.server.hold(9, object("new", 4))
		c := w.catchUp(t.Context(), metav1.NamespaceAll)
		w.server.watcher().Add(object("new", 4))
		c.wantWaiting()
		w.server.watcher().Delete(object("old", 5))
		c.wantResult(nil)
	})
}

func TestCatchUpWaitsForAnUpdate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, nil)
		w.server.hold(9, object("old", 2))
		c := w.catchUp(t.Context(), "shop")
		c.wantWaiting()
		w.server.watcher().Modify(object("old", 2))
		c.wantResult(nil)
	})
}

func TestCatchUpNeedsNoEventWhereNothingHasChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, nil)
		w.server.hold(1000, object("old", 1))
		w.catchUp(t.Context(), "shop").wantResult(nil)
		w.catchUp(t.Context(), "empty").wantResult(nil)
		w.want("old:1", 0)
	})
}

func TestCatchUpAcceptsAWatchThatOvertakesItsList(t *testing.T) {
	for name, tc := range map[string]struct {
		meanwhile   func(*server)
		want        string
		wantChanges int32
	}{
		"by an update":   {meanwhile: func(s *server) { s.watcher().Modify(object("old", 2)) }, want: "old:2"},
		"by an addition": {meanwhile: func(s *server) { s.watcher().Add(object("new", 2)) }, want: "new:2 old:1", wantChanges: 1},
		"by a deletion":  {meanwhile: func(s *server) { s.watcher().Delete(object("old", 2)) }, want: "", wantChanges: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := start(t, nil)
				release, _ := holdLists(w.server)
				c := w.catchUp(t.Context(), "shop")
				tc.meanwhile(w.server)
				c.wantWaiting()
				close(release)
				c.wantResult(nil)
				w.want(tc.want, tc.wantChanges)
				time.Sleep(time.Minute)
				w.want(tc.want, tc.wantChanges)
			})
		})
	}
}

func TestCatchUpReturnsOnlyOnceTheChangeHasBeenAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, nil)
		w.busy = make(chan struct{})
		w.server.hold(2, object("old", 1), object("new", 2))
		w.server.watcher().Add(object("new", 2))
		w.want("new:2 old:1", 0)

		c := w.catchUp(t.Context(), "shop")
		c.wantWaiting()
		close(w.busy)
		c.wantResult(nil)
	})
}

func TestCatchUpIsEndedByTheListOfABrokenWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, nil)
		w.server.hold(3, object("new", 2))
		c := w.catchUp(t.Context(), "shop")
		w.server.breakWatch()
		time.Sleep(3 * time.Second)
		c.wantResult(nil)
		w.want("new:2", 2)
	})
}

func TestCatchUpStartsTheInformerOfAResourceThatWasJustInstalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, errNotFound)
		w.catchUp(t.Context(), "shop").wantResult(nil)
		w.want("", 0)
		w.wantStatus(watch.Absent, errNotFound)

		w.server.hold(2, object("new", 2))
		w.catchUp(t.Context(), "shop").wantResult(nil)
		w.want("new:2", 1)
		w.wantStatus(watch.Listed, nil)
	})
}

func TestCatchUpGoesOnOnlyWithoutWhatIsNotInstalled(t *testing.T) {
	for name, tc := range map[string]struct{ atFirst, later, want error }{
		"never installed": {atFirst: errNotFound, later: errNotFound},
		"never permitted": {atFirst: errForbidden, later: errForbidden, want: errForbidden},
		"uninstalled":     {later: errNotFound},
		"always broken":   {atFirst: errBroken, later: errBroken, want: errBroken},
		"broken later":    {later: errBroken, want: errBroken},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := start(t, tc.atFirst)
				w.server.fail(tc.later)
				w.catchUp(t.Context(), "shop").wantResult(tc.want)
			})
		})
	}
}

func TestCatchUpFailsForWhatMayBeListedInOneNamespaceOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, errForbidden)
		w.server.intercept(func(_ context.Context, namespace string) error {
			if namespace == metav1.NamespaceAll {
				return errForbidden
			}
			return nil
		})
		w.server.hold(1, object("old", 1))
		w.catchUp(t.Context(), "shop").wantResult(errForbidden)
		w.wantStatus(watch.Forbidden, errForbidden)
	})
}

func TestCatchUpSaysThatTheWatchIsBehindAndCanBeTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, nil)
		w.server.hold(2, object("old", 1), object("fleeting", 2))
		c := w.catchUp(t.Context(), "shop")
		time.Sleep(time.Minute)
		c.wantResult(watch.ErrBehind)

		w.server.hold(3, object("old", 1))
		w.catchUp(t.Context(), "shop").wantResult(nil)
	})
}

func TestCallersShareAListButNotOneThatBeganBeforeThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, nil)
		release, lists := holdLists(w.server)
		first := w.catchUp(t.Context(), "shop")

		w.server.hold(2, object("old", 1), object("new", 2))
		var later []call
		for range 100 {
			later = append(later, w.catchUp(t.Context(), "shop"))
		}
		close(release)
		first.wantResult(nil)
		for _, c := range later {
			c.wantWaiting()
		}
		w.server.watcher().Add(object("new", 2))
		for _, c := range later {
			c.wantResult(nil)
		}
		if got := lists.Load(); got != 2 {
			t.Errorf("101 callers made %d lists, want 2", got)
		}
	})
}

func TestASlowNamespaceHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, nil)
		holdLists(w.server)
		slow := w.catchUp(t.Context(), "shop")
		w.catchUp(t.Context(), "other").wantResult(nil)
		slow.wantWaiting()
		time.Sleep(time.Minute)
		slow.wantResult(context.DeadlineExceeded)
	})
}

func TestACallerThatGivesUpFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, nil)
		release, _ := holdLists(w.server)
		w.catchUp(t.Context(), "shop")
		ctx, cancel := context.WithCancel(t.Context())
		impatient, patient := w.catchUp(ctx, "shop"), w.catchUp(t.Context(), "shop")
		cancel()
		impatient.wantResult(context.Canceled)
		close(release)
		patient.wantResult(nil)
	})
}

func TestListsOfMetadataAreNotThrottled(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList"}`))
	}))
	defer api.Close()

	// Either limit would allow one request in a quarter of an hour, and fail at once one that has less time than that.
	for name, config := range map[string]*rest.Config{
		"by a rate":    {Host: api.URL, QPS: 0.001, Burst: 1},
		"by a limiter": {Host: api.URL, RateLimiter: flowcontrol.NewTokenBucketRateLimiter(0.001, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			clients, err := watch.NewClients(config)
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			things := clients.Metadata.Resource(schema.GroupVersionResource{Version: "v1", Resource: "things"})
			for range 3 {
				if _, err := things.List(ctx, metav1.ListOptions{}); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}
