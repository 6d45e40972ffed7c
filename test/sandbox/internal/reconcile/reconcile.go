package reconcile

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

// Queue hands each key to one worker at a time, and retries a key whose sync failed.
type Queue[K comparable] struct {
	workqueue.TypedRateLimitingInterface[K]
	sync func(context.Context, K) error
}

// NewQueue returns a queue that passes its keys to sync once Run is called.
func NewQueue[K comparable](sync func(context.Context, K) error) *Queue[K] {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[K](10*time.Millisecond, 2*time.Second)
	return &Queue[K]{TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueue(backoff), sync: sync}
}

// Run works on the queue until ctx ends.
func (q *Queue[K]) Run(ctx context.Context, workers int) {
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			for ctx.Err() == nil {
				q.processNext(ctx)
			}
		})
	}
	<-ctx.Done()
	q.ShutDown()
	wg.Wait()
}

func (q *Queue[K]) processNext(ctx context.Context) {
	key, shutdown := q.Get()
	if shutdown {
		return
	}
	defer q.Done(key)
	if err := q.sync(ctx, key); err != nil {
		klog.FromContext(ctx).V(2).Info("Retrying", "key", key, "err", err)
		q.AddRateLimited(key)
		return
	}
	q.Forget(key)
}
