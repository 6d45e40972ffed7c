package ledger

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

func TestARefusalIsHeardBesideOtherReadersAndBeforeAnyWriter(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.publish(0, 10)
	b.InFlight() // The first reader after a new pool is a writer.
	request, heard := requestOf(20), false
	request.Refused = func(*storage.Shortfall, *v1.Node) {
		heard = true
		if b.mu.TryLock() {
			t.Error("a writer could free room before the pod has asked to hear of it")
			b.mu.Unlock()
		}
		if b.mu.TryRLock() {
			b.mu.RUnlock()
		} else {
			t.Error("another reader would have to wait")
		}
	}
	b.Fit(request, b.nodes[0])
	if !heard {
		t.Error("the refusal was not reported")
	}
}

func TestNoWakeUpIsLost(t *testing.T) {
	t.Parallel()
	for round := range 500 {
		b := newBench(t)
		var waiting, woken atomic.Bool
		b.Ledger = New(benchLookup{b}, b.clock, func(string, int64) { woken.Store(waiting.Load()) })
		b.publish(0, 10)
		b.Reserve("rival", &Request{Claims: []*v1.PersistentVolumeClaim{claimOf("rival", 8)}}, b.nodes[0])
		request := requestOf(8)
		request.Refused = func(*storage.Shortfall, *v1.Node) { waiting.Store(true) }

		var both sync.WaitGroup
		both.Go(func() { b.Release("rival") })
		both.Go(func() { b.Fit(request, b.nodes[0]) })
		both.Wait()
		if waiting.Load() && !woken.Load() {
			t.Fatalf("round %d: the pod waits for room that is free", round)
		}
	}
}

func TestNewPoolsAreAttachedInOnePassWhenTheyAreRead(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	claim := claimOf("data", 3)
	b.selectNode(claim, 0)
	for node := range b.nodes {
		b.publish(node, 10)
	}
	if shares := b.Ledger.claims[storage.Key(claim)].charge.shares; len(shares) > 0 {
		t.Error("listing the pools has cost a pass over the charges")
	}
	b.wantFree(0, 7, "at the first read")
}

// TestReadersSeeEveryChargeWhilePoolsComeAndGo is also what shows the race detector that readers change nothing.
func TestReadersSeeEveryChargeWhilePoolsComeAndGo(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.selectNode(claimOf("data", 3), 0)
	request := requestOf(8)
	fleets := []*topology.Fleet{topology.NewFleet(b.nodes), topology.NewFleet(b.nodes)}

	var all sync.WaitGroup
	all.Go(func() {
		for range 300 {
			b.ForgetCapacity(capacityObject(v1.LabelHostname, b.nodes[0].Name, 10))
			b.publish(0, 10)
			b.Expire()
		}
	})
	for reader := range 4 {
		fleet := fleets[reader%2]
		all.Go(func() {
			for range 300 {
				if fit, _ := b.Fit(request, b.nodes[0]); fit != nil {
					t.Error("8Gi fit beside 3Gi in a pool of 10Gi")
				}
				b.FreeByNode(className, fleet, func(node int, free, _ int64) {
					if node != 0 || free != 7*gi {
						t.Errorf("node %d has %d bytes free, want 7Gi on node 0", node, free)
					}
				})
				if !b.NeedsFreeSpace(request, request.Claims[0]) {
					t.Error("a new claim needs no free space")
				}
				b.HasLocalPools(className, fleet)
				b.InFlight()
			}
		})
	}
	all.Wait()
	b.wantFree(0, 7, "afterwards")
}

// BenchmarkParallelFit checks a pod with two claims against 1,000 nodes with a pool each, as parallel filters do.
func BenchmarkParallelFit(b *testing.B) {
	l := newBench(b)
	l.nodes = fixture.Nodes(make([]string, 1000)...)
	for node := range l.nodes {
		l.publish(node, 100)
		l.selectNode(claimOf(fmt.Sprint("in-flight-", node), 10), node)
	}
	request := requestOf(20, 5)
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for i := 0; pb.Next(); i++ {
			if _, shortfall := l.Fit(request, l.nodes[i%len(l.nodes)]); shortfall != nil {
				b.Errorf("refused: %+v", shortfall)
			}
		}
	})
}
