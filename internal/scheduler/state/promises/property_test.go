package promises

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// Whatever happens in whatever order, the indexes agree, the disk in flight is that of the promises, and nothing is left
// at the end.
func TestPromisesNeitherLeakNorCountTwice(t *testing.T) {
	t.Parallel()
	for seed := range uint64(150) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			r := newRig(t)
			for range 60 {
				r.randomStep(random)
				r.checkIndexes()
				r.wantInFlight(r.countVolumes())
			}

			for _, reservation := range r.reservations {
				r.Unreserve(reservation.Pod)
			}
			r.must(r.objects.Pods.Replace(nil, ""))
			r.must(r.objects.StatefulSets.Replace(nil, ""))
			for member := range 3 {
				if claim := r.claim(member); claim != nil {
					r.must(r.objects.Claims.Delete(claim))
					r.ledger.ForgetClaim(claim)
				}
			}
			r.changed()
			r.wantInFlight(0)
			if len(r.records)+len(r.nodes)+len(r.reservations)+r.timed.Len()+r.stranded.Len()+r.farReaching.Len() > 0 {
				t.Errorf("left over: %v %v %v", r.records, r.nodes, r.reservations)
			}
		})
	}
}

// randomStep does one of the things that the scheduler or a user could do next to a member.
func (r *rig) randomStep(random *rand.Rand) {
	member := random.IntN(3)
	pod := r.pod(member)
	if pod == nil {
		r.arrive(member)
		return
	}
	steps := []func(){
		func() { r.pass(time.Duration(random.IntN(120)) * time.Second) },
	}
	unreserve := func() { r.Unreserve(pod) }
	switch reservation := r.reservations[pod.UID]; {
	case pod.Spec.NodeName != "":
		steps = append(steps, func() { r.deletePod(member) })
	case reservation == nil:
		steps = append(steps, r.plan, func() { r.reserve(member) }, func() { r.Refused(pod) }, func() { r.deletePod(member) })
	case reservation.phase == reserved:
		steps = append(steps, unreserve, func() { r.Permit(pod, random.IntN(4) > 0, permitTimeout) })
	case reservation.phase == atPermit:
		steps = append(steps, unreserve)
	default:
		failAfterAnnotating := func() {
			r.selectNode(member)
			r.Unreserve(pod)
		}
		bind := func() {
			r.selectNode(member)
			r.Bound(pod)
			r.seeBound(member)
		}
		steps = append(steps, unreserve, failAfterAnnotating, bind)
	}
	steps[random.IntN(len(steps))]()
}

// countVolumes counts the members that have a planned seat, a reservation, or a claim with a node.
func (r *rig) countVolumes() int64 {
	view := r.View(r.key)
	var count int64
	for _, member := range view.Members {
		_, planned := view.Planned[member.Name]
		if planned && (member.Node != "" || member.Pin.Pinned()) {
			r.t.Fatalf("%s has both a planned seat and a place", member.Name)
		}
		if planned || member.Node != "" || member.Pin.Pinned() {
			count++
		}
	}
	return count
}

func (r *rig) checkIndexes() {
	r.t.Helper()
	var byNode, byDatabase Counts
	for name, node := range r.nodes {
		byNode.Reserved += len(node.reservations)
		byNode.PlannedSeats += len(node.seats)
		for _, s := range node.seats {
			if s.node != name || s.record.seats[s.member] != s {
				r.t.Fatalf("node %s has the stray seat %+v", name, s)
			}
		}
	}
	for _, rec := range r.records {
		byDatabase.Reserved += len(rec.reservations)
		byDatabase.PlannedSeats += len(rec.seats)
		if rec.hasTimer() && !r.timed.Has(rec) {
			r.t.Fatal("a timer is not being run")
		}
		if slices.ContainsFunc(rec.reservations, func(x *reservation) bool { return r.reservations[x.Pod.UID] != x }) {
			r.t.Fatal("a database has a stray reservation")
		}
	}
	if byNode != byDatabase || byNode.Reserved != len(r.reservations) {
		r.t.Fatalf("by node there are %+v, and by database %+v", byNode, byDatabase)
	}
}
