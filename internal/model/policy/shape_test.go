package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/model/policy"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAShapeThatMakesNoSenseBreaksItsPolicy(t *testing.T) {
	for spec, want := range map[string]string{
		"shards: {count: 3, primaries: Majority}": "<nil>",
		"shards: {}":                               "spec.shards: Required value: must have exactly one",
		"shards: {count: 3, label: shard}":         "spec.shards: Required value: must have exactly one",
		"shards: {count: 51}":                      "spec.shards.count",
		"shards: {ordinals: [[0, 1], [1]]}":        "spec.shards.ordinals[1]",
		"shards: {count: 3, primaries: majority}":  "spec.shards.primaries",
		"shards: {count: 3}, copies: {label: one}": "spec.copies: Forbidden",
		"copies: {label: 'zone '}":                 "spec.copies.label",
		"needed: -1":                               "spec.needed",
		"bootstrapLabels: ['a b']":                 "spec.bootstrapLabels[0]",
		"scaleDown: {removes: Oldest}":             "spec.scaleDown.removes",
	} {
		p := &berth.PlacementPolicy{}
		if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &p.Spec); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(policy.Compile(p).Err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}
