package watch_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"berth.dev/berth/internal/kube/watch"
)

func TestAResourceThatCannotBeReadSaysWhyAndIsPickedUpLater(t *testing.T) {
	for name, tc := range map[string]struct {
		err        error
		want       watch.Availability
		wantDenial error
		wantKnown  bool
	}{
		"not installed":      {err: errNotFound, want: watch.Absent, wantDenial: errNotFound, wantKnown: true},
		"not permitted":      {err: errForbidden, want: watch.Forbidden, wantDenial: errForbidden},
		"a server that errs": {err: errBroken, want: watch.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := start(t, tc.err)
				w.want("", 0)
				w.wantStatus(tc.want, tc.wantDenial)
				if known := w.Status().Availability.Known(); known != tc.wantKnown {
					t.Errorf("Known is %t, want %t", known, tc.wantKnown)
				}

				w.server.hold(2, object("new", 2))
				time.Sleep(5 * time.Second)
				w.want("new:2", 1)
				w.wantStatus(watch.Listed, nil)
			})
		})
	}
}

func TestAResourceIsPendingUntilItsFirstReadEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		s.intercept(func(ctx context.Context, _ string) error {
			<-ctx.Done()
			return ctx.Err()
		})
		w := startOn(t, s)
		w.wantStatus(watch.Pending, nil)
		time.Sleep(time.Minute)
		w.wantStatus(watch.Unknown, nil)
	})
}

func TestAFaultOfTheServerLeavesAnAbsentResourceAbsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, errNotFound)
		w.server.fail(errBroken)
		time.Sleep(time.Minute)
		w.wantStatus(watch.Absent, errNotFound)
	})
}

func TestADenialDoesNotUndoAList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, nil)
		w.server.fail(errForbidden)
		w.catchUp(t.Context(), "shop").wantResult(errForbidden)
		w.wantStatus(watch.Listed, nil)
		w.want("old:1", 0)
	})
}

func TestWhatIsForbiddenAndNotInstalledIsAbsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		s.uninstalled.Store(true)
		s.fail(errForbidden)
		w := startOn(t, s)
		w.catchUp(t.Context(), "shop").wantResult(nil)
		if got := w.Status().Availability; got != watch.Absent || !w.Readable() {
			t.Errorf("it is %s, and readable: %t", got, w.Readable())
		}
	})
}

func TestAResourceIsUnreadableWhileItsRightIsGone(t *testing.T) {
	for err, want := range map[error]bool{errForbidden: false, errBroken: true} {
		synctest.Test(t, func(t *testing.T) {
			w := start(t, nil)
			w.server.fail(err)
			w.catchUp(t.Context(), "shop").wantResult(err)
			time.Sleep(time.Minute)
			if w.Readable() != want {
				t.Errorf("after %v it is readable: %t", err, !want)
			}
			w.server.fail(nil)
			time.Sleep(time.Minute)
			if !w.Readable() {
				t.Errorf("it stays unreadable after %v", err)
			}
		})
	}
}

func TestAnObjectThatCannotBeConvertedIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, nil)
		w.server.watcher().Add(object("bad", 2))
		w.want("old:1", 1)
		if got := w.Refused("shop"); len(got) != 1 || got["bad"] == nil {
			t.Errorf("got %v, want the error of bad", got)
		}
	})
}

func TestSpecAndLabelsAreChangesButStatusIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, nil)
		var updates atomic.Int32
		w.OnUpdate(func(string) { updates.Add(1) })

		w.server.watcher().Modify(object("old", 2))
		w.want("old:2", 0)
		relabelled, edited := object("old", 3), object("old", 4)
		relabelled.SetLabels(map[string]string{"cluster": "db"})
		edited.SetLabels(relabelled.GetLabels())
		edited.SetGeneration(2)
		w.server.watcher().Modify(relabelled)
		w.want("old:3", 1)
		w.server.watcher().Modify(edited)
		w.want("old:4", 2)
		if got := updates.Load(); got != 3 {
			t.Errorf("OnUpdate was told of %d updates, want all 3", got)
		}
	})
}

func TestADeletionIsAnnouncedAndEmptiesItsNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, nil)
		if got := w.Namespaces(); !slices.Equal(got, []string{"shop"}) {
			t.Errorf("got the namespaces %v, want shop", got)
		}
		w.server.watcher().Delete(object("old", 2))
		w.want("", 1)
		if got := w.Namespaces(); len(got) != 0 {
			t.Errorf("got the namespaces %v, want none", got)
		}
	})
}
