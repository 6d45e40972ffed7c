package ledger

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
)

// withVolumes returns a pool of 100Gi free, with some old claims of 10Gi.
func withVolumes(t *testing.T, count int) (*bench, []*v1.PersistentVolumeClaim) {
	t.Helper()
	b := newBench(t)
	var claims []*v1.PersistentVolumeClaim
	for i := range count {
		claims = append(claims, claimOf(fmt.Sprint("data-", i), 10))
		b.provision(claims[i], 0)
	}
	b.pass(time.Hour)
	b.publish(0, 100)
	return b, claims
}

func (b *bench) grow(claim *v1.PersistentVolumeClaim, by int64) {
	claim.Spec.Resources.Requests = size(10 + by)
	b.ObserveClaim(claim)
}

func (b *bench) wantReported(after time.Duration, want ...string) {
	b.t.Helper()
	due := b.TakeUnmetGrowth()
	b.pass(after)
	var got []string
	for _, growth := range append(due, b.TakeUnmetGrowth()...) {
		got = append(got, growth.Claim.Name)
	}
	if !slices.Equal(got, want) {
		b.t.Errorf("reported are %v, want %v", got, want)
	}
}

func TestGrowthThatThePoolCannotGiveTakesNothingAndIsReported(t *testing.T) {
	t.Parallel()
	b, claims := withVolumes(t, 1)
	b.grow(claims[0], 990)
	b.wantFree(0, 100, "at once")
	b.wantReported(reportAfter, "data-0")
	b.wantReported(time.Minute)
	b.wantReported(reportEvery, "data-0")

	b.publish(0, 1000)
	b.wantFree(0, 10, "once a disk is added")
	b.wantReported(reportEvery)
}

func TestOfGrowthsThatDoNotFitTogetherTheEarlierCounts(t *testing.T) {
	t.Parallel()
	b, claims := withVolumes(t, 3)
	b.grow(claims[0], 60)
	b.grow(claims[1], 60)
	b.grow(claims[2], 30)
	b.wantFree(0, 10, "with all three")
	b.wantReported(reportAfter, "data-1")

	b.grow(claims[0], 0)
	b.wantFree(0, 10, "once the first is taken back")
	b.wantReported(reportEvery)
}

func TestGrowthCanBecomeHopeless(t *testing.T) {
	t.Parallel()
	for fall, patience := range map[int64]time.Duration{50: reportAfter, 70: settleTime} {
		b, claims := withVolumes(t, 1)
		b.grow(claims[0], 60)
		b.wantFree(0, 40, "while it fits")
		b.publish(0, 100-fall)
		b.wantFree(0, 100-fall, "once something else has taken the space")
		b.wantReported(patience, "data-0")
	}
}

func TestNoClaimThatATenantWritesClosesAPool(t *testing.T) {
	t.Parallel()
	b, _ := withVolumes(t, 0)
	b.selectNode(claimOf("annotated", 1000), 0)
	b.wantFree(0, 100, "with a selected node")
	b.Imply("db", []Follower{{Claim: claimOf("follower", 1000), Site: b.nodes[0].Labels}})
	b.wantFree(0, 100, "with a follower")
	b.wantReported(reportEvery)
}

func TestAPoolGrantsTheOldestWishesThatFit(t *testing.T) {
	t.Parallel()
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		b, claims := withVolumes(t, 5)
		var oldestFirst []int
		growth := make([]int64, len(claims))
		for range 30 {
			i := random.IntN(len(claims))
			growth[i] = max(random.Int64N(150)-30, 0)
			b.grow(claims[i], growth[i])
			if growth[i] == 0 {
				oldestFirst = slices.DeleteFunc(oldestFirst, func(other int) bool { return other == i })
			} else if !slices.Contains(oldestFirst, i) {
				oldestFirst = append(oldestFirst, i)
			}

			left := int64(100)
			for _, i := range oldestFirst {
				if growth[i] <= left {
					left -= growth[i]
				}
			}
			b.wantFree(0, left, fmt.Sprint("seed ", seed))
		}
	}
}
