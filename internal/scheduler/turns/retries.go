package turns

import (
	"maps"
	"slices"
	"sort"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
)

// retries is the one account of all retries in the cluster. Without it, many namespaces with a few hopeless pods each could
// take all of the scheduler's time, though none has more than its share. It is not safe for concurrent use.
//
// Its line is served in rounds. A pod is called once in a round, so one that is woken all the time starves no other.
type retries struct {
	debt
	// thisRound and nextRound have the pods that are set aside, highest priority first, and then oldest first.
	thisRound, nextRound []*v1.Pod
	inLine               sets.Set[types.UID]
	// served are the pods that have been called in this round.
	served sets.Set[types.UID]
	// called are the pods that may have one cycle. The line waits for the latest of them until awaited.
	called  map[types.UID]*v1.Pod
	awaited time.Time
	// inCycle is true while a retry is being scheduled. Its cost is unknown, so no other is called.
	inCycle bool
}

func newRetries() retries {
	return retries{inLine: sets.New[types.UID](), served: sets.New[types.UID](), called: map[types.UID]*v1.Pod{}}
}

// mustQueue reports whether a retry must wait in the line. It uses up a call.
func (r *retries) mustQueue(pod *v1.Pod, now time.Time) bool {
	if r.called[pod.UID] != nil {
		delete(r.called, pod.UID)
		r.awaited = time.Time{}
		return false
	}
	return r.rest(now) > 0 || r.inLine.Len() > 0
}

// join puts a pod behind all of its round that have at least its priority. One that is in the line already keeps its place.
func (r *retries) join(pod *v1.Pod) {
	if r.inLine.Has(pod.UID) {
		return
	}
	r.inLine.Insert(pod.UID)
	if r.served.Has(pod.UID) {
		r.nextRound = insertByPriority(r.nextRound, pod)
	} else {
		r.thisRound = insertByPriority(r.thisRound, pod)
	}
}

func insertByPriority(pods []*v1.Pod, pod *v1.Pod) []*v1.Pod {
	isOutranked := func(i int) bool { return corev1helpers.PodPriority(pods[i]) < corev1helpers.PodPriority(pod) }
	return slices.Insert(pods, sort.Search(len(pods), isOutranked), pod)
}

// leave takes a pod out of the line, if it is there, since it has a cycle without being called.
func (r *retries) leave(pod *v1.Pod) {
	if !r.inLine.Has(pod.UID) {
		return
	}
	r.inLine.Delete(pod.UID)
	isIt := func(other *v1.Pod) bool { return other.UID == pod.UID }
	r.thisRound = slices.DeleteFunc(r.thisRound, isIt)
	r.nextRound = slices.DeleteFunc(r.nextRound, isIt)
}

// charge adds a retry that has refused its pod. One that ran during a rest kept nobody waiting, so that rest is forgiven.
func (r *retries) charge(began, ended time.Time) {
	if r.rest(began) > 0 {
		r.paidOff = began.Add(credit)
	}
	r.incur(began, ended, 1)
}

// call is like that of accounts. But a rest is only for the sake of others, so the line goes on if the queue is empty.
func (r *retries) call(now time.Time, queueIsEmpty bool, isPending func(*v1.Pod) bool) (_ *v1.Pod, again time.Duration) {
	switch {
	case r.inLine.Len() == 0:
		r.beginRound(isPending)
		return nil, 0
	case r.inCycle:
		return nil, 0
	case now.Before(r.awaited):
		return nil, r.awaited.Sub(now)
	case r.rest(now) > 0 && !queueIsEmpty:
		return nil, lookEvery
	}
	for r.inLine.Len() > 0 {
		if len(r.thisRound) == 0 {
			r.beginRound(isPending)
		}
		pod := r.thisRound[0]
		r.thisRound = slices.Delete(r.thisRound, 0, 1)
		r.inLine.Delete(pod.UID)
		if isPending(pod) {
			r.served.Insert(pod.UID)
			r.called[pod.UID] = pod
			r.awaited = now.Add(patience)
			return pod, patience
		}
	}
	return nil, 0
}

// beginRound also forgets the pods that were called, and have gone without a cycle.
func (r *retries) beginRound(isPending func(*v1.Pod) bool) {
	r.thisRound, r.nextRound = r.nextRound, nil
	clear(r.served)
	maps.DeleteFunc(r.called, func(_ types.UID, pod *v1.Pod) bool { return !isPending(pod) })
}
