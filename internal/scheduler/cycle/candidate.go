package cycle

import (
	"context"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/scheduler/state/ledger"
	"berth.dev/berth/internal/scheduler/state/promises"
	"berth.dev/berth/internal/source/objects"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const stateKey fwk.StateKey = "berth.dev/candidate"

// Candidate is who a scheduling cycle is about.
type Candidate struct {
	// Subject has the pod that is being scheduled, even in a probe for one of its siblings. Its Member is set by Join.
	promises.Subject
	// Storage has its claims, its priority, and whether it has data.
	Storage ledger.Request
	// Incomplete is true if it mounts a claim that does not exist.
	Incomplete bool
	// Probe is true in a cycle that only asks where a member would fit.
	Probe bool
	// PartOfStart is true if it waits at Permit for the other planned members of a new group.
	PartOfStart bool
	// SparesData is as in promises.Newcomer.
	SparesData bool
	// Evicts, if set, are the only members that it may preempt.
	Evicts sets.Set[types.UID]

	state  *state.State
	logger klog.Logger
	// findings are shared with the cycle's probes, which have copies of the candidate.
	findings *findings
	reserved bool
}

// Begin returns the candidate of a cycle. The first of Berth's PreFilters to call it makes it.
func Begin(ctx context.Context, s *state.State, cycleState fwk.CycleState, pod *v1.Pod) (*Candidate, error) {
	if candidate := In(cycleState); candidate != nil {
		return candidate, nil
	}
	// A pod waits only for what refused it in its latest cycle.
	s.Waker.Forget(pod.UID)
	s.Waker.Subscribe(pod, requeue.Nodes{})
	if err := s.Sync(ctx); err != nil {
		return nil, err
	}

	claims, complete := s.Objects.ClaimsOf(pod)
	key := s.Objects.KeyOf(pod)
	c := &Candidate{
		Subject:    promises.Subject{Pod: pod, Key: key},
		Storage:    ledger.Request{Claims: claims, Priority: corev1helpers.PodPriority(pod)},
		Incomplete: !complete,
		state:      s,
		logger:     klog.FromContext(ctx),
		findings:   &findings{},
	}
	c.Storage.Refused = c.lacksDisk
	c.Write(cycleState)
	return c, nil
}

// In returns the candidate of a cycle, or nil before any of Berth's PreFilters has run.
func In(cycleState fwk.CycleState) *Candidate {
	data, _ := cycleState.Read(stateKey) // The error says that it is missing.
	candidate, _ := data.(*Candidate)
	return candidate
}

// Write makes it the candidate of a cycle.
func (c *Candidate) Write(cycleState fwk.CycleState) { cycleState.Write(stateKey, c) }

// Clone implements fwk.StateData. A dry run of preemption changes nothing in a candidate, so it is shared.
func (c *Candidate) Clone() fwk.StateData { return c }

// IsMember reports whether the pod belongs to a database.
func (c *Candidate) IsMember() bool { return objects.IsDatabase(c.Key) }

// Join derives the database of a candidate that is a member, and fills in what depends on that. From then on its pod is
// tried again when the database or its policies change.
func (c *Candidate) Join() *promises.View {
	c.state.Waker.Subscribe(c.Pod, requeue.Database(c.Key))
	c.state.Waker.Subscribe(c.Pod, requeue.PoliciesIn(c.Key.Namespace))

	view := c.state.Promises.Refresh(c.Key, c.Pod)
	c.Member = view.Subject.Name
	c.Storage.Pinned = view.Subject.Returns()
	c.Storage.AddsDisk = view.AddsDisk
	c.Storage.DataOn = view.Subject.Pin.Node
	c.Storage.Seat = view.Planned[c.Member].Hold
	return view
}

// Succeed makes the candidate the successor of a move, whose seat is then its own.
func (c *Candidate) Succeed(m *berth.MemberMove, view *promises.View) {
	c.Move = m.UID
	if seat, isSeated := view.Moving[m.UID]; isSeated {
		c.Storage.Seat = seat.Hold
	}
}

// lacksDisk is told of each shortfall while the ledger is locked, so that no freed space can be missed.
func (c *Candidate) lacksDisk(shortfall *storage.Shortfall, node *v1.Node) {
	least := shortfall.Needed
	isPlaced := func(claim *v1.PersistentVolumeClaim) bool { return !storage.Unplaced(claim) }
	if slices.ContainsFunc(c.Storage.Claims, isPlaced) {
		// The room that the ledger announces has this pod's other claims taken off already, so any amount may do.
		least = math.MinInt64
	}
	c.state.Waker.SubscribeAbove(c.Pod, requeue.DiskIn(shortfall.Class), least)
	if shortfall.Obstacle == storage.SourceUnbound {
		c.state.Waker.Subscribe(c.Pod, requeue.Source{Namespace: c.Pod.Namespace, Name: shortfall.Source})
	}
	c.findings.noteShortfall(shortfall, node)
}
