package recognise_test

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func schedulerRules(t *testing.T) []rbacv1.PolicyRule {
	t.Helper()
	manifest, err := os.ReadFile("../../../manifests/install.yaml")
	if err != nil {
		t.Fatal(err)
	}
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(string(manifest)))
	for {
		var role rbacv1.ClusterRole
		if err := decoder.Decode(&role); errors.Is(err, io.EOF) {
			t.Fatal("there is no ClusterRole berth-scheduler")
		} else if err != nil {
			t.Fatal(err)
		}
		if role.Kind == "ClusterRole" && role.Name == "berth-scheduler" {
			return role.Rules
		}
	}
}

func TestClusterRoleGrantsExactlyWhatRecognisersRead(t *testing.T) {
	notOperators := []string{
		"", "apps", "policy", "authentication.k8s.io", "authorization.k8s.io", "events.k8s.io", "resource.k8s.io",
		"storage.k8s.io", "berth.dev", "scheduling.x-k8s.io",
		"coordination.k8s.io", "karpenter.sh", "karpenter.k8s.aws", "eks.amazonaws.com",
		"scheduling.k8s.io", "apps.kruise.io", "apps.pingcap.com",
	}
	granted, needed := sets.New[string](), sets.New[string]()
	for _, rule := range schedulerRules(t) {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					if !slices.Contains(notOperators, group) || resource == "postgresclusters" {
						granted.Insert(verb + " " + resource + "." + group)
					}
				}
			}
		}
	}
	for _, r := range compile(t, "") {
		if r.Size != nil {
			needed.Insert("list "+r.Resource.GroupResource().String(), "watch "+r.Resource.GroupResource().String())
		}
	}
	if !granted.Equal(needed) {
		t.Errorf("the role lacks %q, and needlessly grants %q",
			sets.List(needed.Difference(granted)), sets.List(granted.Difference(needed)))
	}
}
