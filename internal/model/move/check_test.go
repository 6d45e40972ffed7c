package move_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// health is what the oracle knows of a member. It never looks at an object.
type health string

const (
	sound health = "sound"
	// doubtful is a member that has its data, and cannot be relied on.
	doubtful health = "doubtful"
	// stranded is a doubtful one whose pod is on a node that is down.
	stranded health = "stranded"
	dataGone health = "lost"
)

// fates are what may befall a member.
var fates = []struct {
	health health
	change func(i int) func(*stage)
}{
	{health: sound, change: func(i int) func(*stage) { return readyFor(i, settle+time.Second) }},
	{health: sound, change: func(i int) func(*stage) { return all(nodeReplaced(i), readyFor(i, 2*settle)) }},
	{health: doubtful, change: func(i int) func(*stage) { return readyFor(i, settle-time.Second) }},
	{health: doubtful, change: func(i int) func(*stage) { return pending(i, time.Hour) }},
	{health: doubtful, change: down},
	{health: doubtful, change: noPod},
	{health: doubtful, change: terminating},
	{health: doubtful, change: marked},
	{health: stranded, change: nodeDown},
	{health: dataGone, change: lost},
	{health: dataGone, change: noNode},
	{health: dataGone, change: nodeReplaced},
}

// situation is a database and a move, in the oracle's terms.
type situation struct {
	members []health
	mover   int
	// groups lists each group's copies, and each copy's members.
	groups [][][]int
	quorum berth.Quorum
	// needed is what the policy asks for beyond the quorum.
	needed    int
	isOrdered bool
	// rival is the phase of another move in the database.
	rival berth.MovePhase
}

// isSafe takes the mover away, with every member that is in doubt, and sees whether each of its groups still serves.
func (x *situation) isSafe() bool {
	for _, copies := range x.groups {
		if !slices.Contains(slices.Concat(copies...), x.mover) {
			continue
		}
		whole := 0
		for _, members := range copies {
			if !slices.ContainsFunc(members, func(i int) bool { return i == x.mover || x.members[i] != sound }) {
				whole++
			}
		}
		isMinority := x.quorum == berth.QuorumMajority && 2*whole <= len(copies)
		if whole == 0 || isMinority || whole < x.needed {
			return false
		}
	}
	return true
}

// isItsTurn is the rest of the design: what a move waits for although its groups would survive it.
func (x *situation) isItsTurn() bool {
	isLocked := x.rival == berth.MoveRebuilding
	if x.members[x.mover] == dataGone {
		waitsForEarlier := x.isOrdered && slices.Contains(x.members[:x.mover], dataGone)
		return !isLocked && !waitsForEarlier
	}
	others := slices.Delete(slices.Clone(x.members), x.mover, x.mover+1)
	areSound := !slices.ContainsFunc(others, func(h health) bool { return h != sound })
	return areSound && !isLocked && x.rival != berth.MoveStalled && x.members[x.mover] != stranded
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// shape gives the stage one group, several shards, or copies of two members.
func (x *situation) shape(random *rand.Rand, s *stage) {
	shards, perCopy := 1, 1
	switch random.IntN(3) {
	case 0:
		shards = min(2+random.IntN(2), len(x.members))
		inShards(int32(shards))(s)
	case 1:
		perCopy = 2
		inCopies(s)
	}
	x.groups = make([][][]int, shards)
	for i := range x.members {
		copies := &x.groups[i%shards]
		if i%perCopy == 0 {
			*copies = append(*copies, nil)
		}
		last := &(*copies)[len(*copies)-1]
		*last = append(*last, i)
	}
}

func randomSituation(t *testing.T, random *rand.Rand) (*situation, *stage) {
	t.Helper()
	size := 1 + random.IntN(9)
	s := newStage(t, size)
	x := &situation{
		members:   slices.Repeat([]health{sound}, size),
		mover:     random.IntN(size),
		quorum:    pick(random, berth.QuorumMajority, berth.QuorumAnyCopy),
		needed:    pick(random, 0, 0, 0, 2, 3),
		isOrdered: random.IntN(2) == 0,
		rival:     pick(random, berth.MoveWaiting, berth.MoveWaiting, berth.MoveSucceeded, berth.MoveStalled, berth.MoveRebuilding),
	}
	x.shape(random, s)
	s.move.Spec.Pod = s.pods[x.mover].Name
	s.policy.Quorum = x.quorum
	s.policy.Needed = int32(x.needed)
	s.addMove("db-0", x.rival)
	if !x.isOrdered {
		s.set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	}

	trouble := pick(random, 0, 0.15, 0.4)
	for i := range x.members {
		fate := pick(random, fates...)
		switch {
		case i == x.mover && random.IntN(3) == 0:
			x.members[i] = dataGone
			lost(i)(s)
		case random.Float64() < trouble:
			x.members[i] = fate.health
			fate.change(i)(s)
		}
	}
	return x, s
}

func TestAMoveIsAllowedExactlyIfItIsSafeAndItsTurn(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(3000) {
		x, s := randomSituation(t, rand.New(rand.NewPCG(seed, 0)))

		got := s.check()

		switch {
		case got == nil && !x.isSafe():
			t.Fatalf("seed %d: a group could be left without its quorum: %+v", seed, x)
		case got == nil && !x.isItsTurn():
			t.Fatalf("seed %d: the move does not wait: %+v", seed, x)
		case got != nil && x.isSafe() && x.isItsTurn():
			t.Fatalf("seed %d: nothing is in the way of %+v, but got %s: %s", seed, x, got.Reason, got.Message)
		case got == nil:
			outcomes[fmt.Sprint("allowed for a ", x.members[x.mover], " member")]++
		default:
			outcomes[string(got.Reason)]++
		}
	}
	for _, outcome := range []string{
		"allowed for a sound member", "allowed for a doubtful member", "allowed for a lost member",
		"OnlyCopy", "NoneToSpare", "AnotherMove", "NodeDown", "EarlierMember", "Unsettled", "NoQuorum",
	} {
		if outcomes[outcome] < 5 {
			t.Errorf("too few cases end in %q: %v", outcome, outcomes)
		}
	}
}
