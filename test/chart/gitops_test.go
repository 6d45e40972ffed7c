package chart

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// rendered is what these tests read of an object.
type rendered struct {
	metav1.PartialObjectMetadata `json:",inline"`
	Spec                         struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Labels      map[string]string
			}
		}
	}
}

func objectsIn(t *testing.T, manifest string) []rendered {
	t.Helper()
	var objects []rendered
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		var object rendered
		if err := yaml.Unmarshal([]byte(document), &object); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, object)
	}
	return objects
}

// Argo CD renders with helm template, again and again, and knows none of Helm's annotations for keeping an object.
func TestWhatArgoCDNeeds(t *testing.T) {
	const options = "argocd.argoproj.io/sync-options"
	kept, others := 0, 0
	for _, issuer := range []string{"berth", "cert-manager"} {
		values := []string{"{" + everything + "}", "controller: {certificates: {issuer: " + issuer + "}}"}
		manifest := alone(t, values...)
		if manifest != alone(t, values...) {
			t.Errorf("with the issuer %s, two renderings differ", issuer)
		}
		if strings.Contains(manifest, "caBundle") || strings.Contains(manifest, "tls.crt:") {
			t.Errorf("with the issuer %s, there is a field that is filled in later", issuer)
		}
		for _, object := range objectsIn(t, manifest) {
			if object.Annotations["helm.sh/hook"] != "" {
				t.Errorf("%s %s is a hook", object.Kind, object.Name)
			}
			want := ""
			switch apiGroup := object.GroupVersionKind().Group; {
			case object.Annotations["helm.sh/resource-policy"] == "keep":
				want = "Prune=false,Delete=false"
				kept++
				if wave := object.Annotations["argocd.argoproj.io/sync-wave"]; wave != "-2" {
					t.Errorf("%s is in the wave %q, and not before what refers to it", object.Kind, wave)
				}
			case apiGroup == "monitoring.coreos.com" || apiGroup == "cert-manager.io":
				want = "SkipDryRunOnMissingResource=true"
				others++
			}
			if got := object.Annotations[options]; got != want {
				t.Errorf("%s %s has the options %q, want %q", object.Kind, object.Name, got, want)
			}
		}
	}
	if kept == 0 || others == 0 {
		t.Errorf("%d objects are kept, and %d are of other projects", kept, others)
	}
}

func TestEveryAlertKeepsItsNamespace(t *testing.T) {
	out, err := template(t, "monitoring.alerts.enabled=true", "--namespace", "2024", "--show-only", "templates/alerts.yaml")
	if err != nil {
		t.Fatal(err)
	}
	groups := objectsIn(t, out)[0].Spec.Groups
	if len(groups) != 2 {
		t.Fatalf("there are %d groups of rules, want the scheduler's and the controller's", len(groups))
	}
	for _, group := range groups {
		for _, rule := range group.Rules {
			if rule.Labels["namespace"] != "2024" || strings.Count(rule.Expr, "sum") != strings.Count(rule.Expr, "sum by (namespace") {
				t.Errorf("%s has the labels %v, and the expression %s", rule.Alert, rule.Labels, rule.Expr)
			}
		}
	}
}
