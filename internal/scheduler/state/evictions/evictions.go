package evictions

import (
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/kube/fence"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/profiles"
	"berth.dev/berth/internal/scheduler/state/promises"
	"berth.dev/berth/internal/source/objects"
)

const (
	// MaxRounds is how often a pod may preempt without getting to run. The default scheduler does not see Berth's
	// nominations, and can refill the room each time.
	MaxRounds = 5
	// roundsMemory is how long the count of a pod that is gone is kept. A StatefulSet's next pod inherits it.
	roundsMemory = time.Hour
	// doomedTime is how long a victim counts as down although the informer does not show it terminating. Its deletion can be
	// held back for as long as a leader outlasts an outage, and an informer can take a minute more to return.
	doomedTime = fence.Outage + 3*time.Minute
)

// Config is what Evictions work with.
type Config struct {
	Objects  *objects.Cache
	Profiles *profiles.Profiles
	Promises *promises.Promises
	Waker    *requeue.Waker
	Clock    clock.PassiveClock
}

// Evictions are the preemptions of one scheduler. It is safe for concurrent use.
type Evictions struct {
	objects  *objects.Cache
	profiles *profiles.Profiles
	promises *promises.Promises
	waker    *requeue.Waker
	clock    clock.PassiveClock

	mu sync.RWMutex
	// rounds are keyed by the preemptor's name, which outlasts a pod that the kubelet refuses.
	rounds map[types.NamespacedName]rounds
	doomed map[types.UID]victim
}

// rounds counts a pod's preemptions since it was last ready.
type rounds struct {
	count int
	last  time.Time
}

// victim is a pod that is being evicted.
type victim struct {
	key   group.Key
	until time.Time
}

// New returns no evictions.
func New(config Config) *Evictions {
	return &Evictions{
		objects:  config.Objects,
		profiles: config.Profiles,
		promises: config.Promises,
		waker:    config.Waker,
		clock:    config.Clock,
		rounds:   map[types.NamespacedName]rounds{},
		doomed:   map[types.UID]victim{},
	}
}

func nameOf(pod *v1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
}

// Record notes that victims are being evicted for a pod. It counts as a round if any of them was not on its way out yet.
func (e *Evictions) Record(preemptor *v1.Pod, victims []*v1.Pod) {
	now := e.clock.Now()
	e.mu.Lock()
	defer e.mu.Unlock()

	isNewRound := false
	for _, pod := range victims {
		_, wasDoomed := e.doomed[pod.UID]
		if !wasDoomed && pod.DeletionTimestamp == nil {
			isNewRound = true
		}
		e.doomed[pod.UID] = victim{key: e.objects.KeyOf(pod), until: now.Add(doomedTime)}
	}
	if isNewRound {
		name := nameOf(preemptor)
		e.rounds[name] = rounds{count: e.rounds[name].count + 1, last: now}
	}
}

// PodReady handles a pod that has become ready. Its preemptions were not in vain, and its group may have a member to spare.
func (e *Evictions) PodReady(pod *v1.Pod) {
	e.mu.Lock()
	delete(e.rounds, nameOf(pod))
	e.mu.Unlock()
	e.waker.Wake(requeue.HealthOf(e.objects.KeyOf(pod)))
}

// Expire forgets the victims and the counts whose time is up. Call it about once a second.
func (e *Evictions) Expire() {
	now := e.clock.Now()
	e.mu.Lock()
	defer e.mu.Unlock()
	for uid, v := range e.doomed {
		if !now.Before(v.until) {
			delete(e.doomed, uid)
			e.waker.Wake(requeue.HealthOf(v.key))
		}
	}
	for name, r := range e.rounds {
		if now.Sub(r.last) > roundsMemory && e.objects.Pod(name.Namespace, name.Name) == nil {
			delete(e.rounds, name)
		}
	}
}

// Doomed reports whether preemption has chosen a pod as a victim.
func (e *Evictions) Doomed(pod *v1.Pod) bool {
	e.mu.RLock()
	defer e.mu.RUnlock()
	_, doomed := e.doomed[pod.UID]
	return doomed
}

// OutOfRounds reports whether a pod has preempted MaxRounds times in vain.
func (e *Evictions) OutOfRounds(pod *v1.Pod) bool {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.rounds[nameOf(pod)].count >= MaxRounds
}

// Barred reports whether a pod may not preempt, by its own policy or because it is out of rounds.
func (e *Evictions) Barred(pod *v1.Pod) bool {
	never := ptr.Deref(pod.Spec.PreemptionPolicy, "") == v1.PreemptNever
	return never || e.OutOfRounds(pod)
}

// WorthTrying reports whether a pod may preempt, and there is any pod that it outranks.
func (e *Evictions) WorthTrying(pod *v1.Pod) bool {
	return !e.Barred(pod) && e.objects.AnyBoundBelow(corev1helpers.PodPriority(pod))
}
