package integration

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"berth.dev/berth/test/internal/admin"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox"
)

// metricIn returns the value of one series, written as it is scraped.
func (w *world) metricIn(scrape, series string) (value float64, found bool) {
	w.t.Helper()
	for line := range strings.Lines(scrape) {
		if text, ok := strings.CutPrefix(strings.TrimSpace(line), series+" "); ok {
			value, err := strconv.ParseFloat(text, 64)
			w.must(err)
			return value, true
		}
	}
	return 0, false
}

// berthMetric returns the value of one of the scheduler's series, or 0 if there is none.
func (w *world) berthMetric(series string) float64 {
	w.t.Helper()
	scrape, err := w.berth.Metrics(w.ctx)
	w.must(err)
	value, _ := w.metricIn(scrape, series)
	return value
}

// awaitLogged waits for a line of the scheduler's log that contains all the phrases, and counts such lines.
func (w *world) awaitLogged(phrases ...string) (times int) {
	w.t.Helper()
	w.eventually("Berth logs "+strings.Join(phrases, " and "), func() bool {
		log, err := os.ReadFile(w.berth.LogPath())
		w.must(err)
		times = len(observe.Only(strings.Split(string(log), "\n"), func(line string) bool { return containsAll(line, phrases) }))
		return times > 0
	})
	return times
}

// installChart installs or upgrades the release, from a copy so that go test sees which files the result depends on.
func (w *world) installChart(values string) {
	w.t.Helper()
	dir := w.t.TempDir()
	chart, valuesFile := filepath.Join(dir, "chart"), filepath.Join(dir, "values.yaml")
	w.must(os.CopyFS(chart, os.DirFS("../../manifests/chart")))
	w.must(os.WriteFile(valuesFile, []byte(values), 0o600))
	_, err := w.Helm(w.ctx, "upgrade", "--install", "berth", chart, "--namespace", sandbox.BerthNamespace, "--create-namespace",
		"--set", "image.repository=registry.invalid/berth", "--values", valuesFile, "--wait", "--timeout", "2m")
	w.must(err)
}

// runKubectl runs the real kubectl as the administrator, and returns all that it printed.
func (w *world) runKubectl(args ...string) string {
	w.t.Helper()
	out, err := w.Kubectl(w.ctx, args...)
	w.must(err)
	return out
}

// wantPlugin runs kubectl-berth, and checks its exit status and that it printed all the phrases.
func (w *world) wantPlugin(status int, args []string, phrases ...string) admin.PluginResult {
	w.t.Helper()
	result, err := w.Plugin(w.ctx, args...)
	w.must(err)
	text := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
	if result.Status != status || !containsAll(text, phrases) {
		w.t.Errorf("%q ended with %d, want %d and %q:\n%s%s", args, result.Status, status, phrases, result.Stdout, result.Stderr)
	}
	return result
}
