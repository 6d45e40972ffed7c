package explain

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/cli/terminal"
	"berth.dev/berth/internal/fixture/golden"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestPrintedExplanation(t *testing.T) {
	caps := []Cap{{Level: v1.LabelTopologyZone, Most: 2}, {Level: v1.LabelHostname, Most: 1}}
	inFullZones := func(count int) Explanation {
		var domains []Domain
		for i := range count {
			domains = append(domains, Domain{Name: fmt.Sprint("zone z", i), Nodes: 1, Obstacles: []string{"too little cpu"}})
		}
		return Explanation{Diagnosis: Diagnosis{Domains: domains}}
	}
	for name, tc := range map[string]struct {
		explanation Explanation
		printer     printer
	}{
		"a pending member": {explanation: Explanation{
			Membership: &Membership{
				InferredFrom: "StatefulSet db",
				Declared:     true,
				Groups:       []Group{{Name: "db", Size: 3, Quorum: berth.QuorumMajority, Needed: 2, Caps: caps}},
				Policy:       Policy{Name: "strict", Survive: v1.LabelTopologyZone, Start: berth.StartAll, Preferred: true},
			},
			Diagnosis: Diagnosis{
				Why: "its group cannot start",
				Domains: []Domain{
					{Name: "zone a", Nodes: 1, Room: 1},
					{Name: "zone b", Nodes: 3, Room: 2},
					{Name: "elsewhere", Nodes: 2, Obstacles: []string{"a taint", "too little cpu"}},
				},
				Fix: []string{"add a node", "free 2 cpu"},
			},
			Reported: "0/6 nodes are available",
			Notes:    []string{"one note", "another"},
		}},
		"a placed member of several groups": {
			printer: printer{painter: terminal.Painter{Enabled: true}},
			explanation: Explanation{
				Node: "n1",
				Membership: &Membership{
					Member:        "db-2",
					Bootstrapping: true,
					InferredFrom:  "its labels",
					Groups: []Group{
						{Name: "voters", Size: 1, Quorum: berth.QuorumMajority, Needed: 1, Caps: []Cap{}},
						{Name: "brokers", Size: 4, Quorum: berth.QuorumSharded, Caps: caps},
						{Name: "unplanned", Size: 2, Quorum: berth.QuorumAnyCopy, Needed: 1},
					},
					Policy: Policy{Unread: true},
				},
				Held:    "its volume",
				Move:    "delete its claim",
				Warning: "it will not survive a zone",
			},
		},
		"one domain too many is shown": {explanation: inFullZones(mostDomainsShown + 1)},
		"more domains are counted":     {explanation: inFullZones(mostDomainsShown + 2)},
		"wide has every domain":        {explanation: inFullZones(mostDomainsShown + 2), printer: printer{wide: true}},
		"a node name is escaped":       {explanation: Explanation{Node: "n1\x1b[2J\nWhy: none"}},
	} {
		t.Run(name, func(t *testing.T) {
			tc.explanation.Namespace = "shop"
			tc.explanation.Name = "db-2"
			golden.Compare(t, tc.printer.render(&tc.explanation))
		})
	}
}
