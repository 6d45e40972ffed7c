package explain

import (
	"strings"
	"testing"

	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
)

// A stock filter's status has only a plugin's name and a text, so two things rest on how upstream words it.

func TestUpstreamSumsUpAMissingVolumeAsBerthDoes(t *testing.T) {
	ours := refusal.Storage{Shortfall: storage.Shortfall{Obstacle: storage.NoVolume}}.Summary()
	if theirs := string(volumebinding.ErrReasonBindConflict); ours != theirs {
		t.Errorf("VolumeBinding says %q, and refusal/storage.go says %q, so place.go would list one obstacle twice", theirs, ours)
	}
}

func TestUpstreamBeginsASummaryWithTheNodes(t *testing.T) {
	for _, summary := range []string{
		nodeports.ErrReason, interpodaffinity.ErrReasonAntiAffinityRulesNotMatch, podtopologyspread.ErrReasonConstraintsNotMatch,
	} {
		if fact := (refusal.Filter{Message: summary}).Words().Fact; strings.HasPrefix(fact, "node") || fact == summary {
			t.Errorf("upstream says %q, which refusal/node.go no longer turns into a fact about one node: %q", summary, fact)
		}
	}
}
