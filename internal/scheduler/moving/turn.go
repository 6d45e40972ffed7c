package moving

import (
	"context"

	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// turn is the right to use the scheduler's snapshot and its filters, and to give out room. The scheduling goroutine has it except
// while it waits for the queue. It is a channel, since that serves those who wait in order.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

// take reports false if ctx has ended first.
func (t turn) take(ctx context.Context) bool {
	select {
	case t <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (t turn) give() { <-t }

type nextEntityFn = func(klog.Logger) (framework.QueuedEntityInfo, error)

// around has the scheduling goroutine take the turn with each entry of the queue, and give it up when it asks for the next.
func (t turn) around(ctx context.Context, next nextEntityFn) nextEntityFn {
	hasTurn := false
	return func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		if hasTurn {
			t.give()
		}
		entity, err := next(logger)
		hasTurn = t.take(ctx)
		if !hasTurn {
			return nil, nil //nolint:nilnil // That is how a queue says that it is closed.
		}
		return entity, err
	}
}
