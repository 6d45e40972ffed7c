package state

import (
	"cmp"
	"slices"
	"strconv"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/scheduler/state/ledger"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// MaxPreemptions is how often a pod may preempt without getting to run. The default scheduler does not see Berth's
	// nominations, and can refill the room each time.
	MaxPreemptions = 5
	// forgetPreemptions is when the count of a pod that is gone is dropped. A StatefulSet's next pod inherits it.
	forgetPreemptions = time.Hour
	// doomedTime is how long a victim counts as down although the informer does not show it terminating.
	doomedTime = time.Minute
)

type evictions struct {
	rounds map[types.NamespacedName]*rounds
	doomed map[types.UID]doomed
}

type rounds struct {
	count int
	last  time.Time
}

type doomed struct {
	key   group.Key
	until time.Time
}

func newEvictions() evictions {
	return evictions{map[types.NamespacedName]*rounds{}, map[types.UID]doomed{}}
}

func nameOf(pod *v1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
}

func (c *Cluster) podReady(pod *v1.Pod) {
	c.mu.Lock()
	delete(c.evictions.rounds, nameOf(pod))
	c.mu.Unlock()
	c.waker.Wake(healthOf(c.keyOf(pod)))
}

func (c *Cluster) expireEvictions(now time.Time) {
	for uid, d := range c.evictions.doomed {
		if !now.Before(d.until) {
			delete(c.evictions.doomed, uid)
			c.waker.Wake(healthOf(d.key))
		}
	}
	for name, r := range c.evictions.rounds {
		if now.Sub(r.last) > forgetPreemptions && c.Index.Pod(name.Namespace, name.Name) == nil {
			delete(c.evictions.rounds, name)
		}
	}
}

// OutOfPreemptions reports whether a pod has preempted MaxPreemptions times in vain.
func (c *Cluster) OutOfPreemptions(pod *v1.Pod) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	r := c.evictions.rounds[nameOf(pod)]
	return r != nil && r.count >= MaxPreemptions
}

// BarredFromPreempting reports whether a pod may not preempt, by its own policy or after MaxPreemptions.
func (c *Cluster) BarredFromPreempting(pod *v1.Pod) bool {
	policy := pod.Spec.PreemptionPolicy
	return policy != nil && *policy == v1.PreemptNever || c.OutOfPreemptions(pod)
}

// MayPreempt reports whether a pod may preempt, and any bound pod has a lower priority.
func (c *Cluster) MayPreempt(pod *v1.Pod) bool {
	if c.BarredFromPreempting(pod) {
		return false
	}
	return slices.ContainsFunc(c.Index.Pods.ListIndexFuncValues(podsByPriority), func(value string) bool {
		priority, err := strconv.Atoi(value)
		return err == nil && priority < int(corev1helpers.PodPriority(pod))
	})
}

// Preempting records that victims are being evicted from a node for a candidate. A member without data gets its seat
// there, so that its siblings do not preempt for the same domain.
func (c *Cluster) Preempting(candidate *Candidate, node string, victims []*v1.Pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pod, now := candidate.Pod, c.clock.Now()
	evicts, fresh := sets.New[types.UID](), false
	for _, victim := range victims {
		evicts.Insert(victim.UID)
		fresh = fresh || victim.DeletionTimestamp == nil && c.evictions.doomed[victim.UID].until.IsZero()
		c.evictions.doomed[victim.UID] = doomed{c.keyOf(victim), now.Add(doomedTime)}
	}
	if c.evictions.rounds[nameOf(pod)] == nil {
		c.evictions.rounds[nameOf(pod)] = &rounds{}
	}
	if r := c.evictions.rounds[nameOf(pod)]; fresh {
		r.count, r.last = r.count+1, now
	}

	if candidate.Member == "" || candidate.Storage.Pinned {
		return
	}
	rec := c.record(candidate.Key)
	if s := rec.seats[candidate.Member]; s == nil || s.node != node {
		// Without its disk, the victims could go for nothing.
		fit := &ledger.Fit{}
		if n := c.Node(node); n != nil {
			found, _ := c.Ledger.Fit(&candidate.Storage, n) // Its next cycle reports a shortfall.
			fit = cmp.Or(found, fit)
		}
		c.planSeat(&seat{record: rec, member: candidate.Member, node: node, podName: pod.Name, evicts: evicts}, pod, fit)
	}
}

// Guard keeps one cycle's preemption from taking a replicated group below its quorum. It is safe for concurrent use.
type Guard struct {
	cluster   *Cluster
	preemptor *v1.Pod

	mu        sync.Mutex
	standings map[group.Key]*standing
	spared    sets.Set[group.Key]
}

// standing is how a database is doing.
type standing struct {
	// spare is, by group, how many more members may go down.
	spare [survival.MaxGroups]int
	// members are those that are protected, by the UID of their pod.
	members map[types.UID]protected
}

type protected struct {
	groups survival.Groups
	up     bool
}

// NewGuard returns a Guard for one cycle.
func (c *Cluster) NewGuard(preemptor *v1.Pod) *Guard {
	return &Guard{cluster: c, preemptor: preemptor, standings: map[group.Key]*standing{}, spared: sets.New[group.Key]()}
}

// Budget is what is left to evict on one node.
type Budget struct {
	guard *Guard
	spent map[group.Key][survival.MaxGroups]int
}

// Budget starts a budget from which the given pods are already taken.
func (g *Guard) Budget(taken ...*v1.Pod) *Budget {
	b := &Budget{g, map[group.Key][survival.MaxGroups]int{}}
	for _, pod := range taken {
		b.Take(pod)
	}
	return b
}

// Take reports whether a pod may be evicted as well, and if so counts it.
func (b *Budget) Take(pod *v1.Pod) bool {
	id, member := b.guard.cluster.Index.Identify(pod)
	if !member {
		return true
	}
	s := b.guard.standing(id.Key)
	m, spent := s.members[pod.UID], b.spent[id.Key]
	for g := range spent {
		if !m.groups.Has(g) {
			continue
		}
		if m.up {
			spent[g]++
		}
		if spent[g] > s.spare[g] {
			b.guard.mu.Lock()
			defer b.guard.mu.Unlock()
			b.guard.spared.Insert(id.Key)
			return false
		}
	}
	b.spent[id.Key] = spent
	return true
}

// Spared describes, for the preemptor's event, the databases of which a member was refused.
func (g *Guard) Spared() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return describeTo(g.preemptor.Namespace, g.spared.UnsortedList())
}

func (g *Guard) standing(key group.Key) *standing {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.standings[key] == nil {
		g.cluster.waker.Subscribe(g.preemptor, healthOf(key))
		g.cluster.waker.Subscribe(g.preemptor, policiesIn(key.Namespace)) // What the group needs can change too.
		g.standings[key] = g.cluster.standing(key)
	}
	return g.standings[key]
}

func (c *Cluster) standing(key group.Key) *standing {
	c.mu.RLock()
	defer c.mu.RUnlock()
	db := c.resolve(key, nil, c.Fleet())
	s := &standing{members: map[types.UID]protected{}}
	var size, up, needed [survival.MaxGroups]int
	for _, m := range db.Members {
		for g := range size {
			if m.Groups.Has(g) {
				size[g]++
			}
		}
	}
	for _, m := range db.Members {
		// A member that is at Permit or bootstrapping is no copy yet, and a terminating one is going anyway.
		atPermit := c.records[key] != nil && c.records[key].holdsBack(m.Name)
		if m.Pod == nil || m.Pod.DeletionTimestamp != nil || m.Bootstrapping || atPermit {
			continue
		}
		p := protected{up: m.Serving() && c.evictions.doomed[m.Pod.UID].until.IsZero()}
		for g, quorum := range db.Quorums(c.Policy(db, m.Pod).Quorum, m) {
			if !m.Groups.Has(g) || size[g] < 2 {
				continue
			}
			p.groups |= 1 << g
			needed[g] = max(needed[g], db.Needed(g, quorum, size[g]))
			if quorum == berth.QuorumSharded {
				needed[g] = max(needed[g], size[g]-1) // Any two members may hold most copies of one shard.
			}
			if p.up {
				up[g]++
			}
		}
		s.members[m.Pod.UID] = p
	}
	unknown := c.needsUnknown(db)
	for g := range s.spare {
		s.spare[g] = up[g] - needed[g]
		if unknown {
			s.spare[g] = min(s.spare[g], 0) // Any copy that is up may be one that its writes wait for.
		}
	}
	return s
}

// Doomed reports whether preemption has chosen a pod as a victim.
func (c *Cluster) Doomed(pod *v1.Pod) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	_, doomed := c.evictions.doomed[pod.UID]
	return doomed
}
