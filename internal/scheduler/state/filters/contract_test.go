package filters_test

import (
	"testing"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
)

func TestTheFrameworkLeadsToAProfilesOwnFilters(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Config{})
	set := r.State.Promises.FiltersOf(fixture.Pod("any", "1"))
	if set.Resources == nil || set.Ports == nil || set.Attachments == nil || set.Namespaces == nil {
		t.Errorf("upstream's EnqueueExtensions no longer returns the plugins themselves, so seats keep nothing: %+v", set)
	}
}
