package planner

import (
	"time"

	"berth.dev/berth/internal/model/allowance"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/planner/probe"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// A plan is checked whole, but a member that has not arrived gets its seat only within its namespace's allowance. Package
// promises holds the seats to the namespace's quotas as well, for as long as they last.

// seating is the part of a plan that gets seats.
type seating struct {
	kept []promises.Assignment
	// ahead has, by member, those of the seats that count against the allowance.
	ahead map[string]allowance.Room
	// unseated counts the members that count for the start, and get no seat.
	unseated int
	// inUse is set if a member gets none for what the namespace's other groups keep.
	inUse *refusal.SeatsInUse
}

func (p *Planner) hasArrived(member *group.Member) bool {
	isInItsCycle := member == p.View.Subject && p.subject != nil
	return isInItsCycle || p.State.Promises.Arrived(member)
}

// lacksTooMany reports whether the group is too far from whole to have seats for the members that have not arrived.
func (p *Planner) lacksTooMany() bool {
	lacking := 0
	for _, member := range p.problem.Members {
		if member.Node == "" && !member.Pin.Pinned() && !p.hasArrived(member) {
			lacking++
		}
	}
	return lacking > allowance.MaxAhead
}

// withoutSurplus drops the members that will get no seat, and that the start cannot need: it needs no more than so many
// of one shape, and none if the subject is enough.
func (p *Planner) withoutSurplus(members []int, need int) []int {
	if !p.lacksTooMany() {
		return members
	}
	shapes := p.shapesOf(members)
	taken := map[int]int{}
	var kept []int
	for _, i := range members {
		member := p.problem.Members[i]
		mayBeNeeded := need > 1 && p.start.counts(member) && taken[shapes[i]] < need
		if mayBeNeeded || p.hasArrived(member) {
			taken[shapes[i]]++
			kept = append(kept, i)
		}
	}
	return kept
}

// seatingOf decides who gets a seat. A plan has the members that count first, so those are the last to go without.
func (p *Planner) seatingOf(plan []placement) seating {
	s := seating{ahead: map[string]allowance.Room{}}
	var ahead []placement
	for _, place := range plan {
		if p.hasArrived(place.Member) {
			s.kept = append(s.kept, place.Assignment)
		} else {
			ahead = append(ahead, place)
		}
	}
	if len(ahead) == 0 {
		return s
	}

	mayKeep := !p.lacksTooMany()
	allowed, held := p.allowance(plan)
	for _, place := range ahead {
		room := probe.RoomOf(p.problem.Models[place.index])
		granted := mayKeep && allowed.Take(room)
		if granted {
			s.kept = append(s.kept, place.Assignment)
			s.ahead[place.Member.Name] = room
			continue
		}
		if p.start.counts(place.Member) {
			s.unseated++
		}
		if mayKeep && held > 0 {
			s.inUse = &refusal.SeatsInUse{Group: p.View.Key.Name, Wanted: len(ahead), Held: held, Timeout: p.State.Profiles.SeatTimeout()}
		}
	}
	return s
}

// allowance returns that of the group's namespace, and how many seats count against it already. Its share is judged on the
// subject's eligible nodes, so that a large cluster does not hide a small pool of database nodes.
func (p *Planner) allowance(plan []placement) (_ *allowance.Allowance, count int) {
	namespace := p.View.Key.Namespace
	eligible := p.problem.Survival.Members[p.problem.Subject].Nodes
	p.State.Waker.Subscribe(p.Candidate.Pod, requeue.SeatsIn(namespace))

	var held []allowance.Room
	p.State.Promises.EachSeatAhead(namespace, func(name string, room allowance.Room) {
		if node, exists := p.View.Fleet.Index(name); !exists || !eligible.Has(node) {
			room = nil
		}
		held = append(held, room)
	})
	spare := func() allowance.Room {
		models := make([]group.Model, len(plan))
		for i, place := range plan {
			models[i] = p.problem.Models[place.index]
		}
		room := p.Prober.Spare(eligible, models)
		for i, place := range plan {
			if p.hasArrived(place.Member) {
				takeFrom(room, probe.RoomOf(models[i]))
			}
		}
		return room
	}
	return allowance.New(held, spare), len(held)
}

// takeFrom subtracts from the resources that a room has. The others are not limited, and must stay out of it.
func takeFrom(room, taken allowance.Room) {
	for name := range room {
		room[name] -= taken[name]
	}
}

// seat gives out the seats, which are as old as given already, and returns them by member.
func (p *Planner) seat(s seating, age time.Duration) map[string]promises.PlannedSeat {
	seats := p.State.Promises.Plan(p.Candidate.Key, s.kept)
	note := promises.PlanNote{Ahead: map[string]allowance.Room{}, Unseated: s.unseated, Age: age}
	for member, room := range s.ahead {
		note.Ahead[seats[member].Hold] = room
	}
	p.State.Promises.NotePlan(p.Candidate.Key, note)
	return seats
}

// nodes returns the node of each member that gets a seat, for the log.
func (s seating) nodes() map[string]string {
	nodes := make(map[string]string, len(s.kept))
	for _, a := range s.kept {
		nodes[a.Member.Name] = a.Node
	}
	return nodes
}
