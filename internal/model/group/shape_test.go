package group_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// withPolicies gives the store policies, whose specs are the insides of YAML's braces.
func (s *store) withPolicies(specs ...string) {
	s.t.Helper()
	var policies []*policy.Policy
	for i, spec := range specs {
		p := &berth.PlacementPolicy{ObjectMeta: meta(fmt.Sprint("policy", i), "")}
		s.must(yaml.UnmarshalStrict([]byte("{"+spec+"}"), &p.Spec))
		policies = append(policies, policy.Compile(p))
		s.must(policies[i].Err)
	}
	s.Policies = func(string) []*policy.Policy { return policies }
}

// withRecogniser gives the store one for the pods that have the label own, with some further fields.
func (s *store) withRecogniser(fields string) {
	s.t.Helper()
	var declared berthconfig.Recogniser
	const common = "{name: own, selector: own, groupLabels: [own], groups: [{name: members, quorum: AnyCopy}], "
	s.must(yaml.UnmarshalStrict([]byte(common+fields+"}"), &declared))
	var err error
	s.Recognisers, err = recognise.New(nil, []berthconfig.Recogniser{declared})
	s.must(err)
}

// describeGroups gives each group's name, how many of how many copies it needs, and its members with their copies.
func describeGroups(db *group.Database) string {
	if db.Misfit != nil {
		return db.Misfit.Error()
	}
	var lines []string
	for g, quorum := range db.Quorums("", nil) {
		copies := db.CopiesAmong(db.Members, g)
		line := fmt.Sprintf("%s %d/%d:", db.GroupName(g), db.Needed(g, quorum, copies), copies)
		for _, m := range db.Members {
			switch {
			case !m.Groups.Has(g):
			case m.Copy > 0:
				line += fmt.Sprint(" ", m.Title(), "=", m.Copy)
			case m.Bootstrapping:
				line += " (" + m.Name + ")"
			default:
				line += " " + m.Name
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestAPolicyAndARecogniserDeclareAShapeAlike(t *testing.T) {
	const own = "own=db "
	oneSet := func(replicas int32) func(*store) *v1.Pod {
		return func(s *store) *v1.Pod { return s.podOf(s.set("db", own, replicas), "0") }
	}
	twoSets := func(s *store) *v1.Pod {
		s.set("b", own+"part=y", 2)
		return s.podOf(s.set("a", own+"part=x", 2), "0")
	}
	tests := []struct {
		shape, want string
		build       func(*store) *v1.Pod
	}{
		{
			shape: "shards: {ordinals: [[0, 4], [1, 5], [2, 3]], primaries: Majority}", build: oneSet(6),
			want: "db 1/6: db-0 db-1 db-2 db-3 db-4 db-5; db (shard 0) 1/2: db-0 db-4; db (shard 1) 1/2: db-1 db-5; " +
				"db (shard 2) 1/2: db-2 db-3; db (primaries) 2/3: db-0 db-1 db-2",
		},
		{
			shape: "shards: {count: 2}, needed: 2", build: oneSet(5),
			want: "db 1/5: db-0 db-1 db-2 db-3 db-4; db (shard 0) 2/3: db-0 db-2 db-4; db (shard 1) 2/2: db-1 db-3",
		},
		{
			shape: "shards: {label: part}", build: twoSets,
			want: "db 1/4: a-0 b-0 a-1 b-1; db (shard x) 1/2: a-0 a-1; db (shard y) 1/2: b-0 b-1",
		},
		{
			shape: "shards: {ordinals: [[1, 2]]}", build: oneSet(3),
			want: "member db-0 is in none of the shards of group db",
		},
		{shape: "copies: {label: part}", build: twoSets, want: "db 1/2: a-0=1 b-0=2 a-1=1 b-1=2"},
		{
			shape: "copies: {label: part, count: 3}, needed: 2", build: twoSets,
			want: "db 2/3: a-0=1 b-0=2 a-1=1 b-1=2 a member still to come=3",
		},
		{shape: "needed: 2", build: oneSet(3), want: "db 2/3: db-0 db-1 db-2"},
		{shape: "scaleDown: {removes: Lowest}", build: oneSet(3), want: "db 1/3: db-2 db-1 db-0"},
		{shape: "scaleDown: {removes: Highest, ordinalLabel: index}", want: "db 1/2: y x", build: func(s *store) *v1.Pod {
			s.pod("y", own+"index=2")
			return s.pod("x", own+"index=10")
		}},
		{shape: "bootstrapLabels: [cloning]", want: "db 1/2: x (y)", build: func(s *store) *v1.Pod {
			s.pod("y", own+"cloning=x")
			return s.pod("x", own)
		}},
	}
	for _, test := range tests {
		for by, declare := range map[string]func(*store){
			"a recogniser": func(s *store) { s.withRecogniser(test.shape) },
			"a policy": func(s *store) {
				s.withRecogniser("")
				s.withPolicies(test.shape)
			},
		} {
			t.Run(test.shape+" in "+by, func(t *testing.T) {
				s := newStore(t)
				declare(s)
				db := s.resolve(test.build(s))
				got := describeGroups(db)
				if matches := got == test.want || (db.Misfit != nil && strings.Contains(got, test.want)); !matches {
					t.Errorf("got  %s\nwant %s", got, test.want)
				}
			})
		}
	}
}

func TestWhichShapeHolds(t *testing.T) {
	tests := map[string]struct {
		recogniser string
		policies   []string
		labels     string
		replicas   int32
		want       string
	}{
		"the shards of a plain set need any copy": {
			policies: []string{"shards: {count: 1}"}, replicas: 3, want: "db 1/3: db-0 db-1 db-2; db (shard 0) 1/3",
		},
		"a policy for other pods": {
			policies: []string{"selector: {matchLabels: {app: other}}, shards: {count: 1}"}, replicas: 1, want: "db 1/1: db-0",
		},
		"two policies give a field each": {
			policies: []string{"needed: 3", "scaleDown: {removes: Lowest}"}, replicas: 3, want: "db 3/3: db-2 db-1 db-0",
		},
		"a policy's shards replace a recogniser's": {
			recogniser: "shardOf: ordinal", policies: []string{"shards: {count: 1}"}, labels: "own=db", replicas: 2,
			want: "db (shard 0) 1/2: db-0 db-1",
		},
		"an expression": {
			recogniser: `shardOf: "ordinal % (size / int(env[?'COPIES'].orValue('1')))"`, labels: "own=db", replicas: 4,
			want: "db (shard 0) 1/2: db-0 db-2; db (shard 1) 1/2: db-1 db-3",
		},
		"an expression that fails": {
			recogniser: "shardOf: labels.shard", labels: "own=db", replicas: 1, want: "the shard of db-0 cannot be worked out",
		},
		"a recogniser's label is an option": {recogniser: "copies: {label: zone, count: 3}", labels: "own=db", replicas: 1, want: "db 1/1: db-0"},
		"a policy's label is not": {
			policies: []string{"copies: {label: zone}"}, replicas: 1, want: "member db-0 lacks the label zone, which names its copy",
		},
		"more shards than are told apart": {recogniser: "shardOf: ordinal", labels: "own=db", replicas: 51, want: " db-49 db-50"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			s.withRecogniser(test.recogniser)
			s.withPolicies(test.policies...)
			set := s.set("db", test.labels, test.replicas)
			set.Spec.Template.Spec.Containers = []v1.Container{{Env: []v1.EnvVar{{Name: "COPIES", Value: "2"}}}}
			db := s.resolve(s.podOf(set, "0"))
			if got := describeGroups(db); !strings.Contains(got, test.want) {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
			if want := test.replicas > berth.MaxShards; db.TooManyShards != want {
				t.Errorf("it has too many shards: %t, want %t", db.TooManyShards, want)
			}
		})
	}
}

func TestANoteKeepsTheShardOfAMemberThatIsAway(t *testing.T) {
	s := newStore(t)
	s.withPolicies("shards: {label: part}")
	claim := s.data("disk", "", "n0000")
	away := s.pod("x", inGroup+"part=one", "disk")
	db := s.resolve(away)
	note, _ := s.NoteFor(db.Key, db.Subject, claim)
	s.must(s.Pods.Delete(away))
	claim = claim.DeepCopy()
	claim.Annotations[group.NoteKey] = note.String()
	s.must(s.Claims.Update(claim))

	got := describeGroups(s.resolve(s.pod("y", inGroup+"part=one")))
	if want := "db (shard one) 1/2: x y"; !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAMemberWithoutAPodMayYetGetItsLabel(t *testing.T) {
	s := newStore(t)
	s.withPolicies("shards: {label: part}")
	first := s.podOf(s.set("db", "", 2), "0")
	first.Labels = map[string]string{"part": "one"}
	if got, want := describeGroups(s.resolve(first)), "db 1/2: db-0 db-1; db (shard one) 1/1: db-0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheClaimsOfAShardThatWasRemovedAreNoMembers(t *testing.T) {
	const valkey = "valkey.io/cluster=db valkey.io/shard-index=%[1]d app.kubernetes.io/instance=db-%[1]d-0"
	s := newStore(t)
	s.declare(recognise.Declared{Database: "db", Pool: "0", Groups: 1, Count: 1})
	s.data("data", fmt.Sprintf(valkey, 1), "n0001")
	if got := describe(s.resolve(s.pod("p", fmt.Sprintf(valkey, 0)))); got != "db-0-0*" {
		t.Errorf("got the members %q", got)
	}
}
