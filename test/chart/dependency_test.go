package chart

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/test/internal/admin"
)

// everything has the values that turn on each optional object, as the inside of YAML's braces.
const everything = "image: {repository: registry.invalid/berth}, controller: {webhooks: {enabled: true}, api: {enabled: true}}, " +
	"agent: {enabled: true}, operator: {enabled: true}, " +
	"monitoring: {serviceMonitor: {enabled: true}, alerts: {enabled: true}, dashboard: {enabled: true}}"

var sourceComment = regexp.MustCompile(`(?m)^# Source: .*\n`)

// umbrella renders a chart whose dependency is Berth's, with more fields. Each further text is a file of values: the first is the
// umbrella's own, and the others are its user's.
func umbrella(t *testing.T, dependency string, values ...string) (string, error) {
	t.Helper()
	home := t.TempDir()
	chart := filepath.Join(home, "platform")
	if err := os.CopyFS(filepath.Join(chart, "charts", "berth"), os.DirFS("../../manifests/chart")); err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(chart, "Chart.yaml"),
		"{apiVersion: v2, name: platform, version: 9.0.0, appVersion: other, dependencies: [{name: berth, version: '*', "+dependency+"}]}")
	writeFile(t, filepath.Join(chart, "values.yaml"), values[0])
	out, err := admin.OfflineHelm(t.Context(), home, append([]string{"template", "platform", chart}, valuesFlags(t, values[1:])...)...)
	return sourceComment.ReplaceAllString(out, ""), err
}

// alone is umbrella for the chart by itself. It ends the test if Helm fails.
func alone(t *testing.T, values ...string) string {
	t.Helper()
	out, err := template(t, "", valuesFlags(t, values)...)
	if err != nil {
		t.Fatal(err)
	}
	return sourceComment.ReplaceAllString(out, "")
}

func valuesFlags(t *testing.T, texts []string) (flags []string) {
	t.Helper()
	for _, text := range texts {
		path := filepath.Join(t.TempDir(), "values.yaml")
		writeFile(t, path, text)
		flags = append(flags, "--values", path)
	}
	return flags
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAsADependencyItRendersTheSameOrNothing(t *testing.T) {
	whole := alone(t, "{"+everything+"}")
	const both = "condition: berth.enabled, tags: [data]"
	for name, tc := range map[string]struct {
		dependency, values string
		wantOn             bool
	}{
		"plain":                 {"", "{berth: {" + everything + "}}", true},
		"enabled":               {both, "{berth: {enabled: true, " + everything + "}}", true},
		"disabled":              {both, "{berth: {enabled: false}}", false},
		"with its tag on":       {both, "{tags: {data: true}, berth: {" + everything + "}}", true},
		"with its tag off":      {both, "{tags: {data: false}}", false},
		"with global values":    {"", "{global: {imageRegistry: x, nothing: null}, berth: {" + everything + "}}", true},
		"under an alias":        {"alias: placer, condition: placer.enabled", "{placer: {enabled: true, " + everything + "}}", true},
		"under a disabled name": {"alias: placer, condition: placer.enabled", "{placer: {enabled: false}}", false},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := umbrella(t, tc.dependency, tc.values)
			if err != nil {
				t.Fatal(err)
			}
			want := ""
			if tc.wantOn {
				want = whole
			}
			if diff := cmp.Diff(strings.TrimSpace(want), strings.TrimSpace(got)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
	if out, err := umbrella(t, "", "{berth: {replica: 3, "+everything+"}}"); err == nil || !strings.Contains(out, "replica") {
		t.Errorf("a misspelt value gave %v", err)
	}
}

// nullAt returns the values with those at a depth made null, and only those. The values that null removes are left out.
func nullAt(values map[string]any, depth int) map[string]any {
	nulled := map[string]any{}
	for key, value := range values {
		section, isSection := value.(map[string]any)
		switch {
		case key == "resources" || key == "nodeSelector" || key == "labels" || key == "priorityClassName" || value == true:
		case depth == 0:
			nulled[key] = nil
		case isSection:
			nulled[key] = nullAt(section, depth-1)
		}
	}
	return nulled
}

func TestAnyValueMayBeNullForItsDefault(t *testing.T) {
	data, err := os.ReadFile("../../manifests/chart/values.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var defaults map[string]any
	if err := yaml.Unmarshal(data, &defaults); err != nil {
		t.Fatal(err)
	}
	texts := []string{
		"{enabled: null, tags: null, defaultPolicy: {survive: null, quorum: null}, resources: {limits: null}, podLabels: {a: null}}",
	}
	for depth := range 3 {
		text, err := yaml.Marshal(nullAt(defaults, depth))
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(text))
	}

	// The second turns on what the nulls have left off, so that the values of the optional objects are used too.
	for _, given := range []string{"image: {repository: registry.invalid/berth}", everything} {
		want := alone(t, "{"+given+"}")
		for _, nulls := range texts {
			if diff := cmp.Diff(want, alone(t, nulls, "{"+given+"}")); diff != "" {
				t.Errorf("with\n%s\n(-want +got):\n%s", nulls, diff)
			}
			got, err := umbrella(t, "", "berth:\n  "+strings.ReplaceAll(nulls, "\n", "\n  "), "{berth: {"+given+"}}")
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("as a dependency with\n%s\nit gives %v (-want +got):\n%s", nulls, err, diff)
			}
		}
	}
}

func TestASwitchThatIsNullIsOff(t *testing.T) {
	const switches = "{image: {repository: registry.invalid/berth}, priorityQuota: X, controller: {enabled: X}, crds: {create: X}, " +
		"databasePriorityClass: {create: X}}"
	want := alone(t, strings.ReplaceAll(switches, "X", "false"))
	if diff := cmp.Diff(want, alone(t, strings.ReplaceAll(switches, "X", "null"))); diff != "" {
		t.Errorf("(-false +null):\n%s", diff)
	}
}

func TestNullRemovesWhatAPodCanDoWithout(t *testing.T) {
	const nulls = "{priorityClassName: null, nodeSelector: null, resources: {requests: {cpu: null}}, controller: {resources: null}}"
	asDependency, err := umbrella(t, "", "{berth: "+nulls+"}", "{berth: {image: {repository: registry.invalid/berth}}}")
	if err != nil {
		t.Fatal(err)
	}
	byDefault := alone(t)
	for name, out := range map[string]string{"alone": alone(t, nulls), "as a dependency": asDependency} {
		for _, text := range []string{"priorityClassName:", "kind: ResourceQuota", "nodeSelector:", "cpu: 100m", "memory: 128Mi"} {
			if strings.Contains(out, text) || !strings.Contains(byDefault, text) {
				t.Errorf("%s, null has not removed %q", name, text)
			}
		}
		if !strings.Contains(out, "memory: 256Mi") || strings.Contains(out, ": null\n") {
			t.Errorf("%s, null has removed too much, or is rendered:\n%s", name, out)
		}
	}
}

// The templates share their values, so one that forgot would work only by the order in which Helm renders them.
func TestEveryTemplateCompletesTheValuesFirst(t *testing.T) {
	templates := os.DirFS("../../manifests/chart/templates")
	err := fs.WalkDir(templates, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), "_") {
			return err
		}
		text, err := fs.ReadFile(templates, path)
		if !strings.HasPrefix(string(text), `{{- include "berth.completeValues" . -}}`) {
			t.Errorf("%s does not begin by including berth.completeValues", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
