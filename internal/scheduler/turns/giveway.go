package turns

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

const (
	// firstSlice is how long a plan may keep others waiting. Each time that a database gives way, its next plan gets twice
	// as long, so it is finished in the end however busy the cluster is.
	firstSlice   = 100 * time.Millisecond
	maxDoublings = 12
	// lookEvery spaces the looks at the queue, each of which copies it.
	lookEvery = 20 * time.Millisecond
)

type contextKey struct{}

// MustGiveWay reports whether a plan has run for so long, while others wait, that it must be broken off. The caller must
// then refuse the pod and keep nothing. Nobody is told of that refusal, and the pod is tried again in its turn.
//
// ctx is that of the cycle. In a scheduler without turns, the answer is always no.
func MustGiveWay(ctx context.Context) bool {
	t, installed := ctx.Value(contextKey{}).(*turns)
	return installed && t.mustGiveWay()
}

type schedulePod = func(context.Context, framework.Framework, fwk.CycleState, *framework.QueuedPodInfo) (scheduler.ScheduleResult, error)

// offeringToGiveWay wraps the choice of a node, so that a planner can call MustGiveWay.
func (t *turns) offeringToGiveWay(schedule schedulePod) schedulePod {
	return func(
		ctx context.Context, profile framework.Framework, cycleState fwk.CycleState, info *framework.QueuedPodInfo,
	) (scheduler.ScheduleResult, error) {
		return schedule(context.WithValue(ctx, contextKey{}, t), profile, cycleState, info)
	}
}

func (t *turns) mustGiveWay() bool {
	c, isDue := t.lookIsDue()
	if !isDue {
		return false
	}
	waits := func(other *v1.Pod) bool { return t.isKeptWaiting(other, c.pod) }
	if !slices.ContainsFunc(t.queue.PodsInActiveQ(), waits) {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	c.gaveWay = true
	return true
}

// lookIsDue returns the current cycle, and whether it is time to see if it keeps anyone waiting.
func (t *turns) lookIsDue() (*cycle, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.current
	if c == nil {
		return nil, false
	}
	if c.nextLook.IsZero() {
		c.database = t.state.Objects.KeyOf(c.pod)
		c.nextLook = c.began.Add(firstSlice << min(t.accounts.timesGivenWay(c.database), maxDoublings))
	}
	now := t.clock.Now()
	if now.Before(c.nextLook) {
		return c, false
	}
	c.nextLook = now.Add(lookEvery)
	return c, true
}

// isKeptWaiting reports whether a queued pod has a better claim to the scheduler than the long plan of another: it comes
// back to its data, or is of another namespace that does not itself take turns.
func (t *turns) isKeptWaiting(queued, planned *v1.Pod) bool {
	if !saysRefused(queued) && t.state.Objects.HasAllVolumes(queued) {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return queued.Namespace != planned.Namespace && !t.accounts.takesTurns(queued.Namespace, t.clock.Now())
}
