package noderequest

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// waiter is a pod or a move that has a request, and no node in sight.
type waiter struct {
	// One of pod and move is nil.
	pod     *v1.Pod
	move    *berth.MemberMove
	request demand.Request
	// last is the answer that it had when the pass began.
	last demand.Answer
	// since is when a node was first asked for on its behalf, or the present if none has been.
	since time.Time
	// isNew is true in that last case.
	isNew bool
	phase demand.Phase
	// isUnanswered is true if the pass has failed to write on it.
	isUnanswered bool
}

func (w *waiter) object() client.Object {
	if w.move != nil {
		return w.move
	}
	return w.pod
}

// hasPod reports whether the waiter is the pod of a name.
func (w *waiter) hasPod(name string) bool { return w.pod != nil && w.pod.Name == name }

// isOfStart reports whether it waits for its group to start. It then has no want of its own that a sibling might not list.
func (w *waiter) isOfStart() bool { return w.request.Start || len(w.request.Wants) == 0 }

// database is the waiters of one, and what a pass decides for them.
type database struct {
	key group.Key
	// waiters are the pods and then the moves, by name, and asking are those of them that are within an attempt.
	waiters, asking []*waiter

	standIns []*standIn
	// obstacle, if set, is why it has no stand-in although it should. It is the answer to those that are asking.
	obstacle *demand.Answer
}

// waitingIn sorts the pods that concern the controller, and adds the moves that wait. The databases are in the order in which
// they are served: those that have been asked for longest come first, so that a newcomer never displaces one. Those whose
// stand-ins are refused come last.
func (r *Reconciler) waitingIn(pods []*v1.Pod, moves []*waiter, now time.Time) (databases []*database, others []*v1.Pod) {
	slices.SortFunc(pods, func(a, b *v1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	byKey := map[group.Key]*database{}
	add := func(key group.Key, w *waiter) {
		if byKey[key] == nil {
			byKey[key] = &database{key: key}
		}
		byKey[key].waiters = append(byKey[key].waiters, w)
	}
	for _, pod := range pods {
		request, hasRequest := demand.RequestOn(pod)
		identity, isMember := r.Groups.Index.Identify(pod)
		isBerths := isMember && r.Groups.Settings.Serves(pod.Spec.SchedulerName)
		if !hasRequest || !isBerths || !isWaiting(pod) {
			others = append(others, pod)
			continue
		}
		w := r.newWaiter(request, demand.AnswerOn(pod), now)
		w.pod = pod
		add(identity.Key, w)
	}
	for _, w := range moves {
		add(move.KeyOf(w.move), w)
	}
	for _, db := range byKey {
		others = append(others, db.dropFollowersWithoutLeader()...)
		db.setClocks(now, r.Limits.Timeout)
		if len(db.waiters) > 0 {
			databases = append(databases, db)
		}
	}
	slices.SortFunc(databases, func(a, b *database) int {
		return cmp.Or(
			cmp.Compare(a.failures(), b.failures()),
			a.firstAsked().Compare(b.firstAsked()),
			a.created().Compare(b.created()),
			cmp.Compare(a.key.String(), b.key.String()))
	})
	return databases, others
}

func isWaiting(pod *v1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && !demand.IsUnderWay(pod)
}

// newWaiter goes on with the clock of the last answer, unless its request was withdrawn long ago.
func (r *Reconciler) newWaiter(request demand.Request, answer demand.Answer, now time.Time) *waiter {
	w := &waiter{request: request, last: answer, since: answer.Since}
	isForgotten := answer.State == demand.Withdrawn && now.Sub(answer.Changed) >= r.Limits.Timeout
	if w.since.IsZero() || isForgotten {
		w.since = now.Truncate(time.Second) // A condition holds no finer time.
		w.isNew = true
	}
	return w
}

// dropFollowersWithoutLeader takes out, and returns, the pods that rely on a sibling's request where there is none.
func (db *database) dropFollowersWithoutLeader() (dropped []*v1.Pod) {
	if slices.ContainsFunc(db.waiters, func(w *waiter) bool { return w.request.Start }) {
		return nil
	}
	for _, w := range db.waiters {
		if w.isOfStart() {
			dropped = append(dropped, w.pod)
		}
	}
	db.waiters = slices.DeleteFunc(db.waiters, (*waiter).isOfStart)
	return dropped
}

// setClocks works out each waiter's phase. Those that wait for their group to start share one clock, since any of them may ask
// for the others. A new pod starts that again only once it has run out.
func (db *database) setClocks(now time.Time, timeout time.Duration) {
	var running, unstarted *waiter
	for _, w := range db.waiters {
		switch {
		case !w.isOfStart():
		case w.isNew:
			unstarted = w
		case running == nil || w.since.After(running.since):
			running = w
		}
	}
	shared := running
	if running == nil || demand.PhaseAt(running.since, now, timeout).State == demand.GaveUp {
		shared = cmp.Or(unstarted, running)
	}

	for _, w := range db.waiters {
		if w.isOfStart() {
			w.since = shared.since
			w.isNew = shared.isNew
		}
		w.phase = demand.PhaseAt(w.since, now, timeout)
		if w.phase.State == demand.Asked {
			db.asking = append(db.asking, w)
		}
	}
}

// failures is 1 if no waiter's stand-in could be made when that was last tried, and otherwise 0.
func (db *database) failures() int {
	if slices.ContainsFunc(db.waiters, func(w *waiter) bool { return w.last.State != demand.Failed }) {
		return 0
	}
	return 1
}

// firstAsked returns the earliest since of its waiters.
func (db *database) firstAsked() time.Time {
	return slices.MinFunc(db.waiters, func(a, b *waiter) int { return a.since.Compare(b.since) }).since
}

// attemptBegan returns when the oldest attempt began that is still under way. There must be one.
func (db *database) attemptBegan() time.Time {
	return slices.MinFunc(db.asking, func(a, b *waiter) int { return a.phase.Began.Compare(b.phase.Began) }).phase.Began
}

func (db *database) created() time.Time { return db.waiters[0].object().GetCreationTimestamp().Time }

// standInOf returns a waiter's own, or nil.
func (db *database) standInOf(w *waiter) *standIn {
	isOwn := func(s *standIn) bool {
		if s.move != nil {
			return s.move == w.move
		}
		return !s.Absent && w.hasPod(s.Pod)
	}
	i := slices.IndexFunc(db.standIns, isOwn)
	if i < 0 {
		return nil
	}
	return db.standIns[i]
}

// obstacleOf returns why no node is asked for on behalf of a waiter that is within an attempt, or nil.
func (db *database) obstacleOf(w *waiter) *demand.Answer {
	own := db.standInOf(w)
	if own != nil && own.isRefused {
		return &notMade
	}
	return db.obstacle
}

// stateOf returns what has become of a waiter's request, once the pass has decided.
func (db *database) stateOf(w *waiter) demand.State {
	switch {
	case w.phase.State != demand.Asked:
		return w.phase.State
	case db.obstacleOf(w) != nil:
		return db.obstacleOf(w).State
	case len(db.standIns) > 0 && db.standInOf(w) == nil && !w.isOfStart():
		return demand.Deferred
	default:
		return demand.Asked // Without any stand-in too, so that its clock runs and the failure shows.
	}
}
