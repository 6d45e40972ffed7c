package state

import (
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/scheduler/metrics"
)

// Promises counts what is kept in memory for pods that are not bound. The Ledger has their disk.
type Promises struct {
	// Reserved are the pods between Reserve and their binding, and Waiting those of them at Permit.
	Reserved, Waiting int
	// PlannedSeats are for members without data, and AbsentSeats for members with data but no pod.
	PlannedSeats, AbsentSeats int
}

// Promises returns what is promised now.
func (c *Cluster) Promises() Promises {
	c.mu.RLock()
	defer c.mu.RUnlock()
	p := Promises{Reserved: len(c.reservations)}
	for _, rec := range c.records {
		p.Waiting += rec.waiting()
	}
	for _, n := range c.nodes {
		for _, s := range n.seats {
			if s.planned {
				p.PlannedSeats++
			} else if s.absent && !s.expired {
				p.AbsentSeats++
			}
		}
	}
	return p
}

func (c *Cluster) holdings() metrics.Holdings {
	p := c.Promises()
	h := metrics.Holdings{
		Reservations: p.Reserved, Waiting: p.Waiting, PlannedSeats: p.PlannedSeats, AbsentSeats: p.AbsentSeats,
		InFlight: map[string]int64{},
	}
	inFlight := c.Ledger.InFlight()
	classes, _ := c.classLister.List(labels.Everything()) // A lister does not fail.
	for _, class := range classes {
		h.InFlight[class.Name] = inFlight[class.Name]
	}
	return h
}
