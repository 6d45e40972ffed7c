package requeue

import (
	"context"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
)

// gather is how long a wake-up waits for others of the same pod. An activated pod skips its back-off, so this also
// bounds how often it is tried.
const gather = 50 * time.Millisecond

// Waker holds subscriptions, each of which fires once. Its methods never block, and may be called with any lock held.
type Waker struct {
	due workqueue.TypedDelayingInterface[types.UID]

	mu      sync.Mutex
	waiters map[types.UID]*waiter
	// topics has, for each subscriber, the least amount that is worth waking it for.
	topics map[Topic]map[types.UID]int64
	// answers are the refusals that pods share. See shared.go.
	answers  map[Question]*answer
	unshared bool
}

type waiter struct {
	pod    *v1.Pod
	topics []Topic
	// leads are the answers that it has worked out. follows is true if it waits only for another's.
	leads   []*answer
	follows bool
	// vacancy is nil if any pod's departure may help it.
	vacancy *Vacancy
}

// New returns a Waker that calls activate, from a goroutine of its own, until ctx ends.
func New(ctx context.Context, activate func(*v1.Pod)) *Waker {
	w := &Waker{
		due:     workqueue.NewTypedDelayingQueue[types.UID](),
		waiters: map[types.UID]*waiter{},
		topics:  map[Topic]map[types.UID]int64{},
		answers: map[Question]*answer{},
	}
	context.AfterFunc(ctx, w.due.ShutDown)
	go w.run(activate)
	return w
}

// run activates pods as they fall due. Activating takes the queue's lock, so it must not happen under a caller's.
func (w *Waker) run(activate func(*v1.Pod)) {
	for {
		uid, shutdown := w.due.Get()
		if shutdown {
			return
		}
		pod := w.Forget(uid)
		if pod != nil {
			activate(pod)
		}
		w.due.Done(uid)
	}
}

// Subscribe asks to wake a pod for a topic. Call it before reading the state that the topic stands for, or under the
// same lock. Otherwise a change between the two would wake nobody.
func (w *Waker) Subscribe(pod *v1.Pod, topic Topic) { w.SubscribeAbove(pod, topic, 0) }

// SubscribeAbove is Subscribe for a topic that comes with an amount, of which the pod needs at least so much.
func (w *Waker) SubscribeAbove(pod *v1.Pod, topic Topic, least int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.subscribe(pod, topic, least)
}

func (w *Waker) subscribe(pod *v1.Pod, topic Topic, least int64) {
	if w.waiters[pod.UID] == nil {
		w.waiters[pod.UID] = &waiter{pod: pod}
	}
	if w.topics[topic] == nil {
		w.topics[topic] = map[types.UID]int64{}
	}
	if earlier, subscribed := w.topics[topic][pod.UID]; subscribed {
		least = min(least, earlier)
	} else {
		w.waiters[pod.UID].topics = append(w.waiters[pod.UID].topics, topic)
	}
	w.topics[topic][pod.UID] = least
}

// Forget ends a pod's subscriptions, and returns the pod if it had any.
func (w *Waker) Forget(uid types.UID) *v1.Pod {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.forget(uid)
}

func (w *Waker) forget(uid types.UID) *v1.Pod {
	waiter := w.waiters[uid]
	if waiter == nil {
		return nil
	}
	delete(w.waiters, uid)
	for _, topic := range waiter.topics {
		delete(w.topics[topic], uid)
		if len(w.topics[topic]) == 0 {
			delete(w.topics, topic)
		}
	}
	for _, a := range waiter.leads {
		w.doubt(a)
	}
	return waiter.pod
}

// Wake wakes a topic's subscribers.
func (w *Waker) Wake(topic Topic) { w.wake(topic, 0, gather) }

// WakeAfter wakes a topic's subscribers after a delay.
func (w *Waker) WakeAfter(topic Topic, delay time.Duration) { w.wake(topic, 0, delay) }

// Offer wakes the subscribers that need no more than the amount.
func (w *Waker) Offer(topic Topic, amount int64) { w.wake(topic, amount, gather) }

func (w *Waker) wake(topic Topic, amount int64, delay time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.makeDue(topic, amount, delay)
}

func (w *Waker) makeDue(topic Topic, amount int64, delay time.Duration) {
	for uid, least := range w.topics[topic] {
		if least <= amount {
			w.due.AddAfter(uid, delay)
		}
	}
}
