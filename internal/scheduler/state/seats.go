package state

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/state/ledger"
)

// seat is the room kept on one node for one member.
//
// A pinned member has its seat all the time, and it counts whenever the snapshot lacks the member's pod. If it were
// made when the pod is deleted, a pod woken by that same deletion could be quicker.
type seat struct {
	record   *record
	member   string
	groups   survival.Groups
	node     string
	podName  string
	requests Resources
	priority int32
	sizedBy  podVersion
	// planned is true for a member that has no data yet. The ledger keeps its disk under the name hold.
	planned bool
	hold    string
	// evicts is set if the member must preempt first. It has the pods that may go.
	evicts sets.Set[types.UID]
	// absent is true while the member has no pod. The seat ends when it has been so, or planned, for too long.
	absent  bool
	aged    time.Duration
	expired bool
}

type podVersion struct {
	uid        types.UID
	generation int64
}

func (c *Cluster) addSeat(s *seat) {
	c.dropSeat(s.record, s.member)
	s.record.seats[s.member] = s
	c.editNode(s.node, func(n *nodeRecord) { n.seats = append(n.seats, s) })
	if s.planned || s.absent {
		c.busy.Insert(s.record)
	}
}

// holdNames numbers the ledger's holds for seats. A seat can change its member, so that is no name for it.
var holdNames atomic.Int64

// planSeat gives a member without data a seat of the size of a pod and its disk.
func (c *Cluster) planSeat(s *seat, pod *v1.Pod, fit *ledger.Fit) {
	s.requests, s.priority = RequestsOf(pod), corev1helpers.PodPriority(pod)
	s.planned, s.hold = true, "seat/"+strconv.FormatInt(holdNames.Add(1), 10)
	c.Ledger.Seat(s.hold, fit, s.priority)
	c.addSeat(s)
}

// dropSeat ends a member's seat, if it has one, and retries the pods that it blocked.
func (c *Cluster) dropSeat(rec *record, member string) {
	if s := rec.seats[member]; s != nil {
		delete(rec.seats, member)
		c.editNode(s.node, func(n *nodeRecord) { n.seats = without(n.seats, s) })
		c.Ledger.Release(s.hold)
		c.waker.Wake(seatOn(s.node))
	}
}

func (c *Cluster) refreshSeats(rec *record, db *group.Database) {
	c.nameSeats(rec, db)
	members := make(sets.Set[string], len(db.Members))
	for _, m := range db.Members {
		members.Insert(m.Name)
		switch s := rec.seats[m.Name]; {
		case m.Pin.Nodes.Len() == 1 && (!m.Lost || m.Pod != nil):
			c.seatPinned(rec, db, m)
		case s == nil:
		case !s.planned || m.Lost && m.Pod == nil || m.Node != "" || m.Pin.Pinned() && s.evicts == nil:
			c.dropSeat(rec, m.Name)
		}
	}
	for member := range rec.seats {
		if !members.Has(member) {
			if rec.seats[member].planned && rec.waiting() > 0 {
				c.withdraw(rec, "the group has shrunk")
			}
			c.dropSeat(rec, member)
		}
	}
}

// nameSeats hands the seats of members that were only declared to the members that have come since.
func (c *Cluster) nameSeats(rec *record, db *group.Database) {
	var unnamed []*seat
	for _, s := range rec.seats {
		if group.Unnamed(s.member) {
			unnamed = append(unnamed, s)
		}
	}
	// Unnamed members are numbered from 0, so it is the last of them that has become a named one.
	slices.SortFunc(unnamed, func(a, b *seat) int {
		return cmp.Or(cmp.Compare(len(b.member), len(a.member)), cmp.Compare(b.member, a.member))
	})
	for _, m := range db.Members {
		if group.Unnamed(m.Name) || m.Node != "" || m.Pin.Pinned() || rec.seats[m.Name] != nil {
			continue
		}
		if i := slices.IndexFunc(unnamed, func(s *seat) bool { return s.groups == m.Groups }); i >= 0 {
			s := unnamed[i]
			unnamed = slices.Delete(unnamed, i, i+1)
			delete(rec.seats, s.member)
			s.member, s.podName = m.Name, m.PodName()
			rec.seats[m.Name] = s
		}
	}
}

// seatPinned keeps the seat of a member that is pinned to one node. Its size is that of its pod, or of its last one.
func (c *Cluster) seatPinned(rec *record, db *group.Database, m *group.Member) {
	s, pod := rec.seats[m.Name], m.Pod
	if pod == nil {
		if s != nil && !s.planned && s.node == m.Pin.Node {
			s.absent = true
			c.busy.Insert(rec)
			return
		}
		pod = db.Models([]*group.Member{m})[0].Pod
	}
	if pod == nil || !c.serves(pod) {
		c.dropSeat(rec, m.Name)
		return
	}
	if s != nil && !s.planned && s.node == m.Pin.Node && s.sizedBy == (podVersion{pod.UID, pod.Generation}) && !s.absent {
		return
	}
	next := &seat{
		sizedBy: podVersion{pod.UID, pod.Generation},
		record:  rec, member: m.Name, groups: m.Groups, node: m.Pin.Node, podName: m.PodName(),
		requests: RequestsOf(pod), priority: corev1helpers.PodPriority(pod), absent: m.Pod == nil,
	}
	if s != nil && !s.planned && s.node == next.node && s.podName == next.podName && s.priority == next.priority &&
		s.requests.MilliCPU <= next.requests.MilliCPU && s.requests.Memory <= next.requests.Memory {
		*s = *next // It blocks no less than before, so there is nobody to wake.
		return
	}
	c.addSeat(next)
}

func (c *Cluster) serves(pod *v1.Pod) bool {
	_, ok := c.profiles[pod.Spec.SchedulerName]
	return ok
}

// ageSeats expires seats, and reports whether any is still counting down.
func (c *Cluster) ageSeats(rec *record, elapsed time.Duration) (running bool) {
	for member, s := range rec.seats {
		if s.expired || !s.planned && !s.absent {
			continue
		}
		running = true
		// A member cannot come back to a node that is being serviced, so that time is not held against it.
		if node := c.Node(s.node); !s.planned && node != nil && (node.Spec.Unschedulable || !topology.Ready(node)) {
			continue
		}
		if s.aged += elapsed; s.aged < c.settings.SeatTimeout {
			continue
		}
		if s.planned {
			c.dropSeat(rec, member)
			c.mark(rec.key)
		} else {
			s.expired = true
			c.waker.Wake(seatOn(s.node))
		}
	}
	return running
}

// held sums the seats on a node that hold against a candidate, and returns one of them.
func (c *Cluster) held(candidate *Candidate, node fwk.NodeInfo) (held Resources, one *seat) {
	n := c.nodes[node.Node().Name]
	if n == nil {
		return held, nil
	}
	for _, s := range n.seats {
		if s.expired || s.priority < candidate.Storage.Priority ||
			s.record.key == candidate.Key && s.member == candidate.Member {
			continue
		}
		if !slices.ContainsFunc(node.GetPods(), func(info fwk.PodInfo) bool {
			return info.GetPod().Name == s.podName && info.GetPod().Namespace == s.record.key.Namespace
		}) {
			held.include(&s.requests)
			one = s
		}
	}
	return held, one
}

// Held returns the room that seats keep from a candidate on a node.
func (c *Cluster) Held(candidate *Candidate, node fwk.NodeInfo) Resources {
	c.mu.RLock()
	defer c.mu.RUnlock()
	held, _ := c.held(candidate, node)
	return held
}

// EachWaitingSeat calls visit for the seats whose members have no pod on their node.
func (c *Cluster) EachWaitingSeat(visit func(node string, requests *Resources)) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for rec := range c.busy {
		for _, s := range rec.seats {
			if !s.expired && (s.planned || s.absent) {
				visit(s.node, &s.requests)
			}
		}
	}
}

// Unseats returns the resource that a pod would take from the seats on a node, or "". If it would, it is retried when a
// seat there ends.
func (c *Cluster) Unseats(candidate *Candidate, pod *Resources, node fwk.NodeInfo) v1.ResourceName {
	c.mu.RLock()
	defer c.mu.RUnlock()
	used, one := c.held(candidate, node)
	if one == nil {
		return ""
	}
	used.add(node.GetRequested(), len(node.GetPods()))
	short := lacking(pod, &used, node.GetAllocatable())
	if short != "" {
		candidate.findings.seat.Store(new(c.describe(one, candidate.Pod.Namespace)))
		c.waker.Subscribe(candidate.Pod, seatOn(node.Node().Name))
	}
	return short
}

// describe says what a seat is for and when it ends. It names no database to the users of another namespace.
func (c *Cluster) describe(s *seat, namespace string) string {
	owner := "a member of " + foreignDatabase
	if s.record.key.Namespace == namespace {
		owner = "a member of group " + s.record.key.Name
	}
	return fmt.Sprintf("node %s keeps room for %s, until that is placed, is scaled away or has been missing for %s; "+
		"add room, or give this pod a higher priority", s.node, owner, c.settings.SeatTimeout)
}
