package explain

import (
	"strings"
	"testing"

	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"

	"berth.dev/berth/internal/model/refusal"
)

// A stock filter's status has only a plugin's name and a text, so a fact about one node rests on how upstream words it.

func TestUpstreamBeginsASummaryWithTheNodes(t *testing.T) {
	for _, summary := range []string{
		nodeports.ErrReason, interpodaffinity.ErrReasonAntiAffinityRulesNotMatch, podtopologyspread.ErrReasonConstraintsNotMatch,
	} {
		if fact := (refusal.Filter{Message: summary}).Words().Fact; strings.HasPrefix(fact, "node") || strings.HasPrefix(fact, summary) {
			t.Errorf("upstream says %q, which refusal/node.go no longer turns into a fact about one node: %q", summary, fact)
		}
	}
}
