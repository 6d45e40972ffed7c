package promises

import (
	"time"

	"berth.dev/berth/internal/model/allowance"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/source/objects"
)

// A planned seat is ahead if its member had not arrived when the plan was made. Package allowance bounds those, so a plan
// can count on more members than it has seats for.

// PlanNote is what the planner leaves with the seats of a database's latest plan.
type PlanNote struct {
	// Ahead has the room of the seats that are, by their holds.
	Ahead map[string]allowance.Room
	// Unseated counts the members that count for the start, and that were found to fit but got no seat.
	Unseated int
	// Age is how old the seats are already, in a plan that replaces one from before the scheduler restarted.
	Age time.Duration
}

// NotePlan completes the plan that Plan has just been given.
func (p *Promises) NotePlan(key group.Key, note PlanNote) {
	p.mu.Lock()
	defer p.mu.Unlock()
	rec := p.records[key]
	if rec == nil {
		return
	}
	rec.plan = note
	for _, s := range rec.seats {
		if s.phase == seatPlanned {
			s.age = max(s.age, note.Age)
		}
	}
}

// Unseated returns that count of a database's latest plan.
func (p *Promises) Unseated(key group.Key) int {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if rec := p.records[key]; rec != nil {
		return rec.plan.Unseated
	}
	return 0
}

// EachSeatAhead calls visit for a namespace's seats that are ahead. visit must not call Promises.
func (p *Promises) EachSeatAhead(namespace string, visit func(node string, room allowance.Room)) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for rec := range p.timed {
		if rec.key.Namespace != namespace {
			continue
		}
		for _, s := range rec.seats {
			room, isAhead := rec.plan.Ahead[s.hold]
			if isAhead && s.phase == seatPlanned {
				visit(s.node, room)
			}
		}
		for _, s := range rec.moves {
			visit(s.node, s.room)
		}
	}
}

// Databases returns the keys of all that have members, in no order.
func (p *Promises) Databases() []group.Key {
	p.mu.RLock()
	defer p.mu.RUnlock()
	var keys []group.Key
	for key := range p.records {
		if objects.IsDatabase(key) {
			keys = append(keys, key)
		}
	}
	return keys
}
