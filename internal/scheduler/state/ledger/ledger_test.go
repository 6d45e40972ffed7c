package ledger

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
)

func TestAClaimIsChargedOnceFromReserveToTheFigure(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.publish(0, 10)
	request := requestOf(3)
	request.Claims[0].Name = "data"
	if shortfall := b.Reserve("pod", request, b.nodes[0]); shortfall != nil {
		t.Fatal(refusal.Storage{Shortfall: *shortfall}.Words().Message)
	}
	b.wantFree(0, 7, "reserved")
	b.Bind("pod")
	b.selectNode(request.Claims[0], 0)
	b.wantFree(0, 7, "annotated")
	b.provision(request.Claims[0], 0)
	b.wantFree(0, 7, "provisioned")
	b.Release("pod")
	b.wantFree(0, 7, "bound")
	b.publish(0, 10)
	b.wantFree(0, 7, "after a figure measured too early")
	b.publish(0, 7)
	b.wantFree(0, 7, "after a figure that includes it")
	if len(b.InFlight()) > 0 {
		t.Errorf("still in flight: %v", b.InFlight())
	}
}

func TestAFallOfTheFigureCountsOnlyOnceTheVolumeExists(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.publish(0, 10)
	claim := claimOf("data", 3)
	b.selectNode(claim, 0)
	b.publish(0, 7)
	b.wantFree(0, 4, "in doubt")
	b.freed = nil
	b.provision(claim, 0)
	b.wantFree(0, 7, "provisioned")
	if !slices.Equal(b.freed, []int64{7 * gi}) {
		t.Errorf("reported room for %v bytes, want 7Gi once", b.freed)
	}
}

func TestAChargeEndsThoughNoFigureShowsIt(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.publish(0, 10)
	claim := claimOf("data", 3)
	b.selectNode(claim, 0)
	b.pass(time.Hour)
	b.wantFree(0, 7, "still being provisioned")
	pv := b.provision(claim, 0)
	b.pass(settleTime - time.Second)
	b.wantFree(0, 7, "just before the time is up")
	b.pass(time.Second)
	b.ObserveVolume(pv, pv)
	b.wantFree(0, 10, "after it")
}

func TestARestartChargesYoungVolumesButNotToTheirOwnMember(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	first := claimOf("data", 6)
	b.provision(first, 0)
	b.publish(0, 4)
	b.wantFree(0, 0, "for another pod")
	own := &Request{Claims: []*v1.PersistentVolumeClaim{first, claimOf("wal", 4)}, Pinned: true}
	b.Imply("db", []Follower{{Claim: own.Claims[1], Site: b.nodes[0].Labels}})
	if _, shortfall := b.Fit(own, b.nodes[0]); shortfall != nil {
		t.Errorf("the member's second claim was refused: %s", refusal.Storage{Shortfall: *shortfall}.Words().Message)
	}
}

func TestFollowersGrowthAndZonalPoolsAreCharged(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.ObserveCapacity(capacityObject(v1.LabelTopologyZone, "a", 100))
	b.ObserveCapacity(capacityObject(v1.LabelTopologyZone, "b", 100))
	b.Imply("db", []Follower{{Claim: claimOf("wal", 10), Site: b.nodes[0].Labels}})
	b.wantFree(1, 90, "a follower on another node of the zone")
	b.wantFree(2, 100, "a follower in another zone")
	b.Imply("db", nil)
	b.wantFree(1, 100, "without it")

	b = newBench(t)
	claim := claimOf("data", 5)
	pv := b.provision(claim, 0)
	b.pass(time.Hour)
	b.publish(0, 20)
	claim.Spec.Resources.Requests = size(12)
	b.ObserveClaim(claim)
	b.wantFree(0, 13, "asked to grow")
	grown := pv.DeepCopy()
	grown.Spec.Capacity, b.volumes[pv.Name] = size(12), grown
	b.ObserveClaim(claim)
	b.ObserveVolume(pv, grown)
	b.wantFree(0, 13, "grown")
	b.publish(0, 13)
	b.wantFree(0, 13, "published")
}

func TestSeatsYield(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.publish(0, 10)
	fit, _ := b.Fit(&Request{Claims: []*v1.PersistentVolumeClaim{claimOf("planned", 8)}}, b.nodes[0])
	b.Seat("seat", fit, 5)
	for name, test := range map[string]struct {
		request  Request
		wantFits bool
	}{
		"not to equal priority": {Request{Priority: 5}, false},
		"to higher priority":    {Request{Priority: 6}, true},
		"to a member with data": {Request{Pinned: true}, true},
		"to their own member":   {Request{Seat: "seat"}, true},
	} {
		test.request.Claims = requestOf(8).Claims
		if _, shortfall := b.Fit(&test.request, b.nodes[0]); (shortfall == nil) != test.wantFits {
			t.Errorf("%s: fits = %t", name, shortfall == nil)
		}
	}
}

func TestAFailedNodeIsAvoidedForLongerEachTime(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.tracked = false
	request := requestOf(1)
	refused := func(node int) bool {
		_, shortfall := b.Fit(request, b.nodes[node])
		return shortfall != nil
	}
	for _, pause := range []time.Duration{10 * time.Second, 20 * time.Second} {
		b.ObserveFailure(request.Claims[0], b.nodes[0].Name)
		b.freed = nil
		b.pass(pause - time.Second)
		if !refused(0) || refused(1) {
			t.Errorf("within %s only the failed node should be refused", pause)
		}
		b.pass(time.Second)
		if refused(0) || len(b.freed) != 1 {
			t.Errorf("after %s the node should be allowed, and the pod woken", pause)
		}
	}
}

// TestThePoolIsNeverOverbooked runs a driver that provisions and publishes at random moments, with figures that arrive
// late. Whatever the ledger admits must really fit, and once all is published the whole rest must be on offer.
func TestThePoolIsNeverOverbooked(t *testing.T) {
	t.Parallel()
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		b := newBench(t)
		const total = 40
		var promised, used int64
		var pending []*v1.PersistentVolumeClaim
		var late []func()
		var figures []int64
		b.publish(0, total)
		step := func(action, n int) {
			switch {
			case action == 0:
				claim := claimOf(fmt.Sprint("c", n), 1+rng.Int64N(9))
				if b.Reserve(claim.Name, &Request{Claims: []*v1.PersistentVolumeClaim{claim}}, b.nodes[0]) == nil {
					promised, pending = promised+storage.Size(claim)/gi, append(pending, claim)
					b.Bind(claim.Name)
				}
			case action == 1 && len(pending) > 0:
				i := rng.IntN(len(pending))
				claim := pending[i]
				pending, used = slices.Delete(pending, i, i+1), used+storage.Size(claim)/gi
				late = append(late, func() { b.selectNode(claim, 0) }, func() { b.provision(claim, 0); b.Release(claim.Name) })
			case action == 2 && len(late) > 0:
				late[0]()
				late = late[1:]
			case action == 3:
				figures = append(figures, total-used)
			case action == 4 && len(figures) > 0:
				b.publish(0, figures[0])
				figures = figures[1:]
			}
		}
		for n := range 80 {
			step(rng.IntN(5), n)
			if promised+b.free(0) > total {
				t.Fatalf("seed %d: %dGi promised and %dGi on offer, of %dGi", seed, promised, b.free(0), total)
			}
		}
		for len(pending)+len(late)+len(figures) > 0 {
			step([]int{1, 2, 4}[rng.IntN(3)], 0)
		}
		b.publish(0, total-used)
		b.wantFree(0, total-used, fmt.Sprint("seed ", seed, ", settled"))
	}
}
