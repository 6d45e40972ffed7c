package mover

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// soon is when a step that has failed is tried again.
	soon = time.Second
	// poll is how often a move looks at what no watch tells it of: an operator's status, a budget, or the state of other nodes.
	poll = 5 * time.Second
	// slowPoll is that for what is not expected to change.
	slowPoll = time.Minute
	// stepTimeout keeps a call that hangs from holding up the other moves of its namespace.
	stepTimeout = time.Minute
)

// Reconciler carries out moves.
type Reconciler struct {
	controller.Dependencies
	Limits Limits

	// admission is held from counting the moves under way until one more is.
	admission sync.Mutex
	deleted   deletedNodes
	metrics   *metrics
}

// pass is one reconciliation of a namespace.
type pass struct {
	*Reconciler
	namespace string
	// moves are the namespace's, as this pass has left them so far.
	moves  []*berth.MemberMove
	cached *groups.Reading
	// first is the fresh reading that the new moves share.
	first *groups.Reading
	// next is when to come back. It is zero if only an event calls for that.
	next time.Time
}

// Reconcile takes each move of a namespace one step on. It returns no error, since the wait that follows one would also delay
// the moves that are well.
func (r *Reconciler) Reconcile(ctx context.Context, namespace string) (reconcile.Result, error) {
	p := &pass{Reconciler: r, namespace: namespace, cached: r.Groups.Cached(r.Reader, namespace)}
	if p.attempt(ctx, nil, p.readMoves) {
		for _, m := range p.inOrder() {
			p.attempt(ctx, m, func(ctx context.Context) error { return p.advance(ctx, m) })
		}
		p.tidy(ctx)
		p.makeDueMoves(ctx)
	}
	if p.next.IsZero() {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: max(p.next.Sub(p.Clock.Now()), gather)}, nil
}

// attempt takes a step, and reports whether it has worked. If not, the namespace is tried again. m is the step's move, or nil.
func (p *pass) attempt(ctx context.Context, m *berth.MemberMove, step func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	err := step(ctx)
	if err == nil {
		return true
	}
	logger := klog.FromContext(ctx).WithValues("namespace", p.namespace, "move", klog.KObj(m))
	isBehind := apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
	if isBehind {
		logger.V(4).Info("Coming back to a step, since an object has changed", "err", err)
		p.after(soon)
		return false
	}
	logger.Error(err, "A step of a move has failed, and is tried again")
	p.recordFailure(m, err)
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		p.after(poll)
	} else {
		p.after(soon)
	}
	return false
}

func (p *pass) after(wait time.Duration) { p.at(p.Clock.Now().Add(wait)) }

// at has the namespace reconciled no later than a moment, which may be zero for never.
func (p *pass) at(moment time.Time) {
	if !moment.IsZero() && (p.next.IsZero() || moment.Before(p.next)) {
		p.next = moment
	}
}

// readMoves asks the API server if any move may do more than write its own status. On an old status it would repeat a step.
func (p *pass) readMoves(ctx context.Context) error {
	var err error
	p.moves, err = listMoves(ctx, p.Client, p.namespace)
	if err != nil {
		return err
	}
	mayAct := func(m *berth.MemberMove) bool {
		return move.UnderWay(m) || meta.IsStatusConditionTrue(m.Status.Conditions, berth.ConditionCleared)
	}
	if slices.ContainsFunc(p.moves, mayAct) {
		p.moves, err = listMoves(ctx, p.Reader, p.namespace)
	}
	return err
}

func listMoves(ctx context.Context, from client.Reader, namespace string, options ...client.ListOption) ([]*berth.MemberMove, error) {
	var list berth.MemberMoveList
	if err := from.List(ctx, &list, append(options, client.InNamespace(namespace))...); err != nil {
		return nil, err
	}
	moves := make([]*berth.MemberMove, len(list.Items))
	for i := range list.Items {
		moves[i] = &list.Items[i]
	}
	return moves, nil
}

// inOrder returns the moves in the order in which they get their turns: those under way, lost members, and then the oldest. A
// primary comes after its peers, so that it is switched over once.
func (p *pass) inOrder() []*berth.MemberMove {
	rank := func(m *berth.MemberMove) int {
		pod := p.Groups.Index.Pod(m.Namespace, m.Spec.Pod)
		switch {
		case move.UnderWay(m):
			return 0
		case m.Status.Lost:
			return 1
		case pod != nil && p.Groups.Index.Recognisers.MarksPrimary(pod.Labels):
			return 3
		default:
			return 2
		}
	}
	return slices.SortedFunc(slices.Values(p.moves), func(a, b *berth.MemberMove) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// advance takes a move's next step. The step works on a copy, so that the pass sees only what has been stored.
func (p *pass) advance(ctx context.Context, stored *berth.MemberMove) error {
	if stored.DeletionTimestamp != nil {
		return nil
	}
	s := &step{pass: p, stored: stored, move: stored.DeepCopy()}
	p.attempt(ctx, stored, s.seeBack)
	switch stored.Status.Phase {
	case "":
		return s.bind(ctx)
	case berth.MoveWaiting:
		return s.waiting(ctx)
	case berth.MoveReleasing:
		return s.releasing(ctx)
	case berth.MoveRebuilding, berth.MoveStalled:
		return s.rebuilding(ctx)
	case berth.MoveUndoing:
		return s.undoing(ctx)
	default:
		return s.ended(ctx)
	}
}

// sceneIn returns a database as a reading has it.
func (p *pass) sceneIn(ctx context.Context, reading *groups.Reading, key group.Key) (*move.Scene, error) {
	db, judge, err := reading.Database(ctx, key, p.Clock.Now())
	if err != nil {
		return nil, err
	}
	objects, err := reading.Objects(ctx, db.Recogniser)
	if err != nil {
		return nil, err
	}
	var namespace v1.Namespace
	if err := p.Client.Get(ctx, client.ObjectKey{Name: p.namespace}, &namespace); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	return move.NewScene(judge, db, move.Surroundings{
		Objects:   objects,
		Moves:     p.moves,
		Serves:    p.Groups.Settings.Serves,
		HandsOver: namespace.Labels[berth.LabelSchedule] == "enabled",
	}), nil
}

// freshScene returns a database as the API server has it now.
func (p *pass) freshScene(ctx context.Context, key group.Key) (*move.Scene, error) {
	reading, err := p.Groups.Fresh(ctx, p.Reader, p.namespace)
	if err != nil {
		return nil, err
	}
	return p.sceneIn(ctx, reading, key)
}

// sketch returns a database without its operator's resource, and so without any call. It says what is due, but is not to be checked.
func (p *pass) sketch(ctx context.Context, key group.Key) (*move.Scene, error) {
	db, judge, err := p.cached.Database(ctx, key, p.Clock.Now())
	if err != nil {
		return nil, err
	}
	return move.NewScene(judge, db, move.Surroundings{Moves: p.moves}), nil
}
