package requeue

import (
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/refusal"
)

// The member that works out a group's refusal leads. Its hints and subscriptions cover all that the refusal rests on, as
// those of any refused pod do. The members that would get the same answer follow: they repeat it, and wait only for it to
// change.
//
// No wake-up is lost, because an answer is in doubt from the moment that its leader is woken, tried, bound or deleted, all of
// which end its subscriptions. Nobody can follow it then, and unless some member leads again, its followers are woken.

// doubtTime is how long followers wait for an answer in doubt to be given again. Waking them at once would cost each a cycle
// for every one of their leader's.
const doubtTime = time.Second

type answer struct {
	question Question
	refusal  refusal.Refusal
	message  string
	inDoubt  bool
}

// Lead offers a pod's refusal to the others that ask the same question. Its followers are woken if it reads differently
// than before. The caller must see afterwards that the pod is still pending, and else Forget it.
func (w *Waker) Lead(pod *v1.Pod, question Question, why refusal.Refusal) {
	next := &answer{question: question, refusal: why, message: why.Words().Message}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unshared {
		return
	}
	if earlier := w.answers[question]; earlier != nil && earlier.message != next.message {
		w.makeDue(question, 0, gather)
	}
	w.answers[question] = next
	w.subscribe(pod, Database(question.Database), 0)
	leader := w.waiters[pod.UID]
	leader.leads = append(leader.leads, next)
}

// Answer returns the refusal that stands for a question, and subscribes the pod to it. It returns nil if there is none for
// which applies is true. That is called with the lock held.
func (w *Waker) Answer(pod *v1.Pod, question Question, applies func(refusal.Refusal) bool) refusal.Refusal {
	w.mu.Lock()
	defer w.mu.Unlock()
	a := w.answers[question]
	if a == nil || a.inDoubt || !applies(a.refusal) {
		return nil
	}
	w.subscribe(pod, question, 0)
	return a.refusal
}

// Follow is for a pod that has been refused with an Answer. It ends the subscriptions that its leader has too. The policies
// are not among those, since they could change its question.
func (w *Waker) Follow(pod *v1.Pod) {
	w.mu.Lock()
	defer w.mu.Unlock()
	waiter := w.waiters[pod.UID]
	if waiter == nil || len(waiter.leads) > 0 {
		return
	}
	w.forget(pod.UID)
	w.subscribe(pod, PoliciesIn(pod.Namespace), 0)
	for _, topic := range waiter.topics {
		if question, ok := topic.(Question); ok {
			w.subscribe(pod, question, 0)
			w.waiters[pod.UID].follows = true
		}
	}
}

// ShareNothing has every pod work out its own refusal. It is for a scheduler whose queue does not run, where no event would
// put an answer in doubt.
func (w *Waker) ShareNothing() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unshared = true
}

// doubt notes that an answer's leader no longer stands for it.
func (w *Waker) doubt(a *answer) {
	a.inDoubt = true
	time.AfterFunc(doubtTime, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.answers[a.question] == a {
			delete(w.answers, a.question)
			w.makeDue(a.question, 0, gather)
		}
	})
}

// Leads reports whether a pod waits with an answer that others may follow.
func (w *Waker) Leads(uid types.UID) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.waiters[uid] != nil && len(w.waiters[uid].leads) > 0
}

func (w *Waker) follows(uid types.UID) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.waiters[uid] != nil && w.waiters[uid].follows
}

// SparingFollowers changes a plugin's events so that a follower is retried only for an edit of its own pod or claims.
func (w *Waker) SparingFollowers(events []fwk.ClusterEventWithHint) []fwk.ClusterEventWithHint {
	for i, event := range events {
		if event.Event.Resource == fwk.TargetPod || event.Event.Resource == fwk.PersistentVolumeClaim {
			continue
		}
		events[i].QueueingHintFn = func(logger klog.Logger, pod *v1.Pod, oldObj, newObj any) (fwk.QueueingHint, error) {
			switch {
			case w.follows(pod.UID):
				return fwk.QueueSkip, nil
			case event.QueueingHintFn == nil:
				return fwk.Queue, nil
			default:
				return event.QueueingHintFn(logger, pod, oldObj, newObj)
			}
		}
	}
	return events
}
