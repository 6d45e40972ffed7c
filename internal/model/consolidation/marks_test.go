package consolidation

import (
	"maps"
	"testing"

	"berth.dev/berth/internal/model/prospect"
)

func TestMark(t *testing.T) {
	type set = map[string]string
	const (
		karpenters = "karpenter.sh/do-not-disrupt"
		theOthers  = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
		record     = "berth.dev/protects"
	)
	karpenter := []prospect.Autoscaler{prospect.Karpenter}
	both := []prospect.Autoscaler{prospect.Karpenter, prospect.ClusterAutoscaler}
	marked := set{karpenters: "true", record: karpenters}
	for name, c := range map[string]struct {
		old, want set
		protect   bool
		present   []prospect.Autoscaler
	}{
		"it marks":                     {protect: true, present: karpenter, want: marked},
		"not without an autoscaler":    {protect: true},
		"it keeps while signs are off": {old: marked, protect: true, want: marked},
		"it releases":                  {old: set{karpenters: "true", record: karpenters, "x": "y"}, present: both, want: set{"x": "y"}},
		"it restores a lost mark":      {old: set{record: karpenters}, protect: true, present: karpenter, want: marked},
		"it adopts nobody's mark":      {old: set{karpenters: "true"}, protect: true, present: karpenter, want: set{karpenters: "true"}},
		"it removes nobody's mark":     {old: set{karpenters: "true"}, present: karpenter, want: set{karpenters: "true"}},
		"a changed mark is theirs": {
			old: set{karpenters: "false", record: karpenters}, protect: true, present: karpenter, want: set{karpenters: "false"},
		},
		"it marks beside another's": {
			old: set{karpenters: "true"}, protect: true, present: both, want: set{karpenters: "true", theOthers: "true", record: theOthers},
		},
		"it heeds the opt-out": {
			old:     set{karpenters: "true", record: karpenters, "berth.dev/consolidation": "Allow"},
			protect: true, present: both, want: set{"berth.dev/consolidation": "Allow"},
		},
	} {
		if got := ForNodes().Mark(c.old, c.protect, c.present); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
