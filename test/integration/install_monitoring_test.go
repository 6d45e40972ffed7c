package integration

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/test/sandbox"
)

var (
	// Every selector in the chart's queries names the job, which is what makes them easy to find.
	querySelector = regexp.MustCompile(`(\w+)\{(job="berth-\w+"[^}]*)\}`)
	queryLabel    = regexp.MustCompile(`(\w+)!?=~?"`)
	queryGrouping = regexp.MustCompile(`by \(([^)]*)\) \((?:\w+\()?(\w+)\{`)
	metricName    = regexp.MustCompile(`\b(?:berth|scheduler|leader)_\w+`)
)

// monitoringQueries returns the expressions of the alert rules and the dashboard.
func monitoringQueries(w *world) (queries []string) {
	w.t.Helper()
	type expressions []struct{ Expr string }
	for _, name := range []string{"alerts.yaml", "controller-alerts.yaml", "dashboard.json"} {
		data, err := os.ReadFile("../../manifests/chart/files/" + name) //nolint:gosec // The names are constants.
		w.must(err)
		var file struct {
			Groups, Panels []struct{ Rules, Targets expressions }
		}
		w.must(yaml.Unmarshal(data, &file))
		before := len(queries)
		for _, part := range slices.Concat(file.Groups, file.Panels) {
			for _, e := range slices.Concat(part.Rules, part.Targets) {
				queries = append(queries, e.Expr)
			}
		}
		if len(queries) == before {
			w.t.Fatalf("%s has no queries", name)
		}
	}
	return queries
}

// labelsQueried returns each metric that the queries name, with the labels by which they select or group it.
func labelsQueried(t *testing.T, queries []string) map[string]sets.Set[string] {
	t.Helper()
	metrics := map[string]sets.Set[string]{}
	for _, query := range queries {
		if rest := querySelector.ReplaceAllString(query, ""); rest == query || metricName.MatchString(rest) {
			t.Fatalf("a metric lacks the job label in %s", query)
		}
		for _, selector := range querySelector.FindAllStringSubmatch(query, -1) {
			metrics[selector[1]] = metrics[selector[1]].Clone()
			for _, label := range queryLabel.FindAllStringSubmatch(selector[2], -1) {
				metrics[selector[1]].Insert(label[1]).Delete("job")
			}
		}
		for _, grouping := range queryGrouping.FindAllStringSubmatch(query, -1) {
			metrics[grouping[2]].Insert(strings.Split(grouping[1], ", ")...).Delete("namespace") // Prometheus adds that.
		}
	}
	delete(metrics, "up") // Prometheus's own.
	return metrics
}

func labelsScraped(scrape string) map[string]sets.Set[string] {
	metrics := map[string]sets.Set[string]{}
	for line := range strings.Lines(scrape) {
		name := line[:max(0, strings.IndexAny(line, "{ "))]
		metrics[name] = sets.New[string]()
		for _, label := range queryLabel.FindAllStringSubmatch(line, -1) {
			metrics[name].Insert(label[1])
		}
	}
	return metrics
}

func TestChartMonitoringNamesOnlyMetricsThatItsTokenCanScrape(t *testing.T) {
	w := newBareWorld(t)
	for kind, plural := range map[string]string{"ServiceMonitor": "servicemonitors", "PrometheusRule": "prometheusrules"} {
		w.must(w.Apply(w.ctx, "", []byte(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: `+plural+`.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: `+kind+`, plural: `+plural+`}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`)))
	}
	w.installChart(`
monitoring: {serviceMonitor: {enabled: true}, alerts: {enabled: true}, dashboard: {enabled: true}}
controller: {moves: {enabled: true}, api: {enabled: true}}`)
	w.startBerth(sandbox.BerthOptions{LeaderElect: true, GuardMetrics: true})
	w.startController(sandbox.ControllerOptions{LeaderElect: true})

	// A metric with labels may appear only once it has something to count: a degraded group, and a refusal.
	w.addZones(zones{"a": 2, "b": 1})
	w.statefulSet("db", 3, parallel)
	w.awaitRunning("db", 3)
	w.pod("too-large", volumes("1Ti"))
	w.awaitFirstRefusal("too-large")

	if _, err := w.berth.Metrics(w.ctx); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("a scrape without a token gave %v, want 403", err)
	}
	if _, err := w.controller.MetricsAs(w.ctx, ""); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("a scrape of the controller without a token gave %v, want 401", err)
	}
	token, err := w.ServiceAccountToken(w.ctx, sandbox.BerthNamespace, "berth-metrics-reader")
	w.must(err)
	queried := labelsQueried(t, monitoringQueries(w))
	defer func() {
		for name, labels := range queried {
			t.Errorf("no scrape had %s with the labels %v", name, sets.List(labels))
		}
	}()
	w.eventually("every queried metric is served", func() bool {
		scrape, err := w.berth.MetricsAs(w.ctx, token)
		w.must(err)
		controllers, err := w.controller.MetricsAs(w.ctx, token)
		w.must(err)
		for name, labels := range labelsScraped(controllers + scrape) {
			if labels.IsSuperset(queried[name]) {
				delete(queried, name)
			}
		}
		return len(queried) == 0
	})
}
