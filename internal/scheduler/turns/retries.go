package turns

import (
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
type retries struct {
	debt
	// line has the pods that are set aside, highest priority first, and then oldest first.
	line   []*v1.Pod
	inLine sets.Set[types.UID]
	// called is the pod that may have one cycle. The line waits for it until awaited.
	called  types.UID
	awaited time.Time
	// inCycle is true while a retry is being scheduled. Its cost is unknown, so no other is called.
	inCycle bool
}

// mustQueue reports whether a retry must wait in the line. It uses up a call.
func (r *retries) mustQueue(pod *v1.Pod, now time.Time) bool {
	if pod.UID == r.called {
		r.called = ""
		r.awaited = time.Time{}
		return false
	}
	return r.rest(now) > 0 || len(r.line) > 0
}

// join puts a pod behind all that have at least its priority. One that is in the line already keeps its place.
func (r *retries) join(pod *v1.Pod) {
	if r.inLine.Has(pod.UID) {
		return
	}
	isOutranked := func(i int) bool { return corev1helpers.PodPriority(r.line[i]) < corev1helpers.PodPriority(pod) }
	r.line = slices.Insert(r.line, sort.Search(len(r.line), isOutranked), pod)
	r.inLine.Insert(pod.UID)
}

// call is like that of accounts. But a rest is only for the sake of others, so the line goes on if the queue is empty.
func (r *retries) call(now time.Time, queueIsEmpty bool, isPending func(*v1.Pod) bool) (_ *v1.Pod, again time.Duration) {
	switch {
	case len(r.line) == 0 || r.inCycle:
		return nil, 0
	case now.Before(r.awaited):
		return nil, r.awaited.Sub(now)
	case r.rest(now) > 0 && !queueIsEmpty:
		return nil, lookEvery
	}
	for len(r.line) > 0 {
		pod := r.line[0]
		r.line = slices.Delete(r.line, 0, 1)
		r.inLine.Delete(pod.UID)
		if isPending(pod) {
			r.called = pod.UID
			r.awaited = now.Add(patience)
			return pod, patience
		}
	}
	return nil, 0
}
