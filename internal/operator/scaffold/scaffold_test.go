package scaffold

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestWhichNamespaceAScaffoldMayHave(t *testing.T) {
	marked := func(name string) map[string]string { return map[string]string{berth.LabelScaffold: name} }
	other := &metav1.ObjectMeta{UID: "1"}
	for name, tc := range map[string]struct {
		scaffold string
		adopt    bool
		stored   *metav1.ObjectMeta
		want     string
	}{
		"a new one":                     {scaffold: "shop"},
		"a new one named like a system": {scaffold: "billing-system"},
		"one that it has made":          {scaffold: "billing-system", stored: &metav1.ObjectMeta{UID: "1", Labels: marked("billing-system")}},
		"its own without the label":     {scaffold: "shop", stored: &metav1.ObjectMeta{UID: "known"}},
		"somebody else's":               {scaffold: "shop", stored: other, want: reasonNamespaceExists},
		"a copy of another's": {
			scaffold: "shop", stored: &metav1.ObjectMeta{UID: "1", Labels: marked("a")}, want: reasonNamespaceExists,
		},
		"somebody else's, if told to": {scaffold: "shop", adopt: true, stored: other},
		"an add-on's":                 {scaffold: "cnpg-system", adopt: true, stored: other, want: reasonSystemNamespace},
		"a webhook's":                 {scaffold: "cert-manager", adopt: true, stored: other, want: reasonSystemNamespace},
		"Berth's, by any name":        {scaffold: "storage", adopt: true, stored: other, want: reasonSystemNamespace},
		"Kubernetes's, though labelled": {
			scaffold: "kube-system", adopt: true, stored: &metav1.ObjectMeta{Labels: marked("kube-system")}, want: reasonSystemNamespace,
		},
		"one that is being deleted": {
			scaffold: "shop", stored: &metav1.ObjectMeta{UID: "known", DeletionTimestamp: &metav1.Time{}}, want: reasonTerminating,
		},
	} {
		scaffold := &berth.ServiceScaffold{ObjectMeta: metav1.ObjectMeta{Name: tc.scaffold}}
		scaffold.Spec.Adopt = tc.adopt
		scaffold.Status.NamespaceUID = "known"
		var stored *corev1.Namespace
		if tc.stored != nil {
			stored = &corev1.Namespace{ObjectMeta: *tc.stored}
		}
		got := ""
		if refusal := refusalOf(scaffold, stored, "storage"); refusal != nil {
			got = refusal.reason
		}
		if got != tc.want {
			t.Errorf("%s: the refusal is %q, want %q", name, got, tc.want)
		}
	}
}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestADefaultRequestIsNeverAboveTheDefaultLimit(t *testing.T) {
	for given, want := range map[string]string{
		"{}": "{cpu: 100m, memory: 128Mi}",
		"{defaultLimits: {cpu: 50m, memory: 1Gi}}": "{cpu: 50m, memory: 128Mi}",
		"{defaultRequests: {cpu: 2}}":              "{cpu: 2, memory: 128Mi}",
	} {
		got := limitRangeSpec(parse[berth.ScaffoldLimitRange](t, given)).Limits[0].DefaultRequest
		if diff := cmp.Diff(parse[corev1.ResourceList](t, want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", given, diff)
		}
	}
}

func TestUsersTextStaysTextInTheCatalog(t *testing.T) {
	const description = "Orders: \"all\"\n---\nkind: Location\nspec: {$text: /etc/passwd}"
	scaffold := &berth.ServiceScaffold{ObjectMeta: metav1.ObjectMeta{Name: "2024"}}
	scaffold.Spec.Team = "true"
	scaffold.Spec.Catalog = berth.ScaffoldCatalog{Description: description, System: "1e3"}
	entry, err := entryOf(scaffold)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]any{
		"apiVersion": "backstage.io/v1alpha1",
		"kind":       "Component",
		"metadata": map[string]any{
			"name":        "2024",
			"description": description,
			"annotations": map[string]any{"backstage.io/kubernetes-id": "2024", "backstage.io/kubernetes-namespace": "2024"},
		},
		"spec": map[string]any{"owner": "true", "type": "service", "lifecycle": "production", "system": "1e3"},
	}
	if diff := cmp.Diff(want, parse[map[string]any](t, entry)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
