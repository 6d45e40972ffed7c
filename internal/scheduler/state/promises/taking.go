package promises

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/filters"
)

// Newcomer is a pod that may have to leave seats alone.
type Newcomer struct {
	// Subject is who the cycle is about.
	Subject
	// Model is the subject's pod or, in a probe, a sibling's.
	Model    *v1.Pod
	Priority int32
	// Pinned is true for a member with data. Seats hold only against what it asks for beyond what it had.
	Pinned bool
	// SparesData is true for such a member while it can wait for another node. It takes no seat of a member with data.
	SparesData bool
}

// Taking is what a pod would take from a seat.
type Taking struct {
	// What is a resource, or one of the names in package filters.
	What v1.ResourceName
	// Key is the seat's database.
	Key group.Key
}

// TakenOn returns what a pod would take from the seats on a node, or nil. The subject is then tried again when a seat
// there ends or shrinks, which cannot happen unseen while the lock is held.
func (p *Promises) TakenOn(n Newcomer, info fwk.NodeInfo) *Taking {
	p.mu.RLock()
	defer p.mu.RUnlock()
	seats := p.heldOn(n.Subject, n.Priority, info)
	if len(seats) == 0 {
		return nil
	}
	c := &contest{set: p.FiltersOf(n.Pod), info: info, namespace: n.Model.Namespace, pod: n.Model}
	var taking *Taking
	switch {
	case !n.Pinned:
		taking = c.taken(seats, anything)
	case n.SparesData:
		taking = c.takenFromData(seats)
	default:
		taking = c.takenByGrowth(p.seatOf(n.Subject), seats)
	}
	if taking != nil {
		p.waker.Subscribe(n.Pod, requeue.SeatOn(info.Node().Name))
	}
	return taking
}

// contest is one pod against the seats on one node.
type contest struct {
	set       *filters.Set
	info      fwk.NodeInfo
	namespace string
	pod       *v1.Pod
}

// taken returns the first thing that counts of those that the pod would take from some seats, or nil.
func (c *contest) taken(seats []*seat, counts func(v1.ResourceName) bool) *Taking {
	for _, what := range c.set.Lacking(c.pod, withPhantoms(c.info, seats)) {
		if counts(what) {
			return holderOf(what, seats).taking(what)
		}
	}
	if s := c.tooClose(footprintOf(c.pod, nil, Size{}), seats); s != nil && counts(filters.Distance) {
		return s.taking(filters.Distance)
	}
	return nil
}

func anything(v1.ResourceName) bool { return true }

// takenFromData is taken, for the seats of members with data.
func (c *contest) takenFromData(seats []*seat) *Taking {
	seats = slices.DeleteFunc(seats, (*seat).isAhead)
	if len(seats) == 0 {
		return nil
	}
	return c.taken(seats, anything)
}

func (s *seat) taking(what v1.ResourceName) *Taking {
	return &Taking{What: what, Key: s.record.key}
}

func withPhantoms(info fwk.NodeInfo, seats []*seat) fwk.NodeInfo {
	info = info.Snapshot()
	for _, s := range seats {
		addPod(info, s.phantom(s.namespace()))
	}
	return info
}

// holderOf returns the seat that keeps the most of something.
func holderOf(what v1.ResourceName, seats []*seat) *seat {
	amount := func(s *seat) int64 {
		switch what {
		case filters.HostPort:
			return int64(len(s.ports))
		case filters.AttachSlot:
			return int64(len(s.claims))
		default:
			quantity := s.size.Requests()[what]
			return quantity.MilliValue()
		}
	}
	return slices.MaxFunc(seats, func(a, b *seat) int { return cmp.Compare(amount(a), amount(b)) })
}

// tooClose returns a seat with whose member a pod may not share the node, by the anti-affinity of either, or nil.
func (c *contest) tooClose(pod *footprint, seats []*seat) *seat {
	own := c.set.AntiAffinity(c.namespace, pod.antiAffinity)
	isOnNode := func(key string) bool {
		_, labelled := c.info.Node().Labels[key]
		return labelled
	}
	for _, s := range seats {
		keys := slices.Concat(own.Against(s.namespace(), s.labels), s.repels(c.set, c.namespace, pod.labels))
		if slices.ContainsFunc(keys, isOnNode) {
			return s
		}
	}
	return nil
}

// takenByGrowth returns what a pinned member would take from its neighbours' seats beyond what it had, or nil. own may be
// nil. A member that had nothing on this one node, as far as anyone knows, is free of seats.
func (c *contest) takenByGrowth(own *seat, seats []*seat) *Taking {
	if own == nil || own.had == nil || own.node != c.info.Node().Name {
		return nil
	}
	// What two members both add, such as a port, must not keep each from the other.
	neighbours := make([]*seat, len(seats))
	for i, s := range seats {
		neighbours[i] = s.asAdmitted()
	}
	if c.takenBeyond(own.had, neighbours) == nil {
		return nil
	}

	// A seat that is of no help to its member now must not keep a second member from its data.
	everyone := append(slices.Clone(neighbours), own.asAdmitted())
	helped := slices.DeleteFunc(neighbours, func(s *seat) bool { return !c.couldReturn(s, everyone) })
	if len(helped) == 0 {
		return nil
	}
	return c.takenBeyond(own.had, helped)
}

// asAdmitted returns a copy of a seat that keeps nothing but what its member had.
func (s *seat) asAdmitted() *seat {
	admitted := *s
	if s.had != nil {
		admitted.footprint = s.had.withSize(s.size)
	}
	return &admitted
}

// takenBeyond is taken, without what a pod with an earlier footprint would have taken too.
func (c *contest) takenBeyond(had *footprint, seats []*seat) *Taking {
	asks := SizeOf(c.pod)
	return c.taken(seats, func(what v1.ResourceName) bool {
		switch what {
		case filters.Distance:
			return c.tooClose(had, seats) == nil
		case filters.HostPort, filters.AttachSlot:
			return !slices.Contains(c.set.Lacking(had.phantom(c.namespace), withPhantoms(c.info, seats)), what)
		default:
			return asks.exceedsIn(what, &had.size)
		}
	})
}

// couldReturn reports whether a seat's member would get its resources if it were scheduled now: the node has them, and
// its own growth would take none from the other seats.
func (c *contest) couldReturn(s *seat, all []*seat) bool {
	pod := s.comingPod()
	if len(c.set.LackingResources(pod, c.info)) > 0 {
		return false
	}
	asks := SizeOf(pod)
	if s.size.covers(&asks) {
		return true
	}
	others := without(slices.Clone(all), s)
	hasGrownIn := func(name v1.ResourceName) bool { return asks.exceedsIn(name, &s.size) }
	return !slices.ContainsFunc(c.set.LackingResources(pod, withPhantoms(c.info, others)), hasGrownIn)
}
