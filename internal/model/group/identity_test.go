package group_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestFirstMatchDecides(t *testing.T) {
	for _, c := range []struct {
		labels string
		inSet  bool
		want   string
	}{
		{"app=web", false, ""},
		{asMember + "one", false, ""},
		{"app=web", true, "shop/StatefulSet/set set-0"},
		{cnpg("db-1"), true, "shop/cloudnative-pg/db db-1"},
		{cnpg("db-1") + " " + asMember + "one", false, "shop/cloudnative-pg/db one"},
		{inGroup + cnpg("db-1"), true, "shop/Label/db db-1"},
		{mongo("mongos"), true, ""},
		{inGroup + mongo("mongos"), true, "shop/Label/db set-0"},
		{"berth.dev/group=", true, "shop/StatefulSet/set set-0"},
	} {
		t.Run(c.labels, func(t *testing.T) {
			s := newStore(t)
			pod, got := s.podOf(s.set("set", c.labels, 1), "0"), ""
			if !c.inSet {
				pod.OwnerReferences[0].Kind = "ReplicaSet"
			}
			if id, ok := s.Identify(pod); ok {
				got = id.Key.String() + " " + id.Member
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestMalformedLabelsAndAnnotationsAreRefused(t *testing.T) {
	check := func(pod *v1.Pod, key string, valid bool) {
		t.Helper()
		err := group.Validate(pod)
		unnamed := err != nil && !strings.Contains(err.Error(), key)
		if (err == nil) != valid || unnamed {
			t.Errorf("%v %v gave %v, want valid=%t, or else %s named", pod.Labels, pod.Annotations, err, valid, key)
		}
	}
	for _, key := range []string{"berth.dev/group", "berth.dev/member"} {
		check(&v1.Pod{ObjectMeta: meta("p", key+"=")}, key, false)
		check(&v1.Pod{ObjectMeta: meta("p", key+"=x")}, key, true)
	}
	for key, values := range map[string]map[string]bool{
		members: {
			"1": true, " 3\n": true, "2000": true, //nolint:gocritic // A YAML block leaves such space.
			"": false, "0": false, "-3": false, "2001": false, "3.0": false, "three": false, "99999999999999999999": false,
		},
		retiring: {"true": true, "false": true, "": false, "True": false, "yes": false},
	} {
		for value, valid := range values {
			pod := &v1.Pod{ObjectMeta: meta("p", "")}
			pod.Annotations[key] = value
			check(pod, key, valid)
		}
	}
}

func TestPolicysQuorumIsForTheMembersLastGroup(t *testing.T) {
	for _, c := range []struct {
		labels   string
		override berth.Quorum
		want     string
	}{
		{inGroup, "", "[Majority]"},
		{inGroup, berth.QuorumSharded, "[Sharded]"},
		{mongo("mongod"), "", "[Majority AnyCopy]"},
		{mongo("mongod"), berth.QuorumSharded, "[Majority Sharded]"},
		{mongo("arbiter"), berth.QuorumSharded, "[Sharded AnyCopy]"},
	} {
		s := newStore(t)
		db := s.resolve(s.pod("p", c.labels))
		if got := fmt.Sprint(db.Quorums(c.override, db.Subject)); got != c.want {
			t.Errorf("%q with quorum %q: got %s, want %s", c.labels, c.override, got, c.want)
		}
	}
}

func TestAClaimLeadsToTheDatabasesThatMayOwnIt(t *testing.T) {
	s := newStore(t)
	s.set("set", "", 1)
	s.pod("db-1", cnpg("db-1"), "data-set-7")
	claim, unrelated := s.claim("data-set-7", inGroup), s.claim("data-set-07", "")
	s.flush()
	const want = "[shop/Label/db shop/StatefulSet/set shop/cloudnative-pg/db] []"
	if got := fmt.Sprint(s.DatabasesOf(claim), s.DatabasesOf(unrelated)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
