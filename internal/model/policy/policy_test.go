package policy_test

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	zone     = "topology.kubernetes.io/zone"
	region   = "topology.kubernetes.io/region"
	host     = "kubernetes.io/hostname"
	selected = "selector: {matchLabels: {app: db}}"
	other    = "selector: {matchLabels: {app: web}}"
)

func parse(t *testing.T, spec string) berth.PlacementPolicySpec {
	t.Helper()
	var parsed berth.PlacementPolicySpec
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func compile(t *testing.T, name string, created int, spec string) *policy.Policy {
	t.Helper()
	return policy.Compile(&berth.PlacementPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.Unix(int64(created), 0)}, Spec: parse(t, spec),
	})
}

var podLabels = map[string]string{"app": "db"}

func TestThePolicyThatGovernsAPodIsChosenAndCompleted(t *testing.T) {
	type effective = policy.Effective
	const everyField = "quorum: AnyCopy, start: All, levels: [room], survive: room, enforcement: Preferred, returnTimeout: 1h, " +
		"disruptionBudget: true"
	known, cassandra := policy.Operator{Known: true}, policy.Operator{Known: true, Levels: []berth.LabelKey{host}}
	for _, c := range []struct {
		name, fallback string
		// policies are named z, y and so on, oldest first.
		policies []string
		operator policy.Operator
		want     effective
	}{
		{name: "nothing"},
		{
			name: "the default policy", policies: []string{other},
			fallback: "quorum: AnyCopy, start: All, levels: [room], survive: room, enforcement: Preferred",
			want:     effective{Quorum: "AnyCopy", Start: "All", Levels: []string{"room"}, Survive: "room", Preferred: true},
		},
		{
			name: "a policy adds to the default", policies: []string{"disruptionBudget: true"},
			fallback: "survive: " + zone, want: effective{Name: "z", Survive: zone, DisruptionBudget: true},
		},
		{
			name: "an empty policy changes nothing", policies: []string{""}, fallback: everyField,
			want: effective{
				Name: "z", Quorum: "AnyCopy", Start: "All", Levels: []string{"room"}, Survive: "room", Preferred: true,
				ReturnTimeout: time.Hour, DisruptionBudget: true, BudgetByDefault: true,
			},
		},
		{
			name: "a policy changes or unsets each field", fallback: everyField,
			policies: []string{
				"quorum: Majority, start: Any, levels: [row], survive: None, enforcement: Required, returnTimeout: 1s, disruptionBudget: false",
			},
			want: effective{Name: "z", Quorum: "Majority", Start: "Any", Levels: []string{"row"}, ReturnTimeout: time.Second},
		},
		{
			name: "levels that lack the default's survive", fallback: "survive: " + zone, policies: []string{"levels: [room, " + host + "]"},
			want: effective{Name: "z", Survive: zone, Levels: []string{zone, "room", host}},
		},
		{
			name: "those that are known to be wider stay so", fallback: "survive: " + zone, policies: []string{"levels: [" + region + ", room]"},
			want: effective{Name: "z", Survive: zone, Levels: []string{region, zone, "room"}},
		},
		{
			name: "the node comes last", fallback: "survive: " + host, policies: []string{"levels: [room]"},
			want: effective{Name: "z", Survive: host, Levels: []string{"room", host}},
		},
		{
			name: "there are never nine levels", fallback: "survive: " + zone, policies: []string{"levels: [a, b, c, d, e, f, g, " + host + "]"},
			want: effective{Name: "z", Survive: zone, Levels: []string{zone, "a", "b", "c", "d", "e", "f", host}},
		},
		{
			name: "a survive that the default's levels lack", fallback: "levels: [room]", policies: []string{"survive: " + zone},
			want: effective{Name: "z", Survive: zone},
		},
		{
			name: "a policy undoes nothing of a recogniser", operator: cassandra, fallback: "quorum: Sharded, survive: " + zone,
			policies: []string{"start: All"}, want: effective{Name: "z", Start: "All", Levels: []string{host}},
		},
		{
			name: "a policy adds to another", policies: []string{"survive: " + zone + ", start: All", selected + ", start: Any", "start: Quorum"},
			want: effective{Name: "y", Others: []string{"z"}, Survive: zone, SurviveFrom: "z", Start: "Any"},
		},
		{
			name: "every field can come from another", policies: []string{selected, everyField},
			want: effective{
				Name: "z", Others: []string{"y"}, Quorum: "AnyCopy", Start: "All", Levels: []string{"room"}, Survive: "room", SurviveFrom: "y",
				Preferred: true, ReturnTimeout: time.Hour, DisruptionBudget: true,
			},
		},
		{
			name: "a policy unsets another's survive", policies: []string{"survive: " + zone, selected + ", survive: None"},
			want: effective{Name: "y", SurviveFrom: "y"},
		},
		{name: "the oldest", policies: []string{selected, selected}, want: effective{Name: "z"}},
		{name: "a selector before age", policies: []string{"", "selector: {}", selected}, want: effective{Name: "x"}},
		{
			name: "an expression", want: effective{Name: "y"},
			policies: []string{"", "selector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}"},
		},
		{
			name: "Preferred in any that matches", policies: []string{selected + ", survive: " + zone, "enforcement: Preferred"},
			want: effective{Name: "z", Survive: zone, Preferred: true},
		},
		{name: "Preferred for other pods", policies: []string{other + ", enforcement: Preferred"}},
		{name: "a malformed selector", policies: []string{"selector: {matchLabels: {'a b': c}}, enforcement: Preferred"}},
		{
			name: "a recogniser's quorum before the default's", operator: known, fallback: "quorum: Sharded, survive: " + zone,
			want: effective{Survive: zone},
		},
		{
			name: "a policy's quorum before a recogniser's", operator: known, policies: []string{"quorum: Sharded"},
			want: effective{Name: "z", Quorum: "Sharded"},
		},
		{
			name: "a recogniser's levels before the default's", operator: cassandra, fallback: "survive: " + zone,
			want: effective{Levels: []string{host}},
		},
		{
			name: "a policy without levels", operator: cassandra, policies: []string{"survive: " + host},
			want: effective{Name: "z", Levels: []string{host}, Survive: host},
		},
		{
			name: "a policy's levels", operator: cassandra, policies: []string{"levels: [room]"},
			want: effective{Name: "z", Levels: []string{"room"}},
		},
		{
			name: "a policy's survive is never dropped", operator: cassandra, policies: []string{"survive: " + zone},
			want: effective{Name: "z", Survive: zone},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			var policies []*policy.Policy
			for i, spec := range c.policies {
				policies = append(policies, compile(t, "zyx"[i:i+1], i, spec))
			}
			if c.want.Levels == nil {
				c.want.Levels = topology.DefaultLevels()
			}
			c.want.ReturnTimeout = cmp.Or(c.want.ReturnTimeout, 2*time.Minute)
			c.want.Moves = policy.Moves{
				Allow: berth.AllowNever, Settle: 2 * time.Minute, LostAfter: 10 * time.Minute, StallAfter: time.Hour, KeepOldVolume: 24 * time.Hour,
			}
			if c.want.SurviveFrom == "" && len(c.policies) > 0 && strings.Contains(c.policies[0], "survive") {
				c.want.SurviveFrom = "z"
			}
			for range 2 {
				got := policy.Resolve(policies, parse(t, c.fallback).Placement, c.operator, podLabels)
				if !reflect.DeepEqual(got, c.want) {
					t.Errorf("got %+v, want %+v", got, c.want)
				}
				slices.Reverse(policies)
			}
		})
	}
}

func TestAReturnTimeoutOfZeroIsKept(t *testing.T) {
	got := policy.Complete(parse(t, "returnTimeout: 0s").Placement, parse(t, "returnTimeout: 1h").Placement, policy.Operator{})
	if got.ReturnTimeout != 0 {
		t.Errorf("got %v", got.ReturnTimeout)
	}
}

func TestAPolicyThatSetsAnyOtherFieldIsNoMereOverride(t *testing.T) {
	for _, more := range []string{
		"", "quorum: AnyCopy", "levels: [room]", "survive: None", "start: Any", "returnTimeout: 0s", "disruptionBudget: false",
	} {
		if got := compile(t, "p", 0, "enforcement: Preferred, "+more).OnlyOverrides(); got != (more == "") {
			t.Errorf("with {%s} it only overrides: %t", more, got)
		}
	}
}

func TestABrokenPolicyLeavesItsNamespaceInDoubt(t *testing.T) {
	const typo = "selector: {matchLabels: {'app ': db}}"
	for _, c := range []struct {
		policies []string
		want     string
	}{
		{policies: []string{selected, other}},
		{policies: []string{selected, typo}, want: "PlacementPolicy y is invalid"},
		{policies: []string{"selector: {matchLabels: {app: 'd b'}}"}, want: "spec.selector"},
		{policies: []string{"selector: {matchExpressions: [{key: 'a/b/c', operator: Exists}]}"}, want: "spec.selector"},
		{policies: []string{"start: Later"}, want: "spec.start"},
		{policies: []string{typo + ", enforcement: Preferred"}, want: "spec.selector"},
		{policies: []string{typo, other + ", enforcement: Preferred"}, want: "spec.selector"},
		{policies: []string{typo, "enforcement: Preferred"}},
	} {
		var policies []*policy.Policy
		for i, spec := range c.policies {
			policies = append(policies, compile(t, "zy"[i:i+1], i, spec))
		}
		err := policy.Doubt(policies, podLabels)
		if (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%q gave %v, want %q", c.policies, err, c.want)
		}
	}
}

func TestNameDecidesBetweenPoliciesOfOneSecond(t *testing.T) {
	policies := []*policy.Policy{compile(t, "b", 0, ""), compile(t, "a", 0, ""), compile(t, "c", 0, "")}
	if got := policy.Resolve(policies, berth.Placement{}, policy.Operator{}, podLabels).Name; got != "a" {
		t.Errorf("policy %s won, want a", got)
	}
}

func TestAConfiguredPolicyIsCheckedLikeAStoredOne(t *testing.T) {
	for _, c := range []struct{ spec, want string }{
		{"", ""},
		{"quorum: Sharded, enforcement: Preferred, start: Any, survive: " + zone, ""},
		{"levels: [room, " + host + "], survive: room", ""},
		{"levels: [room], survive: None, returnTimeout: 168h", ""},
		{"returnTimeout: -1s", "returnTimeout: Invalid"},
		{"returnTimeout: 169h", "returnTimeout: Invalid"},
		{"quorum: majority", "quorum: Unsupported"},
		{"enforcement: Soft", "enforcement: Unsupported"},
		{"start: Some", "start: Unsupported"},
		{"survive: zone", "survive: Unsupported"},
		{"levels: [room], survive: " + zone, "survive: Unsupported"},
		{"levels: [a, b, c, d, e, f, g, h, i]", "levels: Too many"},
		{"levels: [room, room]", "levels[1]: Duplicate"},
		{"levels: ['a rack']", "levels[0]: Invalid"},
		{"levels: [" + host + ", room]", "levels[0]: Invalid"},
	} {
		err := policy.Validate(field.NewPath("defaultPolicy"), parse(t, c.spec).Placement).ToAggregate()
		wrongError := err != nil && !strings.HasPrefix(err.Error(), "defaultPolicy."+c.want)
		if (err == nil) != (c.want == "") || wrongError {
			t.Errorf("{%s} gave %v, want %q", c.spec, err, c.want)
		}
	}
}
