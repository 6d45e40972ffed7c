package plan

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/cli/explain"
	"berth.dev/berth/internal/cli/terminal"
	"berth.dev/berth/internal/fixture/golden"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestPrintedForecast(t *testing.T) {
	underPolicy := func(policy string) *explain.Membership {
		return &explain.Membership{
			InferredFrom: "its StatefulSet",
			Declared:     true,
			Groups:       []explain.Group{{Name: "db", Size: 3, Quorum: berth.QuorumMajority, Needed: 2}},
			Policy:       explain.Policy{Name: policy},
		}
	}
	everyOutcome := &Forecast{
		Workloads: []*Workload{
			{
				Namespace: "shop", Name: "all", Placed: All, Membership: underPolicy("strict"),
				Level: v1.LabelTopologyZone, Spread: map[string]int{"b": 1, "a": 1},
				Pods: []Pod{
					{Name: "all-0", State: Stays, Node: "n1", Domain: "a"},
					{Name: "all-1", State: Placed, Node: "n2", Domain: "b", Preempts: []string{"shop/web-0", "shop/web-1"}},
				},
				Warning: "it will not survive a zone",
			},
			{
				Namespace: "shop", Name: "some", Placed: Some, Membership: underPolicy(""),
				Level: v1.LabelHostname, Spread: map[string]int{"n1": 1, "n2": 1},
				Pods: []Pod{
					{Name: "some-0", State: Placed, Node: "n1", Domain: "n1"},
					{Name: "some-1", State: Placed, Node: "n2", Domain: "n2"},
					{Name: "some-2", State: Pending},
					{Name: "some-3", State: NotCreated},
					{Name: "some-4", State: NotCreated},
					{Name: "some-5", State: NotCreated},
				},
				Diagnosis: explain.Diagnosis{Why: "no node has room", Fix: []string{"add a node"}},
			},
			{
				Namespace: "shop", Name: "none", Placed: None,
				Pods: []Pod{{Name: "none-0", State: Refused}, {Name: "none-1", State: Refused}},
			},
			{Namespace: "shop", Name: "unseen", Placed: Unknown, Pods: []Pod{{Name: "unseen", State: Undecided}}},
		},
		Notes:        []string{"a class is assumed"},
		NotSimulated: []string{"quotas", "webhooks"},
	}
	for name, tc := range map[string]struct {
		forecast *Forecast
		printer  printer
	}{
		"every outcome":      {forecast: everyOutcome},
		"wide and in colour": {forecast: everyOutcome, printer: printer{wide: true, painter: terminal.Painter{Enabled: true}}},
		"no pods":            {forecast: &Forecast{NotSimulated: []string{"quotas"}}},
	} {
		t.Run(name, func(t *testing.T) { golden.Compare(t, tc.printer.render(tc.forecast)) })
	}
}
