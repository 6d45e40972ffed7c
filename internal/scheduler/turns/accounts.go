package turns

import (
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/group"
)

const (
	// patience is how long a line waits for a pod that was called. That may be gated, deleted or behind higher priorities.
	patience = 100 * time.Millisecond
	// A lane is served until its cycles have cost laneTime, so that a cheap one is not held to the pace of a dear one. Each
	// call counts as leastTurn besides.
	laneTime  = 200 * time.Millisecond
	leastTurn = 5 * time.Millisecond
)

// accounts are those of the namespaces that have debt or a line. They are not safe for concurrent use.
type accounts struct {
	byNamespace map[string]*account
	// lines counts the accounts that have one.
	lines int
}

type account struct {
	debt
	// inCycle is true while a pod of the namespace is being scheduled. Its cost is unknown, so no other is called.
	inCycle bool

	// lanes has the pods that are set aside, oldest first. order has its keys, and the first is the next to be served.
	lanes  map[any][]*v1.Pod
	order  []any
	inLine sets.Set[types.UID]
	// serving is true once the first lane has had a call, and served is then what it has cost.
	serving bool
	served  time.Duration
	// called are the pods that may have one cycle. The line waits for the latest of them until awaited.
	called  sets.Set[types.UID]
	awaited time.Time

	// givenWay counts, for each database, the plans that have been broken off since one was finished.
	givenWay map[group.Key]int
}

// mustQueue reports whether a pod must wait in its namespace's line, unless it is excused. It uses up a call.
func (as *accounts) mustQueue(pod *v1.Pod, now time.Time) bool {
	a := as.byNamespace[pod.Namespace]
	if a != nil && a.called.Has(pod.UID) {
		a.called.Delete(pod.UID)
		a.awaited = time.Time{}
		return false
	}
	return as.takesTurns(pod.Namespace, now)
}

// isCalled reports whether it is a pod's turn in its namespace.
func (as *accounts) isCalled(pod *v1.Pod) bool {
	a := as.byNamespace[pod.Namespace]
	return a != nil && a.called.Has(pod.UID)
}

// takesTurns reports whether a namespace rests, or has a line.
func (as *accounts) takesTurns(namespace string, now time.Time) bool {
	a := as.byNamespace[namespace]
	return a != nil && (a.rest(now) > 0 || len(a.order) > 0)
}

// join puts a pod at the end of a lane. One that is in the line already keeps its place.
func (as *accounts) join(pod *v1.Pod, lane any) {
	a := as.open(pod.Namespace)
	if a.inLine.Has(pod.UID) {
		return
	}
	if len(a.order) == 0 {
		as.lines++
	}
	if len(a.lanes[lane]) == 0 {
		a.order = append(a.order, lane)
	}
	a.lanes[lane] = append(a.lanes[lane], pod)
	a.inLine.Insert(pod.UID)
}

// leave takes a pod out of its line, since it has a cycle without being called. Otherwise the line would call it while it is
// being bound, and wait for it in vain. Its place in the lane is dropped when that comes up.
func (as *accounts) leave(pod *v1.Pod) {
	if a := as.byNamespace[pod.Namespace]; a != nil {
		a.inLine.Delete(pod.UID)
	}
}

func (as *accounts) open(namespace string) *account {
	if as.byNamespace[namespace] == nil {
		as.byNamespace[namespace] = &account{
			lanes:    map[any][]*v1.Pod{},
			inLine:   sets.New[types.UID](),
			called:   sets.New[types.UID](),
			givenWay: map[group.Key]int{},
		}
	}
	return as.byNamespace[namespace]
}

// setInCycle notes that a cycle of a namespace begins or ends, and reports whether that has an account.
func (as *accounts) setInCycle(namespace string, inCycle bool) bool {
	a := as.byNamespace[namespace]
	if a != nil {
		a.inCycle = inCycle
	}
	return a != nil
}

// charge adds a costly cycle to a namespace's debt. Namespaces with a line split one share between them.
func (as *accounts) charge(namespace string, began, ended time.Time) {
	a := as.open(namespace)
	a.served += ended.Sub(began)
	a.incur(began, ended, max(as.lines, 1))
}

// notePlan counts a database's plan that has given way, and starts anew after one that has not.
func (as *accounts) notePlan(database group.Key, gaveWay bool) {
	a := as.byNamespace[database.Namespace]
	switch {
	case a == nil:
	case gaveWay:
		a.givenWay[database]++
	default:
		delete(a.givenWay, database)
	}
}

func (as *accounts) timesGivenWay(database group.Key) int {
	if a := as.byNamespace[database.Namespace]; a != nil {
		return a.givenWay[database]
	}
	return 0
}

// call returns the pod whose turn it is in a namespace, or nil. It passes over those that are no longer pending. If again
// is positive, the caller must ask again after so long. It must also ask after each cycle of the namespace, and each join.
func (as *accounts) call(namespace string, now time.Time, isPending func(*v1.Pod) bool) (_ *v1.Pod, again time.Duration) {
	a := as.byNamespace[namespace]
	if a == nil || a.inCycle {
		return nil, 0
	}
	if wait := max(a.rest(now), a.awaited.Sub(now)); wait > 0 {
		return nil, wait
	}
	for len(a.order) > 0 {
		pod := as.takeNext(a)
		stillWaits := a.inLine.Has(pod.UID) && isPending(pod)
		a.inLine.Delete(pod.UID)
		if stillWaits {
			a.called.Insert(pod.UID)
			a.awaited = now.Add(patience)
			return pod, patience
		}
	}
	owed := a.paidOff.Sub(now)
	if owed <= 0 {
		delete(as.byNamespace, namespace)
	}
	return nil, owed
}

// takeNext removes the first pod of the lane that is being served. A lane that has had its time goes to the back first.
func (as *accounts) takeNext(a *account) *v1.Pod {
	if a.serving && a.served >= laneTime {
		a.order = append(a.order[1:], a.order[0])
		a.serving = false
	}
	if !a.serving {
		a.serving = true
		a.served = 0
	}
	a.served += leastTurn

	lane := a.order[0]
	pod := a.lanes[lane][0]
	a.lanes[lane] = a.lanes[lane][1:]
	if len(a.lanes[lane]) == 0 {
		delete(a.lanes, lane)
		a.order = a.order[1:]
		a.serving = false
	}
	if len(a.order) == 0 {
		as.lines--
	}
	return pod
}
