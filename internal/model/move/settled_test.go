package move_test

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestEveryOtherMemberMustHaveSettled(t *testing.T) {
	noSettling := func(s *stage) { s.policy.Moves.Settle = &metav1.Duration{} }
	behind := func(pod string) func(*stage) { return reports("behind", []any{pod}) }
	retiring := func(s *stage) { s.pods[0].Annotations = map[string]string{berth.AnnotationRetiring: "true"} }
	// Of five, the others would hold a quorum without the one that is in doubt.
	evicted := func(s *stage) { s.move.Status.Evicted = "its pod" }
	cases := []checkCase{
		{name: "not ready", change: down(0), want: "Unsettled: db-0 is not ready"},
		{name: "the last is not ready", change: down(4), want: "Unsettled: db-4 is not ready"},
		{name: "no pod", change: noPod(0), want: "Unsettled: db-0 is not ready"},
		{name: "terminating", change: terminating(0), want: "Unsettled: db-0 is not ready"},
		{name: "ready on a node that is not", change: nodeDown(0), want: "Unsettled: db-0 is not ready"},
		{name: "lost", change: lost(2), want: "Unsettled: db-2 is lost"},
		{name: "retiring", change: retiring, want: "Unsettled: db-0 is lost"},
		{name: "ready since before its node was replaced", change: nodeReplaced(2), want: "Unsettled: db-2 is lost"},
		{name: "its claim is marked", change: marked(0), want: "Unsettled: db-0 is being moved"},
		{name: "declared and not there", change: all(operated(rebuilds), noPod(4), noClaim(4)), want: "Unsettled: lacks a member"},
		{name: "in another shard", change: all(inShards(2), down(0)), want: "Unsettled: db-0"},
		{name: "ready for settle, but for rounding", change: readyFor(0, settle), want: "Unsettled: ready for less than 2m0s"},
		{name: "ready for a second more", change: readyFor(0, settle+time.Second)},
		{name: "no settling is asked for, and its clock is ahead", change: all(noSettling, readyFor(0, -time.Minute))},
		{name: "caught up", change: operated(knowsLag)},
		{name: "behind", change: all(operated(knowsLag), behind("db-0")), want: "Unsettled: db-0 is ready, but has not caught up"},
		{name: "behind, once the member is lost", change: all(operated(knowsLag), reports("behind", []any{"db-0", "db-2", "db-3"}), lost(1))},
		{name: "behind, once it has been evicted", change: all(operated(knowsLag), behind("db-0"), down(1), evicted)},
		{name: "behind, when it is about to be", change: all(operated(knowsLag), behind("db-0"), evicted), want: "Unsettled: not caught up"},
		{name: "that cannot be told", change: all(operated(knowsLag), reports("behind", nil)), want: "Unsettled: cannot be told"},
		{name: "caught up by one of two resources", change: all(operated(knowsLag), behind("db-0"), func(s *stage) { s.declare("db", 0) })},
		{name: "caught up by its pod alone", change: recognised(unsized, knowsByPod)},
		{
			name: "behind by its pod alone", want: "Unsettled: has not caught up",
			change: all(recognised(unsized, knowsByPod), func(s *stage) { s.pods[0].Labels["behind"] = "" }),
		},
		{name: "the member itself is not ready", change: down(1)},
		{name: "the member's own claim is marked", change: marked(1)},
	}
	for i := range cases {
		cases[i].members = 5
	}
	runChecks(t, cases)
}

func TestALostMemberIsReplacedOnceThoseThatHaveSettledHoldAQuorum(t *testing.T) {
	anyCopy := quorum(berth.QuorumAnyCopy)
	claimLost := func(s *stage) { s.claims[1].Status.Phase = v1.ClaimLost }
	runChecks(t, []checkCase{
		{name: "two of three", change: lost(1)},
		{name: "one of three", change: all(lost(1), down(2)), want: "NoQuorum: needs 2 members, and 1 have settled without db-1"},
		{name: "one of three, and its own pod says that it is ready", change: all(claimLost, down(2)), want: "NoQuorum"},
		{name: "three of five", members: 5, change: all(lost(1), down(2))},
		{name: "two of five", members: 5, change: all(lost(1), down(2), readyFor(3, time.Second)), want: "NoQuorum"},
		{name: "any copy", change: all(anyCopy, lost(1), down(2))},
		{name: "no copy", change: all(anyCopy, lost(1), down(0), down(2)), want: "NoQuorum"},
		{name: "a copy in its shard", members: 4, change: all(inShards(2), lost(1), down(0), down(2))},
		{name: "only in another shard", members: 4, change: all(inShards(2), lost(1), down(3)), want: "NoQuorum: shard 1"},
		{name: "two whole copies of three", members: 6, change: all(inCopies, lost(1), down(0))},
		{name: "one, and two halves", members: 6, change: all(inCopies, lost(1), down(2)), want: "NoQuorum: needs 2 copies, and 1 have"},
	})
}

func TestAMemberThatWasTakenForLostIsNoPartOfItsOwnQuorum(t *testing.T) {
	s := newStage(t, 3)
	down(2)(s)
	scene, member := s.member()
	s.must(scene.Describe(s.move, member))
	s.move.Status.Lost = true
	wantObstacle(t, scene.Check(s.move, member), "NoQuorum")
}

func TestAnObstacleSaysWhenTimeWillHaveRemovedIt(t *testing.T) {
	young := readyFor(2, time.Minute)
	settled := now.Add(settle - time.Minute + time.Second)
	for name, c := range map[string]struct {
		change func(*stage)
		want   time.Time
	}{
		"a sibling is settling":                    {change: young, want: settled},
		"a lost member waits for it":               {change: all(young, lost(1), down(3)), want: settled},
		"a lost member waits for it, and one down": {change: all(young, lost(1), down(0)), want: settled},
		"the first of several to settle":           {change: all(readyFor(0, 0), young, lost(1), readyFor(3, 0)), want: settled},
		"a sibling is down":                        {change: down(2)},
		"a lost member waits for two that are":     {change: all(lost(1), down(2), down(3))},
	} {
		s := newStage(t, 5)
		c.change(s)
		if got := s.check(); got == nil || !got.Until.Equal(c.want) {
			t.Errorf("%s: got %+v, want an obstacle until %s", name, got, c.want)
		}
	}
}

func TestADatabaseIsWholeOnceAllThatItDeclaresHasSettled(t *testing.T) {
	for _, c := range []checkCase{
		{name: "whole", change: all()},
		{name: "whole, with no consent to moves", change: func(s *stage) { s.Policies = nil }},
		{name: "a member is down", change: down(1), want: "Unsettled: db-1"},
		{name: "a member is settling", change: readyFor(1, time.Minute), want: "Unsettled: db-1"},
		{
			name:   "it has settled by its policy's measure",
			change: all(readyFor(1, time.Minute), func(s *stage) { s.policy.Moves.Settle = &metav1.Duration{Duration: time.Second} }),
		},
		{name: "its resource is gone", change: recognised(sized, rebuilds), want: "Incomplete"},
		{name: "it is deleted", change: func(s *stage) { s.Pods, s.Claims, s.StatefulSets = nil, nil, nil }, want: "Incomplete: no members"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStage(t, 3)
			c.change(s)
			wantObstacle(t, s.scene().NotWhole(), c.want)
		})
	}
}

func TestAMembersOwnPolicyGovernsIt(t *testing.T) {
	s := newStage(t, 3)
	s.pods[1].Labels["app"] = "odd"
	scene, member := s.member()
	if got := scene.Policy(member).Moves.Allow; got != berth.AllowNever {
		t.Errorf("a member that no policy selects is allowed %s", got)
	}
	if got := scene.Policy(nil).Moves.Allow; got != berth.AllowAutomatic {
		t.Errorf("the database is allowed %s, want what its first member is", got)
	}
	s.Pods, s.Claims, s.StatefulSets = nil, nil, nil
	if got := s.scene().Policy(nil).Moves.Allow; got != berth.AllowNever {
		t.Errorf("a database without members is allowed %s", got)
	}
}
