package verdict_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/cli/audit"
	"berth.dev/berth/internal/fixture/world"
	"berth.dev/berth/internal/model/verdict"
)

// judge gives the verdicts on a world. The audit is what makes a [verdict.Judge] of a snapshot.
func judge(t *testing.T, w *world.World, options audit.Options) *audit.Report {
	t.Helper()
	options.Recognisers = world.Recognisers(t)
	report, err := audit.Run(w.Snapshot, options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func losingZone(zone string) audit.Options {
	return audit.Options{Loss: verdict.Loss{Labels: []verdict.Label{{Key: v1.LabelTopologyZone, Value: zone}}}}
}
