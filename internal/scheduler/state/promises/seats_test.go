package promises

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/fixture"
)

func (r *rig) wantSeat(member int, want seatPhase) {
	r.t.Helper()
	var got seatPhase
	if s := r.records[r.key].seats[name(member)]; s != nil {
		got = s.phase
	}
	if got != want {
		r.t.Fatalf("the seat of %s is %q, want %q", name(member), got, want)
	}
}

func TestASeatGoesThroughItsPhases(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.arrive(0)
	r.plan()
	r.wantSeat(0, seatPlanned)

	r.reserve(0)
	r.wantSeat(0, "")
	r.selectNode(0)
	r.Bound(r.pod(0))
	r.seeBound(0)
	r.wantSeat(0, seatOccupied)
	r.pass(2 * seatTimeout)
	r.wantSeat(0, seatOccupied)

	r.deletePod(0)
	r.wantSeat(0, seatAbsent)
	r.pass(seatTimeout - time.Second)
	r.changed() // A refresh neither ends the seat nor restarts its timer.
	r.wantSeat(0, seatAbsent)
	r.pass(time.Second)
	r.wantSeat(0, seatExpired)
	r.changed()
	r.wantSeat(0, seatExpired)
	if held := r.seatsOn(0, 0); len(held) != 0 {
		t.Errorf("an expired seat holds: %+v", held)
	}

	r.arrive(0)
	r.wantSeat(0, seatPending)
}

func TestAPlannedSeatExpiresWithItsDisk(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.arrive(0)
	r.plan()
	r.wantCounts(Counts{PlannedSeats: 3})
	r.wantInFlight(3)

	r.pass(seatTimeout)
	r.wantCounts(Counts{})
	r.wantInFlight(0)
}

func TestAnAbsentSeatDoesNotAgeWhileItsNodeIsOutOfService(t *testing.T) {
	t.Parallel()
	for state, edit := range map[string]func(*v1.Node){
		"cordoned":  func(node *v1.Node) { node.Spec.Unschedulable = true },
		"not ready": func(node *v1.Node) { node.Status.Conditions[0].Status = v1.ConditionUnknown },
	} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.run(0)
			r.deletePod(0)
			healthy := r.objects.Node(fixture.NodeName(0))
			serviced := healthy.DeepCopy()
			edit(serviced)

			r.storeNode(serviced)
			r.pass(2 * seatTimeout)
			r.wantSeat(0, seatAbsent)
			r.storeNode(healthy)
			r.pass(seatTimeout)
			r.wantSeat(0, seatExpired)
		})
	}
}

func TestWhomASeatHoldsAgainst(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.run(0)
	info := framework.NewNodeInfo()
	info.SetNode(r.objects.Node(fixture.NodeName(0)))
	sibling := Subject{Pod: fixture.Pod(name(1), "3"), Key: r.key, Member: name(1)}

	for situation, c := range map[string]struct {
		held []HeldSeat
		want int
	}{
		"a stranger, as soon as the snapshot lacks the pod": {held: r.seatsOn(0, 0), want: 1},
		"a stranger, while the pod fills it":                {held: r.seatsOn(0, 0, r.pod(0))},
		"a pod of higher priority":                          {held: r.seatsOn(0, 1)},
		"a pod of lower priority":                           {held: r.seatsOn(0, -1), want: 1},
		"its own member":                                    {held: r.HeldAgainst(r.subject(0), 0, info)},
		"a sibling":                                         {held: r.HeldAgainst(sibling, 0, info), want: 1},
		"a pod on another node":                             {held: r.seatsOn(1, 0)},
	} {
		if len(c.held) != c.want {
			t.Errorf("%s: %d seats hold, want %d", situation, len(c.held), c.want)
		}
	}
}

func TestAScaleDownEndsTheSeat(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.run(2)
	r.deletePod(2)
	r.wantCounts(Counts{AbsentSeats: 1})

	*r.set.Spec.Replicas = 2
	r.changed()
	r.wantCounts(Counts{})
}

func TestASeatThatShrinksInAnyResourceBlocksLess(t *testing.T) {
	t.Parallel()
	const gpu = "example.com/gpu"
	earlier := Size{MilliCPU: 2, Memory: 2, EphemeralStorage: 2, Scalars: map[v1.ResourceName]int64{gpu: 2}}
	for change, c := range map[string]struct {
		edit func(*Size)
		want bool
	}{
		"none":                   {edit: func(*Size) {}, want: true},
		"more CPU":               {edit: func(s *Size) { s.MilliCPU++ }, want: true},
		"less CPU":               {edit: func(s *Size) { s.MilliCPU-- }},
		"less memory":            {edit: func(s *Size) { s.Memory-- }},
		"less ephemeral storage": {edit: func(s *Size) { s.EphemeralStorage-- }},
		"no device":              {edit: func(s *Size) { s.Scalars = nil }},
	} {
		later := earlier
		c.edit(&later)
		if got := later.covers(&earlier); got != c.want {
			t.Errorf("%s: covers = %t", change, got)
		}
	}
}
