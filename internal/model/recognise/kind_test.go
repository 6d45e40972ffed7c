package recognise_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"berth.dev/berth/internal/model/recognise"
)

// reading returns a user's recogniser of a resource. kind may be empty.
func reading(t *testing.T, resource, kind string) *recognise.Recogniser {
	t.Helper()
	size := ", size: {resource: " + resource + ", kind: '" + kind + "', members: '[]'}}]"
	return compile(t, strings.TrimSuffix(acme, "}]")+size).Named("acme")
}

func TestEveryBuiltInResourceNamesItsKind(t *testing.T) {
	for _, r := range compile(t, "") {
		if r.Size == nil {
			continue
		}
		kind := schema.GroupKind{Group: r.Resource.Group, Kind: r.Size.Kind}
		if kind.Kind == "" || !r.ReadsKind(kind) {
			t.Errorf("%s does not read its own kind %q", r.Name, kind)
		}
		if !reading(t, r.Size.Resource, "").ReadsKind(kind) {
			t.Errorf("a user's copy of %s that has no kind would not find %s", r.Name, kind)
		}
	}
}

func TestWhichKindsARecogniserReads(t *testing.T) {
	for name, tc := range map[string]struct {
		plural, named, kind string
		want                bool
	}{
		"the kind that it names":     {plural: "indices", named: "Index", kind: "Index.example.com", want: true},
		"no other, if it names one":  {plural: "dbs", named: "Database", kind: "DB.example.com"},
		"no namesake in other group": {plural: "dbs", named: "DB", kind: "DB.example.org"},
		"a plural in -s":             {plural: "dbs", kind: "DB.example.com", want: true},
		"a kind in -s":               {plural: "redises", kind: "Redis.example.com", want: true},
		"a kind in -x":               {plural: "sandboxes", kind: "Sandbox.example.com", want: true},
		"a plural in -ies":           {plural: "registries", kind: "Registry.example.com", want: true},
		"a plural in -ys":            {plural: "valkeys", kind: "Valkey.example.com", want: true},
		"a kind that is its plural":  {plural: "redis", kind: "Redis.example.com", want: true},
		"not a longer kind":          {plural: "dbs", kind: "DBBackup.example.com"},
		"not a shorter kind":         {plural: "dbbackups", kind: "DB.example.com"},
		"not an irregular plural":    {plural: "indices", kind: "Index.example.com"},
	} {
		t.Run(name, func(t *testing.T) {
			r := reading(t, tc.plural+".v1.example.com", tc.named)
			if got := r.ReadsKind(schema.ParseGroupKind(tc.kind)); got != tc.want {
				t.Errorf("got %t, want %t", got, tc.want)
			}
		})
	}
}
