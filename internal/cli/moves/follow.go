package moves

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"berth.dev/berth/internal/cli/exit"
	"berth.dev/berth/internal/cli/moveplan"
	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The causes for which following ends early, besides an interrupt.
var (
	errTimeout  = errors.New("--timeout has passed")
	errNoAnswer = errors.New("the controller has not answered")
)

// follower keeps the moves of a plan up to date, and reports their changes. It is for one goroutine.
type follower struct {
	*session
	source dynamic.ResourceInterface
	moves  []*moveplan.Tracked

	// undoes is true if the one move is to be undone, and undoRefused once the controller has turned that down.
	undoes      bool
	undoRefused bool
	// silence runs until the controller has shown that it is there.
	silence *time.Timer
}

// follow shows the progress of a plan's moves until all have ended or one is Stalled, and says how that went.
func (s *session) follow(ctx context.Context, cluster *client, plan *moveplan.Plan) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if s.timeout > 0 {
		defer time.AfterFunc(s.timeout, func() { cancel(errTimeout) }).Stop()
	}
	f := &follower{
		session: s,
		source:  cluster.movesOf(plan),
		moves:   plan.Followed(),
		undoes:  plan.Undo != nil,
		silence: time.AfterFunc(s.patience, func() { cancel(errNoAnswer) }),
	}
	defer f.silence.Stop()

	if err := f.untilOver(ctx); err != nil {
		return err
	}
	switch {
	case !f.isOver():
		f.sayWhyItStops(context.Cause(ctx))
	case f.undoRefused:
		f.sayUndoIsRefused(ctx, cluster)
	case f.sumUp():
		return nil
	}
	return exit.ErrFindings
}

// untilOver lists and watches, again and again, until there is nothing more to follow or ctx ends. Each list makes up for what a
// broken watch has missed, so a user who may not watch sees the progress too.
func (f *follower) untilOver(ctx context.Context) error {
	isWarned := false
	for ctx.Err() == nil {
		version, err := f.list(ctx)
		switch {
		case apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err):
			return fmt.Errorf("cannot show the progress any more, although the moves go on: %w", err)
		case err != nil && !isWarned && ctx.Err() == nil:
			output.Warn(f.env.ErrOut, "cannot read the moves, and will try again: %v", err)
		case err == nil && !f.isOver():
			f.watch(ctx, version)
		}
		isWarned = err != nil
		if err == nil && f.isOver() {
			return nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(f.pause):
		}
	}
	return nil
}

// list reads all moves, and returns the version to watch from.
func (f *follower) list(ctx context.Context) (version string, err error) {
	list, err := f.source.List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	listed := sets.New[types.UID]()
	for i := range list.Items {
		listed.Insert(list.Items[i].GetUID())
		f.observe(&list.Items[i])
	}
	for _, tracked := range f.moves {
		if !listed.Has(tracked.UID) {
			f.observeDeletion(tracked.UID)
		}
	}
	return list.GetResourceVersion(), nil
}

// watch returns when there is nothing more to follow, or the watch ends for any reason.
func (f *follower) watch(ctx context.Context, version string) {
	const longestWatch = 60 // Seconds. It bounds how long a silent connection can hide a change.
	ctx, cancel := context.WithTimeout(ctx, longestWatch*time.Second)
	defer cancel()
	watcher, err := f.source.Watch(ctx, metav1.ListOptions{ResourceVersion: version})
	if err != nil {
		return
	}
	defer watcher.Stop()

	for !f.isOver() {
		select {
		case <-ctx.Done():
			return
		case event := <-watcher.ResultChan():
			object, isObject := event.Object.(*unstructured.Unstructured)
			if !isObject || event.Type == watch.Error {
				return
			}
			f.observe(object)
			if event.Type == watch.Deleted {
				f.observeDeletion(object.GetUID())
			}
		}
	}
}

// find returns the followed move of a UID, unless that has ended.
func (f *follower) find(uid types.UID) *moveplan.Tracked {
	i := slices.IndexFunc(f.moves, func(t *moveplan.Tracked) bool { return t.UID == uid && !t.HasEnded() })
	if i < 0 {
		return nil
	}
	return f.moves[i]
}

func (f *follower) observe(object *unstructured.Unstructured) {
	tracked := f.find(object.GetUID())
	if tracked == nil {
		return
	}
	m, err := snapshot.Typed[berth.MemberMove](object)
	if err != nil {
		return
	}

	before := *tracked
	*tracked = *moveplan.Track(m)
	if tracked.Phase != before.Phase || tracked.Reason != before.Reason {
		f.reportOn(tracked)
	}
	isBeingUndone := tracked.Phase == berth.MoveUndoing || tracked.Phase == berth.MoveUndone
	f.undoRefused = f.undoes && !isBeingUndone && m.Annotations[berth.AnnotationUndo] != "true"
	if isBeingUndone || (!f.undoes && tracked.Phase != "") {
		f.silence.Stop()
	}
}

func (f *follower) observeDeletion(uid types.UID) {
	if tracked := f.find(uid); tracked != nil {
		tracked.Deleted = true
		f.reportOn(tracked)
	}
}

func (f *follower) reportOn(tracked *moveplan.Tracked) {
	f.report("%s %s/%s: %s", time.Now().Format(time.TimeOnly), tracked.Namespace, tracked.Pod, tracked.Standing())
}

// isOver reports whether there is nothing more to follow. A move that is to be undone is usually Stalled to begin with.
func (f *follower) isOver() bool {
	if f.undoes {
		return f.undoRefused || f.moves[0].HasEnded()
	}
	return f.count((*moveplan.Tracked).HasEnded) == len(f.moves) || f.count(inPhase(berth.MoveStalled)) > 0
}

func inPhase(phase berth.MovePhase) func(*moveplan.Tracked) bool {
	return func(t *moveplan.Tracked) bool { return t.Phase == phase && !t.Deleted }
}

func (f *follower) count(counts func(*moveplan.Tracked) bool) int {
	count := 0
	for _, tracked := range f.moves {
		if counts(tracked) {
			count++
		}
	}
	return count
}

// sumUp says how the moves have ended, and reports whether all have ended as they should.
func (f *follower) sumUp() bool {
	if f.undoes {
		return f.count(inPhase(berth.MoveUndone)) == 1
	}
	succeeded := f.count(inPhase(berth.MoveSucceeded))
	f.report("%d of %s succeeded.", succeeded, text.Count(len(f.moves), "move"))
	stalled := f.count(inPhase(berth.MoveStalled))
	if stalled > 0 {
		f.tell("A Stalled move still succeeds if its member becomes ready. kubectl berth move --undo gives it up.")
	}
	if f.count((*moveplan.Tracked).HasEnded)+stalled < len(f.moves) {
		f.tell("The other moves are left to the controller; kubectl get membermoves -A shows them.")
	}
	return succeeded == len(f.moves)
}

func (f *follower) sayWhyItStops(cause error) {
	const goesOn = "The moves are left to the controller; kubectl get membermoves -A shows them, and kubectl berth move --undo calls one off."
	switch {
	case errors.Is(cause, errNoAnswer):
		f.tell("berth-controller has not answered in %s. Set controller.moves.enabled=true in Berth's chart, or see why it is down.", f.patience)
		f.tell("What you have asked for stays in the cluster, and is done once it answers. Deleting a MemberMove calls it off.")
	case errors.Is(cause, errTimeout):
		f.tell("Not over after %s. %s", f.timeout, goesOn)
	default:
		f.tell("Interrupted. %s", goesOn)
	}
}

// sayUndoIsRefused gives the controller's event a moment, since events are written in the background.
func (f *follower) sayUndoIsRefused(ctx context.Context, cluster *client) {
	m := f.moves[0]
	why := cluster.whyUndoIsRefused(ctx, m)
	if why == "" {
		time.Sleep(f.pause)
		why = cluster.whyUndoIsRefused(ctx, m)
	}
	if why == "" {
		why = "kubectl describe membermove " + m.Name + " -n " + m.Namespace + " says why"
	}
	f.tell("The controller has refused to undo it: %s", why)
}
