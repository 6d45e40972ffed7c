package audit

import (
	"testing"

	"berth.dev/berth/internal/fixture/world"
)

func mustRun(tb testing.TB, w *world.World, options Options) *Report {
	tb.Helper()
	options.Recognisers = world.Recognisers(tb)
	report, err := Run(w.Snapshot, options)
	if err != nil {
		tb.Fatal(err)
	}
	return report
}
