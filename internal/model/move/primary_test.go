package move_test

import (
	"testing"
	"time"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAPrimaryStaysUntilAPeerHasTakenOver(t *testing.T) {
	isPrimary := all(operated(rebuilds), primary(1))
	leader := func(i int) func(*stage) { return func(s *stage) { s.pods[i].Labels["role"] = "master" } }
	runChecks(t, []checkCase{
		{name: "an operator's primary", change: isPrimary, want: "Primary: switch over"},
		{name: "Patroni's leader", change: leader(1), want: "Primary: switch over"},
		{name: "its volume could follow", change: all(isPrimary, zonal(1)), want: "Primary"},
		{name: "two say that they are", change: all(isPrimary, primary(0)), want: "Primary: switch over"},
		{name: "a replica", change: all(operated(rebuilds), primary(0))},
		{name: "it serves, and only its claim still says so", change: all(isPrimary, func(s *stage) { delete(s.pods[1].Labels, acmeRole) })},
		{name: "down", change: all(leader(1), down(1)), want: "Primary: no other member has taken over"},
		{name: "lost, and known by its claim", change: all(isPrimary, lost(1)), want: "Primary: no other member has taken over"},
		{name: "lost, and a peer has taken over", change: all(isPrimary, lost(1), primary(0))},
		{name: "lost, and that peer is down too", change: all(isPrimary, lost(1), primary(0), down(0)), want: "Primary"},
		{name: "down, and another shard has a leader", members: 4, change: all(inShards(2), leader(1), down(1), leader(0)), want: "Primary"},
		{name: "down, and its own has", members: 4, change: all(inShards(2), leader(1), down(1), leader(3))},
	})
}

func TestBerthAsksForASwitchoverOnlyWhereItKnowsHow(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*stage)
		want   bool
	}{
		"the recogniser says how":    {change: operated(switches), want: true},
		"it does not":                {change: operated(rebuilds)},
		"there is no recogniser":     {change: all()},
		"there is no resource":       {change: recognised(sized, switches)},
		"there are two to ask":       {change: all(operated(switches), func(s *stage) { s.declare("db", 0) })},
		"the operator must failover": {change: all(operated(switches), down(1))},
	} {
		s := newStage(t, 3)
		c.change(s)
		scene, member := s.member()
		if got := scene.CanSwitchOver(member); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestTheHeirIsASettledPeerThatIsGoingToStay(t *testing.T) {
	cordoned := func(i int) func(*stage) { return func(s *stage) { s.nodes[i].Spec.Unschedulable = true } }
	for _, c := range []checkCase{
		{name: "the first", change: all(), want: "db-0"},
		{name: "not one that is down", change: down(0), want: "db-2"},
		{name: "nor one that is settling", change: readyFor(0, time.Second), want: "db-2"},
		{name: "nor one of another shard", change: inShards(2), want: "db-3"},
		{name: "nor one on a cordoned node", change: cordoned(0), want: "db-2"},
		{name: "nor one on a node to leave", change: evacuated(0), want: "db-2"},
		{name: "nor one that is to move", change: otherMove("db-0", berth.MoveWaiting), want: "db-2"},
		{name: "one that has moved", change: otherMove("db-0", berth.MoveSucceeded), want: "db-0"},
		{name: "one that is to leave, if all are", change: all(down(0), cordoned(2), down(3)), want: "db-2"},
		{name: "none", change: all(down(0), down(2), down(3))},
	} {
		s := newStage(t, 4)
		c.change(s)
		scene, member := s.member()
		if got := nameOf(scene.Heir(member)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
