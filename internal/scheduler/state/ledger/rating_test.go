package ledger

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"
)

// best returns the node with the least penalty.
func (b *bench) best(request *Request) int {
	ratings := b.Rate(request, b.nodes)
	best := -1
	for i, node := range b.nodes {
		rating, fits := ratings[node.Name]
		if fits && (best < 0 || rating.Penalty < ratings[b.nodes[best].Name].Penalty) {
			best = i
		}
	}
	return best
}

// The claims are of two classes of one provisioner, and at every stage between a plan and a volume.
func TestWithoutFiguresAClaimGoesWhereLeastIsClaimed(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		b := newBench(t)
		b.tracked = false
		classes := []string{className, "other"}
		for _, class := range classes {
			b.setClass(class, "rancher.io/local-path", nil, nil)
		}
		claimed := make([]int64, len(b.nodes))
		var draft []*Fit
		for n := range 20 {
			gibibytes := 1 + rng.Int64N(100)
			claim := claimIn(classes[rng.IntN(2)], fmt.Sprint("c", n), gibibytes<<10)
			request := &Request{Claims: []*v1.PersistentVolumeClaim{claim}, Draft: draft}
			node := b.best(request)
			if claimed[node] != slices.Min(claimed) {
				t.Fatalf("seed %d: node %d is chosen of %v", seed, node, claimed)
			}
			claimed[node] += gibibytes

			stage := rng.IntN(4)
			if stage == 0 {
				fit, _ := b.Fit(request, b.nodes[node])
				draft = append(draft, fit)
				continue
			}
			b.Reserve(claim.Name, request, b.nodes[node])
			if stage > 1 {
				b.selectNode(claim, node)
			}
			if stage > 2 {
				b.provision(claim, node)
				b.Release(claim.Name)
			}
		}
	}
}

func TestABurstOnThinPoolsIsSpread(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.setClass(className, "driver", nil, pairs{"berth.dev/capacity": "Each"})
	counts := make([]int, len(b.nodes))
	for node := range b.nodes {
		b.publish(node, 100)
	}
	for n := range 9 {
		request := requestFor(claimOf(fmt.Sprint("c", n), 60))
		node := b.best(request)
		b.Reserve(fmt.Sprint(n), request, b.nodes[node])
		counts[node]++
	}
	if !slices.Equal(counts, []int{3, 3, 3}) {
		t.Errorf("the nodes have %v volumes", counts)
	}
}

func TestThePremadeVolumeThatFitsBestIsRatedBest(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		b := newBench(t)
		b.class.Provisioner = volume.NotSupportedProvisioner
		asked := 1 + rng.Int64N(40)
		const none = 1 << 20
		smallest := []int64{none, none, none}
		for i := range 6 {
			node, gibibytes := rng.IntN(3), int64(1)<<rng.IntN(11)
			b.ObserveVolume(nil, b.volumeOn(fmt.Sprint("premade-", i), node, gibibytes))
			if gibibytes >= asked {
				smallest[node] = min(smallest[node], gibibytes)
			}
		}
		least := slices.Min(smallest)
		if least == none {
			continue
		}
		guesses := b.WasteByNode(requestOf(asked), b.lookup.Fleet())
		rated, guessed := b.best(requestOf(asked)), slices.Index(guesses, slices.Min(guesses))
		if smallest[rated] != least || smallest[guessed] != least {
			t.Fatalf("seed %d: for %dGi, node %d is rated and node %d guessed best of %v", seed, asked, rated, guessed, smallest)
		}
	}
}

func TestNoWasteIsGuessedInAClassThatBindsAtOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.class.VolumeBindingMode = new(storagev1.VolumeBindingImmediate)
	b.ObserveVolume(nil, b.volumeOn("premade", 0, 100))
	if guesses := b.WasteByNode(requestOf(1), b.lookup.Fleet()); guesses != nil {
		t.Errorf("got %v", guesses)
	}
}
