package config

import (
	"testing"

	"k8s.io/kubernetes/pkg/scheduler/apis/config/validation"
)

func TestTheProfilesAgreeOnAQueueSortAndKeepOneThatTheyName(t *testing.T) {
	const stock = `{schedulerName: stock, plugins: {multiPoint: {disabled: [{name: BerthPlacement}]}}}`
	for profiles, wantBerths := range map[string]bool{
		"{}":                               true,
		"{schedulerName: berth}, " + stock: true,
		stock:                              false,
		`{plugins: {queueSort: {enabled: [{name: Theirs}], disabled: [{name: "*"}]}}}`:                     false,
		`{plugins: {multiPoint: {enabled: [{name: Theirs}], disabled: [{name: PrioritySort}]}}}`:           false,
		`{plugins: {multiPoint: {disabled: [{name: BerthQueueSort}]}}}`:                                    false,
		`{schedulerName: a}, {schedulerName: b, plugins: {multiPoint: {enabled: [{name: PrioritySort}]}}}`: false,
	} {
		c, err := load(t, "profiles: ["+profiles+"]")
		if err != nil {
			t.Fatal(err)
		}
		if err := validation.ValidateKubeSchedulerConfiguration(c); err != nil {
			t.Errorf("%s: %v", profiles, err)
		}
		for _, profile := range c.Profiles {
			enabled := profile.Plugins.QueueSort.Enabled
			if got := len(enabled) == 1 && enabled[0].Name == "BerthQueueSort"; got != wantBerths {
				t.Errorf("%s: profile %s sorts by %v", profiles, profile.SchedulerName, enabled)
			}
		}
	}
}
