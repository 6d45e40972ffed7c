// Package moves owns what the scheduler knows of MemberMoves, and which of them it must look at again.
//
// By default the scheduler may not read them. There are then none, nothing is logged, and no pod waits.
package moves

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"berth.dev/berth/internal/kube/watch"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// firstReadPatience bounds the wait at start-up, and firstReadPoll is how often that looks.
	firstReadPatience = 5 * time.Second
	firstReadPoll     = 10 * time.Millisecond
	// denialPatience is how long moves count after the right to read them has gone. An API server refuses all while it starts.
	denialPatience = time.Minute
	// standInPrefix starts the UID of the pod that takes a move's subscriptions. No real UID has a slash.
	standInPrefix = "move/"
)

// Resource is that of MemberMoves.
var Resource = berth.GroupVersion.WithResource("membermoves")

// Ref names a move, and still says where its seat is once the move is deleted.
type Ref struct {
	Database group.Key
	UID      types.UID
}

// RefOf returns that of a move.
func RefOf(m *berth.MemberMove) Ref { return Ref{Database: move.KeyOf(m), UID: m.UID} }

// Moves is safe for concurrent use. It takes no other lock under its own.
type Moves struct {
	// Due has the moves that may need another answer. Only a leader takes from it.
	Due workqueue.TypedDelayingInterface[Ref]

	// changed is told of the database of each move that changes.
	changed func(group.Key)
	// resource is nil without an API server.
	resource *watch.Resource[*berth.MemberMove]

	mu sync.RWMutex
	// byDatabase has the moves that the controller has bound and that have not ended, by name. Its lists are never changed.
	byDatabase map[group.Key][]*berth.MemberMove
	// ended has the others that still carry a message of the scheduler's.
	ended map[Ref]*berth.MemberMove
	// deniedSince is zero while the moves can be read.
	deniedSince time.Time
	isDenied    bool
}

// New returns no moves. changed is called without a lock.
func New(ctx context.Context, changed func(group.Key)) *Moves {
	ms := &Moves{
		Due:        workqueue.NewTypedDelayingQueue[Ref](),
		changed:    changed,
		byDatabase: map[group.Key][]*berth.MemberMove{},
		ended:      map[Ref]*berth.MemberMove{},
	}
	context.AfterFunc(ctx, ms.Due.ShutDown)
	return ms
}

// Watch follows the moves on an API server until ctx ends. Call it before the informers start.
func (ms *Moves) Watch(ctx context.Context, server *rest.Config) error {
	clients, err := watch.NewClients(server)
	if err != nil {
		return fmt.Errorf("making a client for MemberMoves: %w", err)
	}
	ms.resource = watch.Observe(ctx, clients.UsuallyDenied(), Resource, convert, ms.Observe)
	return nil
}

func convert(object *unstructured.Unstructured) (*berth.MemberMove, error) {
	object.SetManagedFields(nil)
	object.SetAnnotations(nil)
	m := &berth.MemberMove{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, m); err != nil {
		return nil, err
	}
	return m, nil
}

// Observe takes the old and the new version of a move, either of which may be nil. A simulation calls it in place of a watch.
func (ms *Moves) Observe(before, after *berth.MemberMove) {
	for _, ref := range ms.replace(before, after) {
		ms.changed(ref.Database)
		// Which of a member's moves counts may have changed too.
		for _, other := range ms.Of(ref.Database) {
			ms.Due.Add(RefOf(other))
		}
		ms.Due.Add(ref)
	}
}

// replace returns the references of the versions that were or are kept.
func (ms *Moves) replace(before, after *berth.MemberMove) (touched []Ref) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if isOfInterest(before) {
		ref := RefOf(before)
		touched = append(touched, ref)
		delete(ms.ended, ref)
		isSame := func(m *berth.MemberMove) bool { return m.UID == ref.UID }
		ms.byDatabase[ref.Database] = slices.DeleteFunc(slices.Clone(ms.byDatabase[ref.Database]), isSame)
		if len(ms.byDatabase[ref.Database]) == 0 {
			delete(ms.byDatabase, ref.Database)
		}
	}
	if !isOfInterest(after) {
		return touched
	}
	ref := RefOf(after)
	if move.Ended(after) {
		ms.ended[ref] = after
	} else {
		list := append(slices.Clone(ms.byDatabase[ref.Database]), after)
		slices.SortFunc(list, func(a, b *berth.MemberMove) int { return cmp.Compare(a.Name, b.Name) })
		ms.byDatabase[ref.Database] = list
	}
	return slices.Compact(append(touched, ref))
}

func isOfInterest(m *berth.MemberMove) bool {
	return m != nil && m.Status.Group != "" && (!move.Ended(m) || HasMessages(m))
}

// Of returns a database's moves that have not ended. The caller must not change the list.
func (ms *Moves) Of(key group.Key) []*berth.MemberMove {
	ms.mu.RLock()
	defer ms.mu.RUnlock()
	if ms.isDenied {
		return nil
	}
	return ms.byDatabase[key]
}

// Get returns a move, or nil if the scheduler has nothing to do with it.
func (ms *Moves) Get(ref Ref) *berth.MemberMove {
	for _, m := range ms.Of(ref.Database) {
		if m.UID == ref.UID {
			return m
		}
	}
	ms.mu.RLock()
	defer ms.mu.RUnlock()
	if ms.isDenied {
		return nil
	}
	return ms.ended[ref]
}

// All returns the moves that have not ended, oldest first.
func (ms *Moves) All() []*berth.MemberMove {
	ms.mu.RLock()
	defer ms.mu.RUnlock()
	var all []*berth.MemberMove
	for _, list := range ms.byDatabase {
		all = append(all, list...)
	}
	slices.SortFunc(all, func(a, b *berth.MemberMove) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// StandInUID returns the UID under which a move subscribes to what may change its answer.
func StandInUID(uid types.UID) types.UID { return standInPrefix + uid }

// Wake makes the move of a stand-in due. It reports false for any other pod.
func (ms *Moves) Wake(pod *v1.Pod) bool {
	uid, isStandIn := strings.CutPrefix(string(pod.UID), standInPrefix)
	if !isStandIn {
		return false
	}
	for _, m := range ms.All() {
		if m.UID == types.UID(uid) {
			ms.Due.Add(RefOf(m))
		}
	}
	return true
}

// Tick forgets the moves once the right to read them has long been gone, so that a stale one holds no room and no pod.
func (ms *Moves) Tick(now time.Time) {
	if ms.resource == nil || !ms.noteAccess(ms.resource.Readable(), now) {
		return
	}
	for _, m := range ms.All() {
		ms.changed(move.KeyOf(m))
		ms.Due.Add(RefOf(m))
	}
}

func (ms *Moves) noteAccess(isReadable bool, now time.Time) (changed bool) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	switch {
	case isReadable:
		ms.deniedSince = time.Time{}
	case ms.deniedSince.IsZero():
		ms.deniedSince = now
	}
	wasDenied := ms.isDenied
	ms.isDenied = !isReadable && len(ms.byDatabase) > 0 && now.Sub(ms.deniedSince) > denialPatience
	return ms.isDenied != wasDenied
}

// AwaitFirstRead waits a short while for the moves to be listed or denied, so that their seats come before any pod.
func (ms *Moves) AwaitFirstRead(ctx context.Context) {
	if ms.resource == nil {
		return
	}
	isSettled := func(context.Context) (bool, error) { return ms.resource.Settled(), nil }
	_ = wait.PollUntilContextTimeout(ctx, firstReadPoll, firstReadPatience, true, isSettled) // The gate holds new members for longer.
}

// MayExist reports whether there may be moves that the scheduler is to know of.
func (ms *Moves) MayExist() bool { return ms.resource != nil && ms.resource.Status().Denial == nil }

// CatchUp blocks until a namespace's moves are as new as they were when the call began. It is no error that they are denied.
func (ms *Moves) CatchUp(ctx context.Context, namespace string) error {
	err := ms.resource.CatchUp(ctx, namespace)
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}
