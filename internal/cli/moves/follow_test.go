package moves

import (
	"context"
	"errors"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"

	"berth.dev/berth/internal/cli/exit"
	"berth.dev/berth/internal/cli/moveplan"
	"berth.dev/berth/internal/fixture/golden"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestProgressSurvivesBrokenWatchesAndLists(t *testing.T) {
	r := newRig(t)
	failures := 0
	r.server.PrependReactor("list", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		failures--
		return failures >= 0, nil, errors.New("connection refused")
	})
	r.script = append(r.script,
		func(w *watch.RaceFreeFakeWatcher) {
			w.Modify(r.set("db-0", berth.MoveWaiting, "Unsettled", "db-1 is not ready"))
			w.Modify(r.set("db-0", berth.MoveWaiting, "Unsettled", "only the message is new"))
			w.Modify(r.set("db-0", berth.MoveWaiting, "AwaitingRoom", "no \x1b[2Jroom\nyet"))
			w.Modify(r.set("stranger-0", berth.MoveStalled, "Stalled", ""))
			r.set("db-0", berth.MoveRebuilding, "Refilling", "the watch has missed this")
			failures = 3
		},
		func(w *watch.RaceFreeFakeWatcher) {
			w.Modify(r.set("db-0", berth.MoveSucceeded, "Succeeded", "it has settled"))
			w.Delete(r.set("db-0", berth.MoveSucceeded, "Succeeded", "it has settled"))
			w.Modify(r.set("db-1", berth.MoveSucceeded, "Succeeded", "so has this"))
		})
	golden.Compare(t, r.want(t.Context(), evacuation("db-0", "db-1"), exit.OK))
}

func TestFollowingSaysWhyItEndsWithoutSuccess(t *testing.T) {
	waits := func(r *rig) {
		r.set("db-0", berth.MoveWaiting, "Queued", "")
		r.set("db-1", berth.MoveSucceeded, "", "")
	}
	for name, tc := range map[string]struct {
		timeout, patience time.Duration
		happens           func(r *rig, interrupt func())
		want              []string
	}{
		"a stalled move": {
			happens: func(r *rig, _ func()) { r.set("db-0", berth.MoveStalled, "Stalled", "") },
			want:    []string{"kubectl berth move --undo gives it up", "The other moves are left to the controller"},
		},
		"a refused move": {
			happens: func(r *rig, _ func()) { waits(r); r.set("db-0", berth.MoveRefused, "Outdated", "") },
			want:    []string{"Refused (Outdated)", "1 of 2 moves succeeded"},
		},
		"a deleted move": {
			happens: func(r *rig, _ func()) { waits(r); r.must(r.server.Tracker().Delete(movesResource, "shop", "db-0-x")) },
			want:    []string{"shop/db-0: deleted before it had ended", "1 of 2 moves succeeded"},
		},
		"an interrupt": {
			happens: func(_ *rig, interrupt func()) { interrupt() },
			want:    []string{"Interrupted. The moves are left to the controller"},
		},
		"the timeout": {
			timeout: 20 * time.Millisecond,
			happens: func(r *rig, _ func()) { waits(r) },
			want:    []string{"Not over after 20ms"},
		},
		"no controller": {
			patience: 20 * time.Millisecond,
			happens:  func(*rig, func()) {},
			want:     []string{"Set controller.moves.enabled=true"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			r := newRig(t)
			r.timeout = tc.timeout
			if tc.patience > 0 {
				r.patience = tc.patience
			}
			r.script = append(r.script, func(*watch.RaceFreeFakeWatcher) { tc.happens(r, interrupt) })
			r.want(ctx, evacuation("db-0", "db-1"), exit.Findings, tc.want...)
		})
	}
}

func TestAnExistingMoveIsFollowedWithoutAQuestion(t *testing.T) {
	r := newRig(t)
	r.yes = false
	r.set("db-0", berth.MoveSucceeded, "", "")
	existing := &moveplan.Tracked{Namespace: "shop", Name: "db-0-x", UID: "db-0-x", Pod: "db-0", Phase: berth.MoveRebuilding}
	r.want(t.Context(), &moveplan.Plan{Existing: []*moveplan.Tracked{existing}}, exit.OK, "shop/db-0: Succeeded")
	r.wantWrites()
}

func TestAnUndoIsFollowedPastStalled(t *testing.T) {
	// The rig stores a move without the annotation, as the controller does when it refuses.
	for phase, tc := range map[berth.MovePhase]struct {
		status int
		want   string
	}{
		berth.MoveUndone:  {status: exit.OK, want: "shop/db-0: Undone"},
		berth.MoveStalled: {status: exit.Findings, want: "refused to undo it: its node is gone"},
	} {
		t.Run(string(phase), func(t *testing.T) {
			r := newRig(t)
			r.set("db-0", berth.MoveStalled, "", "")
			r.addEvent("its node is gone")
			r.script = append(r.script, func(w *watch.RaceFreeFakeWatcher) { w.Modify(r.set("db-0", phase, "", "")) })
			stalled := moveplan.Tracked{Namespace: "shop", Name: "db-0-x", UID: "db-0-x", Pod: "db-0", Phase: berth.MoveStalled}
			r.want(t.Context(), &moveplan.Plan{Undo: &moveplan.Undoing{Tracked: stalled}}, tc.status, tc.want)
			r.wantWrites("patch db-0-x")
			if len(r.script) > 0 {
				t.Error("it has not waited for the controller")
			}
		})
	}
}
