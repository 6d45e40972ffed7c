//go:build unix

package integration

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"berth.dev/berth/test/sandbox"
)

var (
	faultCount = flag.Int("faults", len(faults), "how many faults TestFaults injects, over all its seeds")
	faultSeeds = flag.String("seeds", "1", "the seeds of TestFaults, with spaces between them")
)

const (
	// step is the least time from one fault to the next. Without it, most would be over before Berth had met them.
	step = 300 * time.Millisecond
	// longestFault is in steps.
	longestFault = 4
	// untilSettled is the length of a fault that every group must run in spite of.
	untilSettled = -1
)

// fault is one kind of fault.
type fault struct {
	name   string
	strike func(*storm)
	// rest is how many rounds it sits out after each strike, because it takes long to recover from.
	rest int
}

var faults = []fault{
	{name: "leader killed", strike: (*storm).killLeader},
	{name: "leader paused", strike: (*storm).pauseLeader},
	{name: "API server restarted", strike: (*storm).restartAPIServer, rest: 5},
	{name: "provisioning failed", strike: (*storm).failProvisioning},
	{name: "binding failed", strike: (*storm).failBinding},
	{name: "policies forbidden", strike: (*storm).forbidPolicies},
	{name: "policies lag", strike: (*storm).lagPolicies},
	{name: "claims lag", strike: lagging("persistentvolumeclaims")},
	{name: "volumes lag", strike: lagging("persistentvolumes")},
	{name: "pods lag", strike: lagging("pods")},
	{name: "StatefulSets lag", strike: lagging("statefulsets")},
	{name: "nodes lag", strike: lagging("nodes")},
	{name: "node replaced", strike: (*storm).replaceNode},
	{name: "node gone and back", strike: (*storm).hideNode},
	{name: "zone tainted", strike: (*storm).taintZone},
	{name: "zone replaced", strike: (*storm).replaceZone, rest: 1},
	{name: "nodes drained", strike: (*storm).drainNodes},
	{name: "set orphaned", strike: (*storm).orphanSet},
	{name: "requests changed", strike: (*storm).changeRequests},
	{name: "claim overgrown", strike: (*storm).overgrowClaim},
	{name: "hopeless tenant", strike: (*storm).startHopelessSet},
	{name: "greedy tenant", strike: (*storm).declareThousands},
}

// storm changes groups while things break. The files named faults_*_test.go have its parts.
type storm struct {
	*world
	// hostile is the namespace of a tenant that asks for too much, and guarded that of the sets that only a policy holds back.
	hostile, guarded *world
	api              *proxy
	replicas         []*sandbox.Scheduler
	// deposed is a replica that has lost the lease, and may not have exited yet.
	deposed *sandbox.Scheduler

	rng *rand.Rand
	// made numbers the nodes and the sets.
	made int
	// groups has each set that should run, and live each node that has its disk.
	groups map[string]*stormGroup
	live   []string
	// guardedSets are those of this round.
	guardedSets []string
	// struck counts the faults so far. damages has those that last, by what they have damaged.
	struck  int
	damages map[string]damage
	journal []string
}

// damage is a fault that is still to be repaired.
type damage struct {
	repair func()
	// until is the value of storm.struck at which it is repaired, or untilSettled.
	until int
}

// TestFaults works in rounds. In each, the kinds of fault strike in random order while groups start and change. A fault
// lasts through the next few. Then all are repaired, and everything must settle safely.
//
// A seed fixes the faults and the changes, but not how they interleave with Berth's work.
func TestFaults(t *testing.T) {
	t.Parallel()
	seeds := strings.Fields(*faultSeeds)
	if len(seeds) == 0 {
		t.Fatal("-seeds names no seed")
	}
	for _, text := range seeds {
		t.Run("seed="+text, func(t *testing.T) {
			var seed uint64
			if _, err := fmt.Sscan(text, &seed); err != nil {
				t.Fatal(err)
			}
			s := newStorm(t, seed)
			share := (*faultCount + len(seeds) - 1) / len(seeds)
			for round := 0; s.struck < share && !t.Failed(); round++ {
				s.runRound(round, share)
			}
		})
	}
}

func newStorm(t *testing.T, seed uint64) *storm {
	t.Helper()
	w := enter(t, privateCluster(t, sandbox.Options{}), nil)
	s := &storm{
		world:   w,
		hostile: w.inNamespace(secret),
		guarded: w.inNamespace("guarded"),
		api:     w.startProxy(),
		rng:     rand.New(rand.NewPCG(seed, 0)),
		groups:  map[string]*stormGroup{},
		damages: map[string]damage{},
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d failed after %d faults:\n%s", seed, s.struck, strings.Join(s.journal, "\n"))
		}
	})
	s.addFleet()
	s.startReplicas()
	return s
}

// runRound stops short once the storm has had limit faults.
func (s *storm) runRound(round, limit int) {
	start := time.Now()
	for _, i := range s.rng.Perm(len(faults)) {
		f := faults[i]
		if round%(f.rest+1) != 0 || s.struck == limit {
			continue
		}
		s.struck++
		s.note("FAULT %d: %s", s.struck, f.name)
		paced := time.After(step)
		f.strike(s)
		s.changeGroups()
		<-paced
		s.repairIf(func(_ string, d damage) bool { return d.until != untilSettled && d.until <= s.struck })
	}
	s.repairIf(func(_ string, d damage) bool { return d.until != untilSettled })
	calm := time.Now()
	s.settle()
	s.t.Logf("%d faults: the round took %.0fs, and %.0fs to settle", s.struck, calm.Sub(start).Seconds(), time.Since(calm).Seconds())
}

// note adds a line to what a failure prints.
func (s *storm) note(format string, args ...any) {
	s.journal = append(s.journal, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

// damage strikes a target for so many steps. A target has one fault at a time, so an earlier one is repaired first.
func (s *storm) damage(target string, steps int, strike func() (repair func())) {
	s.repair(target)
	s.note("  damage %s", target)
	until := s.struck + steps - 1
	if steps == untilSettled {
		until = untilSettled
	}
	s.damages[target] = damage{repair: strike(), until: until}
}

// aWhile returns a number of steps.
func (s *storm) aWhile() int { return 1 + s.rng.IntN(longestFault) }

// repair does nothing to a target that is whole.
func (s *storm) repair(target string) {
	d, damaged := s.damages[target]
	if !damaged {
		return
	}
	s.note("  repair %s", target)
	delete(s.damages, target)
	d.repair()
}

func (s *storm) repairIf(due func(target string, d damage) bool) {
	for _, target := range slices.Sorted(maps.Keys(s.damages)) {
		if due(target, s.damages[target]) {
			s.repair(target)
		}
	}
}

func anyOf[T any](rng *rand.Rand, choices []T) T { return choices[rng.IntN(len(choices))] }
