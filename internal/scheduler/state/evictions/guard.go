package evictions

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/requeue"
)

// Guard keeps one cycle's preemption from taking a replicated group below its quorum. It judges each database once, so
// that all the cycle's dry runs agree. Those run in parallel, and it is safe for concurrent use.
type Guard struct {
	evictions *Evictions
	preemptor *v1.Pod

	mu        sync.Mutex
	standings map[group.Key]*standing
	// spared are the databases of which a member has been refused as a victim.
	spared sets.Set[types.NamespacedName]
}

// NewGuard returns a Guard for one cycle of a pod.
func (e *Evictions) NewGuard(preemptor *v1.Pod) *Guard {
	return &Guard{
		evictions: e,
		preemptor: preemptor,
		standings: map[group.Key]*standing{},
		spared:    sets.New[types.NamespacedName](),
	}
}

// Spared returns the databases that were left alone, as far as the preemptor's owner may know of them.
func (g *Guard) Spared() refusal.Databases {
	g.mu.Lock()
	defer g.mu.Unlock()
	return refusal.DatabasesSeenFrom(g.preemptor.Namespace, g.spared.UnsortedList())
}

func (g *Guard) spare(key group.Key) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.spared.Insert(types.NamespacedName{Namespace: key.Namespace, Name: key.Name})
}

func (g *Guard) standingOf(key group.Key) *standing {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.standings[key] == nil {
		// The preemptor is tried again when the database has more members up, or needs fewer.
		g.evictions.waker.Subscribe(g.preemptor, requeue.HealthOf(key))
		g.evictions.waker.Subscribe(g.preemptor, requeue.PoliciesIn(key.Namespace))
		g.standings[key] = g.evictions.standingOf(key)
	}
	return g.standings[key]
}

// Budget is what one set of victims may still take. It is for one goroutine.
type Budget struct {
	guard *Guard
	// spent counts the members that were up, and have been taken.
	spent map[group.Key]byGroup
}

// Budget starts a budget from which the given pods are taken already.
func (g *Guard) Budget(taken ...*v1.Pod) *Budget {
	b := &Budget{guard: g, spent: map[group.Key]byGroup{}}
	for _, pod := range taken {
		b.Take(pod)
	}
	return b
}

// Take reports whether a pod may be evicted as well, and if so counts it.
func (b *Budget) Take(pod *v1.Pod) bool {
	id, isMember := b.guard.evictions.objects.Identify(pod)
	if !isMember {
		return true
	}
	standing := b.guard.standingOf(id.Key)
	member := standing.members[pod.UID]
	if !member.up {
		return true // Its group has no fewer members up without it.
	}
	spent := b.spent[id.Key]
	for g := range spent {
		if !member.groups.Has(g) {
			continue
		}
		spent[g]++
		if spent[g] > standing.spare[g] {
			b.guard.spare(id.Key)
			return false
		}
	}
	b.spent[id.Key] = spent
	return true
}

// Evictable returns those of a node's possible victims that a pod of the given priority may evict all together. The
// budget goes to the lowest priorities first. A pod for which mustStay is true is no victim, and costs nothing.
func (b *Budget) Evictable(possible []*preemption.DomainVictim, priority int32, mustStay func(*v1.Pod) bool) []*preemption.DomainVictim {
	lowestFirst := slices.SortedStableFunc(slices.Values(possible), func(x, y *preemption.DomainVictim) int {
		return cmp.Compare(x.Priority(), y.Priority())
	})
	return b.EvictableInOrder(lowestFirst, priority, mustStay)
}

// EvictableInOrder is Evictable with the budget going to the first victims first.
func (b *Budget) EvictableInOrder(
	possible []*preemption.DomainVictim, priority int32, mustStay func(*v1.Pod) bool,
) []*preemption.DomainVictim {
	var evictable []*preemption.DomainVictim
	for _, victim := range possible {
		if victim.Priority() >= priority {
			continue
		}
		taken := b.takeAll(victim, mustStay)
		if taken {
			evictable = append(evictable, victim)
		}
	}
	return evictable
}

// takeAll takes the pods of a victim, which has several if it is a native gang. It takes all or none.
func (b *Budget) takeAll(victim *preemption.DomainVictim, mustStay func(*v1.Pod) bool) bool {
	before := b.spent
	if len(victim.Pods()) > 1 {
		before = maps.Clone(b.spent)
	}
	for _, info := range victim.Pods() {
		taken := false
		if !mustStay(info.GetPod()) {
			taken = b.Take(info.GetPod())
		}
		if !taken {
			b.spent = before
			return false
		}
	}
	return true
}
