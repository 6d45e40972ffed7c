package planner

import (
	"cmp"
	"context"
	"iter"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/planner/probe"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/scheduler/state/moves"
	"berth.dev/berth/internal/scheduler/state/promises"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Successor is the member that a move will make, as far as it can be known now. Use it while no cycle runs, and only once.
type Successor struct {
	Move *berth.MemberMove
	// Arrived is set if the successor needs no seat any more: see [move.HasArrived].
	Arrived *group.Member
	// Binding is true while a pod of the member, or the successor's, has been given a node and is not seen bound.
	Binding bool
	// Member is the successor, and Model what it will look like. Model.Pod is nil if nothing says so, or it has arrived.
	Member *group.Member
	Model  group.Model

	state *state.State
	view  *promises.View
	// leaving is the pod that it replaces, if that has a node.
	leaving *v1.Pod
}

// FindSuccessor derives a move's database, and changes it as the move will.
func FindSuccessor(s *state.State, m *berth.MemberMove) *Successor {
	key := move.KeyOf(m)
	view := s.Promises.View(key)
	coming := move.Coming(view.Database, m, s.Moves.Of(key))
	namesake := view.Member(m.Status.Member)
	x := &Successor{Move: m, Binding: isBinding(coming) || isBinding(namesake), state: s, view: view}
	if move.HasArrived(m, coming) {
		x.Arrived = coming
		return x
	}

	x.Member = cmp.Or(coming, namesake)
	if x.Member == nil {
		x.Member = view.Vacancy(m.Status.Member)
	}
	if x.Member == nil {
		return x
	}
	if x.Member.Pod != nil && x.Member.Pod.Spec.NodeName != "" {
		x.leaving = x.Member.Pod
	}
	view.Unseat(x.Member)
	if coming == nil && m.Status.Method != berth.MethodEvict {
		view.Empty(x.Member)
	}
	x.Model = view.Models([]*group.Member{x.Member})[0]
	return x
}

func isBinding(member *group.Member) bool {
	return member != nil && member.Node != "" && member.Pod != nil && member.Pod.Spec.NodeName == ""
}

// Seating is the outcome of planning a successor.
type Seating struct {
	// Node has the seat. It is empty if there is none, and Refusal then says why.
	Node    string
	Refusal refusal.Refusal
	// Decision is set if a node is all that the successor lacks.
	Decision *Decision
}

// Seat gives the successor a seat, or ends the one that it has. It must have a model, and nodes must be the current snapshot's.
// The move is made due when something changes that Berth wakes pods for.
func (x *Successor) Seat(ctx context.Context, profile *probe.Profile, nodes []fwk.NodeInfo) (Seating, error) {
	p, err := x.planner(ctx, profile, nodes)
	if err != nil {
		return Seating{}, err
	}
	seating := p.seatSuccessor(ctx)
	if err := p.Prober.Err(); err != nil && seating.Node == "" {
		// The seat stays, since a plugin's error says nothing of it.
		return Seating{}, err
	}
	_, isOverQuota := seating.Refusal.(refusal.SeatDenied)
	if seating.Node == "" && !isOverQuota {
		x.state.Promises.UnseatMove(x.view.Key, x.Move.UID)
	}
	return seating, nil
}

func (x *Successor) planner(ctx context.Context, profile *probe.Profile, nodes []fwk.NodeInfo) (*Planner, error) {
	s := x.state
	// No pod is in a cycle for the move. A stand-in takes the subscriptions that the filters make.
	standIn := *x.Model.Pod
	standIn.UID = moves.StandInUID(x.Move.UID)
	standIn.Spec.SchedulerName = profile.Name()
	candidate, err := cycle.Begin(ctx, s, framework.NewCycleState(), &standIn)
	if err != nil {
		return nil, err
	}
	s.Waker.Subscribe(&standIn, requeue.Database(x.view.Key))
	s.Waker.Subscribe(&standIn, requeue.PoliciesIn(x.view.Key.Namespace))
	candidate.Key = x.view.Key
	candidate.Member = x.Member.Name
	candidate.Storage.Claims = x.Model.Claims
	candidate.Succeed(x.Move, x.view)

	prospects := s.Horizon.Prospects(x.view.Fleet)
	x.view.Fleet = prospects.Fleet
	return &Planner{
		State:     s,
		Candidate: candidate,
		View:      x.view,
		Prospects: prospects,
		Prober:    profile.Begin(candidate, x.view.Fleet, nodes),
		Move:      x.Move,
		ahead:     x,
	}, nil
}

func (p *Planner) seatSuccessor(ctx context.Context) Seating {
	if p.View.Err != nil {
		return Seating{Refusal: refusal.Upstream{Message: p.View.Err.Error()}}
	}
	if doubt := p.State.Profiles.Doubt(p.View.Database, p.Candidate.Pod); doubt != nil {
		return Seating{Refusal: doubt}
	}
	decision := p.Decide(ctx)
	if !decision.Fits {
		seating := Seating{Refusal: cmp.Or(decision.Awaited, decision.Refusal)}
		if _, isSteered := decision.Refusal.(refusal.Steered); isSteered || decision.Awaited != nil {
			seating.Decision = decision
		}
		return seating
	}

	node := decision.Nodes.First()
	model := p.problem.Models[p.problem.Subject]
	room := probe.RoomOf(model)
	before, hadSeat := p.View.Moving[p.Move.UID]
	if !hadSeat {
		allowed, _ := p.allowance([]placement{{Assignment: promises.Assignment{Member: p.View.Subject}, index: p.problem.Subject}})
		if !allowed.Take(room) {
			return Seating{Refusal: refusal.SeatDenied{Member: p.Move.Status.Member}}
		}
	}
	seat := p.State.Promises.SeatMove(p.View.Key, p.Move.UID, promises.Assignment{
		Member: p.View.Subject,
		Pod:    model.Pod,
		Claims: model.Claims,
		Node:   p.View.Fleet.Node(node).Name,
		Disk:   p.subject.Place(ctx, model.Pod, probe.Choice{Node: node}),
	}, room)
	if seat.OverQuota {
		return Seating{Refusal: refusal.SeatDenied{Member: p.Move.Status.Member, ByQuota: true}}
	}
	if seat.Node != before.Node {
		klog.FromContext(ctx).V(2).Info("Seated the successor of a move", "move", klog.KObj(p.Move), "group", p.View.Key,
			"node", seat.Node, "before", before.Node)
	}
	return Seating{Node: seat.Node}
}

// probeSubject returns the probe for the subject's pod, or for the one that a successor will have.
func (p *Planner) probeSubject(ctx context.Context) *probe.Probe {
	if p.ahead == nil {
		return p.Prober.Subject(ctx)
	}
	return p.Prober.Successor(ctx, p.problem.Models[p.problem.Subject], p.ahead.leaving)
}

// neighbourhood leaves out the pod that a successor replaces.
func (p *Planner) neighbourhood() problem.Neighbourhood {
	around := p.Prober.Neighbourhood()
	if p.ahead != nil && p.ahead.leaving != nil {
		around.All = withoutPod(around.All, p.ahead.leaving)
		around.Repelling = withoutPod(around.Repelling, p.ahead.leaving)
	}
	return around
}

func withoutPod(neighbours iter.Seq[problem.Neighbour], pod *v1.Pod) iter.Seq[problem.Neighbour] {
	return func(yield func(problem.Neighbour) bool) {
		for neighbour := range neighbours {
			if neighbour.Pod.UID != pod.UID && !yield(neighbour) {
				return
			}
		}
	}
}

// ResumeMoves seats the successors again for which an earlier scheduler kept room in a profile. Members have been released on
// that promise, so call it before any pod is placed.
func ResumeMoves(ctx context.Context, s *state.State, profile *probe.Profile, nodes []fwk.NodeInfo) {
	for _, m := range s.Moves.All() {
		if m.Status.To == "" || move.Counting(s.Moves.Of(move.KeyOf(m)), m.Status.Member) != m {
			continue
		}
		x := FindSuccessor(s, m)
		if x.Model.Pod == nil || s.Profiles.Placing(x.Model.Pod) != profile.Name() {
			continue
		}
		if _, err := x.Seat(ctx, profile, nodes); err != nil {
			klog.FromContext(ctx).Error(err, "Could not seat the successor of a move again", "move", klog.KObj(m))
		}
	}
}
