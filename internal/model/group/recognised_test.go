package group_test

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/survival"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAnOperatorsResourceGivesTheQuorumUnlessAPolicyDoes(t *testing.T) {
	for _, c := range []struct{ declared, policy, want berth.Quorum }{
		{want: berth.QuorumMajority},
		{declared: berth.QuorumAnyCopy, want: berth.QuorumAnyCopy},
		{declared: berth.QuorumAnyCopy, policy: berth.QuorumSharded, want: berth.QuorumSharded},
	} {
		s := newStore(t)
		s.declare(recognise.Declared{Groups: 1, Count: 3, Quorum: c.declared})
		db := s.resolve(s.pod("db-0", "app.kubernetes.io/name=mariadb app.kubernetes.io/instance=db"))
		if got := db.Quorums(c.policy, db.Subject); !slices.Equal(got, []berth.Quorum{c.want}) {
			t.Errorf("with %q declared and %q in a policy, the quorums are %v, want %s", c.declared, c.policy, got, c.want)
		}
	}
}

func valkeyNode(s *store, shard, index int) *v1.Pod {
	name := fmt.Sprintf("db-%d-%d", shard, index)
	return s.pod(name+"-0", fmt.Sprintf("valkey.io/cluster=db valkey.io/shard-index=%d app.kubernetes.io/instance=%s", shard, name))
}

// threeShards declares three shards of two.
func threeShards(t *testing.T) *store {
	t.Helper()
	s := newStore(t)
	pool := func(shard string) recognise.Declared { return recognise.Declared{Pool: shard, Groups: 1, Count: 2} }
	s.declare(pool("0"), pool("1"), pool("2"))
	return s
}

func TestMembersThatAreOnlyDeclaredAreInTheShardOfTheirPool(t *testing.T) {
	s := threeShards(t)
	db := s.resolve(valkeyNode(s, 0, 0))

	// The groups are the whole, its three shards, and their primaries.
	const primaries = 4
	for group, want := range []int{6, 2, 2, 2, 3} {
		if got := db.Size(group); got != want {
			t.Errorf("%s has %d members, want %d", db.GroupName(group), got, want)
		}
	}
	if !db.Subject.Groups.Has(primaries) {
		t.Error("a member still to come has taken the place of the first shard's primary")
	}
}

// Seats are planned for members that are only declared, and handed on by their groups.
func TestMembersKeepTheirGroupsWhileOthersArrive(t *testing.T) {
	s := threeShards(t)
	groups := map[string]survival.Groups{}
	for i := range 6 {
		for _, m := range s.resolve(valkeyNode(s, i/2, i%2)).Members {
			if was, seen := groups[m.Name]; seen && was != m.Groups {
				t.Errorf("with %d pods, %s is in groups %b, and was in %b", i+1, m.Name, m.Groups, was)
			}
			groups[m.Name] = m.Groups
		}
	}
}
