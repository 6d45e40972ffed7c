// Package gate owns which new members may enter the scheduling queue.
//
// Watches of different resources are not ordered. When one kubectl apply creates a policy and a StatefulSet, the pod can
// reach the scheduler before the policy, and a placement without the policy would be permanent. So a new member is held
// until Berth's watches have caught up with what the API server had when the pod was first seen.
//
// Catching up takes an API call. It is made on a goroutine of the pod's own, so a slow namespace holds up no other, and
// no scheduling cycle.
//
//	Ask ──▶ catchingUp ──────────────▶ open ──▶ Forget
//	            │                       ▲ │
//	            └─────▶ delayed ────────┘ │ Recheck fails
//	                       ▲──────────────┘
//
// A pod is delayed once a call has failed. That is reported, and the call is repeated until it succeeds.
package gate

import (
	"context"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// tryTimeout bounds one try, so that a watch that is stuck is reported.
	tryTimeout = 10 * time.Second
	// pause is the time between tries.
	pause = time.Second
	// passLifetime is how long after the gate has opened a pod may be placed without catching up again.
	passLifetime = time.Second
)

// Config is what a Gate works with. None of the functions is called with its lock held.
type Config struct {
	// Leading, if set, is closed once the scheduler holds its lease. A standby has a queue too, but must neither load the
	// API server for it nor report on pods that are the leader's.
	Leading <-chan struct{}
	// CatchUp blocks until what governs a pod is as new as it was on the API server when the call began.
	CatchUp func(context.Context, *v1.Pod) error
	// IsPending reports whether a pod still exists, and has no node.
	IsPending func(*v1.Pod) bool
	// Activate puts a pod that was held into the queue.
	Activate func(*v1.Pod)
	// Delayed is told of the first failure for a pod, and of each whose text differs from that of the one before.
	Delayed func(context.Context, *v1.Pod, error)
}

// Gate is safe for concurrent use. Only Recheck blocks.
type Gate struct {
	config Config
	// start runs a function on a goroutine that ends with the scheduler, or when the returned function is called.
	start func(func(context.Context)) context.CancelFunc

	mu   sync.Mutex
	pods map[types.UID]*entry
}

type phase int

const (
	catchingUp phase = iota
	delayed
	open
)

type entry struct {
	phase  phase
	cancel context.CancelFunc
	// pass is set when the gate opens, and taken by the pod's next cycle.
	pass Pass
}

// Pass says when the gate opened for a pod. The zero value is for one that has not come from the gate.
type Pass struct{ opened time.Time }

// IsFresh reports whether catching up again would be a waste.
func (p Pass) IsFresh() bool { return time.Since(p.opened) < passLifetime }

// New returns a Gate whose goroutines end with ctx.
func New(ctx context.Context, config Config) *Gate {
	start := func(run func(context.Context)) context.CancelFunc {
		ctx, cancel := context.WithCancel(ctx)
		go func() {
			defer cancel()
			run(ctx)
		}()
		return cancel
	}
	return &Gate{config: config, start: start, pods: map[types.UID]*entry{}}
}

// Ask reports whether the gate is open for a pod. The first call for a pod starts catching up.
func (g *Gate) Ask(pod *v1.Pod) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	e := g.pods[pod.UID]
	if e == nil {
		e = g.hold(pod, catchingUp)
	}
	return e.phase == open
}

// hold starts catching up for a pod that has no entry.
func (g *Gate) hold(pod *v1.Pod, first phase) *entry {
	e := &entry{phase: first}
	e.cancel = g.start(func(ctx context.Context) { g.catchUp(ctx, pod, e) })
	g.pods[pod.UID] = e
	return e
}

// TakePass returns a pod's pass. Only its first cycle gets one: a later cycle is caused by some change, and a policy may
// have come with that.
func (g *Gate) TakePass(uid types.UID) Pass {
	g.mu.Lock()
	defer g.mu.Unlock()
	e := g.pods[uid]
	if e == nil {
		return Pass{}
	}
	pass := e.pass
	e.pass = Pass{}
	return pass
}

// Recheck catches up once more for a pod that is past the gate. If that fails, the gate closes for it again.
func (g *Gate) Recheck(ctx context.Context, pod *v1.Pod) error {
	err := g.try(ctx, pod)
	if err == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.drop(pod.UID)
	g.hold(pod, delayed)
	return err
}

// IsDelayed reports whether a pod is held because catching up has failed.
func (g *Gate) IsDelayed(uid types.UID) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	e := g.pods[uid]
	return e != nil && e.phase == delayed
}

// LetPass stops catching up for a pod that enters the queue without the gate, so that it is not activated a second time.
// If the gate is open for it, it stays so.
func (g *Gate) LetPass(uid types.UID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if e := g.pods[uid]; e != nil && e.phase != open {
		g.drop(uid)
	}
}

// Forget drops a pod that has been bound or deleted.
func (g *Gate) Forget(uid types.UID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.drop(uid)
}

func (g *Gate) drop(uid types.UID) {
	if e := g.pods[uid]; e != nil {
		e.cancel()
		delete(g.pods, uid)
	}
}

func (g *Gate) catchUp(ctx context.Context, pod *v1.Pod, e *entry) {
	// The queue and Berth hear of a pod through different handlers, so Forget may have come before Ask. If the pod is
	// pending now that its entry exists, Forget is still to come.
	if !g.config.IsPending(pod) {
		g.Forget(pod.UID)
		return
	}

	if g.config.Leading != nil {
		select {
		case <-g.config.Leading:
		case <-ctx.Done():
			return
		}
	}

	told := ""
	err := wait.PollUntilContextCancel(ctx, pause, true, func(ctx context.Context) (bool, error) {
		err := g.try(ctx, pod)
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		if err == nil {
			return true, nil
		}
		g.enter(e, delayed)
		if err.Error() != told {
			told = err.Error()
			g.config.Delayed(ctx, pod, err)
		}
		return false, nil
	})
	if err != nil {
		return // The pod has been dropped, or the scheduler is stopping.
	}
	g.enter(e, open)
	g.config.Activate(pod)
}

// enter moves a pod to a phase.
func (g *Gate) enter(e *entry, next phase) {
	g.mu.Lock()
	defer g.mu.Unlock()
	e.phase = next
	if next == open {
		e.pass = Pass{opened: time.Now()}
	}
}

// CountDelayed returns how many pods are held because catching up has failed.
func (g *Gate) CountDelayed() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	count := 0
	for _, e := range g.pods {
		if e.phase == delayed {
			count++
		}
	}
	return count
}

func (g *Gate) try(ctx context.Context, pod *v1.Pod) error {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	return g.config.CatchUp(ctx, pod)
}
