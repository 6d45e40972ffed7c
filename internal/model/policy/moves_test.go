package policy_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"berth.dev/berth/internal/model/policy"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestEachConsentAllowsThoseBeforeIt(t *testing.T) {
	order := []berth.Consent{berth.AllowNever, berth.AllowOnRequest, berth.AllowReplaceLost, berth.AllowAutomatic}
	// A value that this version does not know allows nothing.
	for _, given := range append([]berth.Consent{"", "Always"}, order...) {
		for _, wanted := range order[1:] {
			want := slices.Index(order, given) >= slices.Index(order, wanted)
			if got := (policy.Moves{Allow: given}).Allows(wanted); got != want {
				t.Errorf("%q allows %s: got %t, want %t", given, wanted, got, want)
			}
		}
	}
}

func TestTheBlockOnMovesComesWholeFromOnePolicy(t *testing.T) {
	defaults := func(allow berth.Consent) policy.Moves {
		return policy.Moves{
			Allow: allow, Settle: 2 * time.Minute, LostAfter: 10 * time.Minute, StallAfter: time.Hour, KeepOldVolume: 24 * time.Hour,
		}
	}
	const automatic = ", moves: {allow: Automatic}"
	for _, c := range []struct {
		name string
		// policies are oldest first.
		policies []string
		want     policy.Moves
	}{
		{name: "no policy", want: defaults(berth.AllowNever)},
		{name: "no block", policies: []string{selected}, want: defaults(berth.AllowNever)},
		{name: "an empty block", policies: []string{selected + ", moves: {}"}, want: defaults(berth.AllowNever)},
		{name: "consent alone", policies: []string{selected + automatic}, want: defaults(berth.AllowAutomatic)},
		{name: "consent for other pods", policies: []string{other + automatic}, want: defaults(berth.AllowNever)},
		{name: "consent for a whole namespace", policies: []string{"moves: {allow: Automatic}"}, want: defaults(berth.AllowNever)},
		{name: "a later policy adds the block", policies: []string{selected, selected + automatic}, want: defaults(berth.AllowAutomatic)},
		{
			name:     "a later policy adds nothing to a block",
			policies: []string{selected + ", moves: {}", selected + ", moves: {allow: Automatic, settle: 1s}"},
			want:     defaults(berth.AllowNever),
		},
		{
			name: "every field, and zero is not the default",
			policies: []string{selected + ", moves: {allow: OnRequest, settle: 0s, lostAfter: 1s, stallAfter: 2s, keepOldVolume: 3s, " +
				"readyMeansCaughtUp: false}"},
			want: policy.Moves{
				Allow: berth.AllowOnRequest, LostAfter: time.Second, StallAfter: 2 * time.Second, KeepOldVolume: 3 * time.Second,
				ReadyMeansCaughtUp: new(false),
			},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			var policies []*policy.Policy
			for i, spec := range c.policies {
				policies = append(policies, compile(t, "policy", i, spec))
			}
			got := policy.Resolve(policies, berth.Placement{}, policy.Operator{}, podLabels).Moves
			if !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestOnlyAValidPolicyWithASelectorAllowsMoves(t *testing.T) {
	with := func(fields string) string { return selected + ", moves: {allow: OnRequest, " + fields + "}" }
	for _, c := range []struct {
		spec, problem string
		allows        bool
	}{
		{spec: selected},
		{spec: "moves: {allow: Never, settle: 1m}"},
		{spec: with("settle: 0s, keepOldVolume: 8760h"), allows: true},
		{spec: "moves: {allow: OnRequest}", problem: "spec.moves.allow: Forbidden: needs a spec.selector"},
		{spec: "selector: {}, moves: {allow: Automatic}", problem: "spec.moves.allow: Forbidden: needs a spec.selector"},
		{spec: selected + ", moves: {allow: Always}", problem: "spec.moves.allow: Unsupported value"},
		{spec: with("settle: -1ns"), problem: "spec.moves.settle"},
		{spec: with("lostAfter: -1s"), problem: "spec.moves.lostAfter"},
		{spec: with("stallAfter: 8761h"), problem: "spec.moves.stallAfter"},
		{spec: with("keepOldVolume: 8760h1s"), problem: "spec.moves.keepOldVolume"},
	} {
		p := compile(t, "policy", 0, c.spec)
		isBroken := p.Err != nil
		if isBroken != (c.problem != "") || (isBroken && !strings.Contains(p.Err.Error(), c.problem)) {
			t.Errorf("%s: got the error %v, want %q", c.spec, p.Err, c.problem)
		}
		if p.AllowsMoves() != c.allows {
			t.Errorf("%s: it allows moves: got %t, want %t", c.spec, p.AllowsMoves(), c.allows)
		}
	}
}

func TestAPolicyThatSpeaksOfMovesIsMoreThanAnOverride(t *testing.T) {
	if compile(t, "policy", 0, selected+", enforcement: Preferred, moves: {allow: OnRequest}").OnlyOverrides() {
		t.Error("it is taken for one that is only made for an outage")
	}
}
