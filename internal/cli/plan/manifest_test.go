package plan_test

import (
	"os"
	"strings"
	"testing"

	"berth.dev/berth/internal/cli/plan"
)

func TestReadRefusesWhatWouldMislead(t *testing.T) {
	const set = "apiVersion: apps/v1\nkind: StatefulSet\nmetadata: {name: db}\nspec:\n  template: {spec: {containers: [{name: a}]}}\n"
	const policy = "---\napiVersion: berth.dev/v1alpha1\nkind: PlacementPolicy\nmetadata: {name: p}\n"
	for name, c := range map[string]struct{ manifest, want string }{
		"a misspelt field":     {set + "  replica: 3", `StatefulSet "db": strict decoding error: unknown field "spec.replica"`},
		"a quoted number":      {set + `  replicas: "3"`, "spec.replicas"},
		"too many replicas":    {set + "  replicas: 2000000000", "from 0 to 2000"},
		"a claim with no size": {set + "  volumeClaimTemplates: [{metadata: {name: data}}]", "requests.storage: Required"},
		"an unknown order":     {set + "  podManagementPolicy: parallel", "spec.podManagementPolicy"},
		"an invalid policy":    {set + policy + "spec: {start: Most}", "object 2, PlacementPolicy"},
		"another namespace":    {strings.Replace(set, "name: db", "name: db, namespace: x", 1), "but -n says shop"},
		"an old apiVersion":    {strings.Replace(set, "apps/v1", "apps/v1beta2", 1), "must be apps/v1"},
		"a misspelt kind":      {strings.Replace(set, "StatefulSet", "Statefulset", 1), `no kind "Statefulset"`},
		"nothing to place":     {policy, "no StatefulSet or Pod"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := plan.Source{Paths: []string{"-"}, Stdin: strings.NewReader(c.manifest), Namespace: "shop", Enforce: true}.Read()
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
		})
	}
}

func TestReadSkipsAnEmptyFileAndKeepsGeneratedPodsApart(t *testing.T) {
	const pod = "---\napiVersion: v1\nkind: Pod\nmetadata: {generateName: w-}\nspec: {containers: [{name: a}]}\n"
	manifest, err := plan.Source{Paths: []string{os.DevNull, "-"}, Stdin: strings.NewReader(pod + pod)}.Read()
	if err != nil || len(manifest.Pods) != 2 || manifest.Pods[0].Name == manifest.Pods[1].Name {
		t.Errorf("got %+v and %v, want two pods of different names", manifest, err)
	}
}
