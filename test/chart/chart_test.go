package chart

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/version"
	"berth.dev/berth/test/internal/admin"
)

// template renders the chart with an image and the given --set values.
func template(t *testing.T, values string, args ...string) (string, error) {
	t.Helper()
	// Reading the chart makes go test drop its cached result when the chart changes.
	home := t.TempDir()
	if err := os.CopyFS(home+"/chart", os.DirFS("../../manifests/chart")); err != nil {
		t.Fatal(err)
	}
	args = append([]string{"template", "berth", home + "/chart", "--set", "image.repository=registry.invalid/berth," + values}, args...)
	return admin.OfflineHelm(t.Context(), home, args...)
}

func deployment(t *testing.T, values string) *appsv1.Deployment {
	t.Helper()
	out, err := template(t, values, "--show-only", "templates/deployment.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var d appsv1.Deployment
	if err := yaml.UnmarshalStrict([]byte(out), &d); err != nil {
		t.Fatal(err)
	}
	return &d
}

func TestAppVersionIsBerths(t *testing.T) {
	data, err := os.ReadFile("../../manifests/chart/Chart.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var chart struct{ AppVersion string }
	if err := yaml.Unmarshal(data, &chart); err != nil {
		t.Fatal(err)
	}
	if chart.AppVersion != version.Version {
		t.Errorf("the chart's appVersion is %q, want %q", chart.AppVersion, version.Version)
	}
}

func TestImage(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	for values, want := range map[string]string{
		"":                       "registry.invalid/berth:" + version.Version,
		"image.tag=next":         "registry.invalid/berth:next",
		"image.digest=" + digest: "registry.invalid/berth:" + version.Version + "@" + digest,
	} {
		if got := deployment(t, values).Spec.Template.Spec.Containers[0].Image; got != want {
			t.Errorf("with %q the image is %s, want %s", values, got, want)
		}
	}
}

func TestPodsRestartOnlyWhenTheConfigurationChanges(t *testing.T) {
	checksum := func(values string) string { return deployment(t, values).Spec.Template.Annotations["checksum/config"] }
	before := checksum("")
	for values, wantRestart := range map[string]bool{"seatTimeout=1h": true, "defaultPolicy.start=All": true, "replicas=3": false} {
		if restart := checksum(values) != before; restart != wantRestart {
			t.Errorf("with %s, restart is %t, want %t", values, restart, wantRestart)
		}
	}
}

func TestPodLabelsCannotBreakTheSelector(t *testing.T) {
	got := deployment(t, `podLabels.team=data,podLabels.app\.kubernetes\.io/name=other`).Spec.Template.Labels
	if got["team"] != "data" || got["app.kubernetes.io/name"] != "berth" {
		t.Errorf("the pods' labels are %v", got)
	}
}

func TestMistakesAreRefusedByName(t *testing.T) {
	for name, tc := range map[string]struct{ values, kubernetes, want string }{
		"no image":              {"image.repository=", "1.37.0", "image.repository"},
		"a misspelt value":      {"replica=3", "1.37.0", "replica"},
		"a misspelt policy":     {"defaultPolicy.survives=zone", "1.37.0", "survives"},
		"an unknown quorum":     {"defaultPolicy.quorum=Most", "1.37.0", "quorum"},
		"a timeout in days":     {"seatTimeout=2d", "1.37.0", "seatTimeout"},
		"a nameless recogniser": {"recognisers[0].selector=app", "1.37.0", "name"},
		"an old cluster":        {"", "1.33.5", "kubeVersion"},
	} {
		t.Run(name, func(t *testing.T) {
			if out, err := template(t, tc.values, "--kube-version", tc.kubernetes); err == nil || !strings.Contains(out, tc.want) {
				t.Errorf("helm gave %v, want an error about %s", err, tc.want)
			}
		})
	}
}

func TestOptionalObjectsFollowTheirValues(t *testing.T) {
	defaults, err := template(t, "", "--kube-version", "1.34.3-vendor.1")
	if err != nil {
		t.Fatal(err)
	}
	for values, text := range map[string]string{
		"monitoring.serviceMonitor.enabled=true": "kind: ServiceMonitor",
		"monitoring.alerts.enabled=true":         "kind: PrometheusRule",
		"monitoring.dashboard.enabled=true":      "grafana_dashboard",
		"controller.enabled=false":               "name: berth-controller",
		"controller.webhooks.enabled=true":       "kind: MutatingWebhookConfiguration",
		"controller.api.enabled=true":            "kind: APIService",
		"agent.enabled=true":                     "kind: DaemonSet",
		"operator.enabled=true":                  "name: certificates.berth.dev",
		"crds.create=false":                      "kind: CustomResourceDefinition",
		"databasePriorityClass.create=false":     "kind: PriorityClass",
		"priorityQuota=false":                    "kind: ResourceQuota",
	} {
		out, err := template(t, values)
		if err != nil {
			t.Fatal(err)
		}
		want := strings.HasSuffix(values, "=true")
		if before, after := strings.Contains(defaults, text), strings.Contains(out, text); before == want || after != want {
			t.Errorf("%q is rendered by default: %t, and with %s: %t", text, before, values, after)
		}
	}
}

func TestThePermissionsForMovesAreAbsentUntilAskedFor(t *testing.T) {
	powers := []string{"- --moves", "resources: [pods/eviction]", "resources: [membermoves]", "resources: [membermoves/status]",
		"resources: [jobs]", "resources: [clusters/status]", "aggregate-to-edit"}
	for values, want := range map[string]bool{
		"":                              false,
		"controller.moves.enabled=true": true,
		"controller.moves.enabled=true,controller.enabled=false": false,
	} {
		out, err := template(t, values)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range powers {
			if got := strings.Contains(out, text); got != want {
				t.Errorf("with %q, %q is rendered: %t", values, text, got)
			}
		}
	}
}

func TestOnlyBerthsOwnIssuerMayTouchSecretsAndWebhooks(t *testing.T) {
	const both = "controller.webhooks.enabled=true,controller.api.enabled=true"
	powers := []string{"resources: [secrets]", "resources: [mutatingwebhookconfigurations", "resources: [apiservices]", "--issue-certificates"}
	certManager := []string{"kind: Certificate", "cert-manager.io/inject-ca-from: storage/berth-controller"}
	for values, want := range map[string][]string{
		"":   nil,
		both: powers,
		both + ",controller.certificates.issuer=cert-manager": certManager,
	} {
		out, err := template(t, values, "--namespace", "storage")
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range slices.Concat(powers, certManager) {
			if got := strings.Contains(out, text); got != slices.Contains(want, text) {
				t.Errorf("with %q, %q is rendered: %t", values, text, got)
			}
		}
	}
}

func TestEveryBuiltInRecogniserCanBeCopiedIntoTheValues(t *testing.T) {
	builtin, err := os.ReadFile("../../internal/model/recognise/builtin.yaml")
	if err != nil {
		t.Fatal(err)
	}
	values := filepath.Join(t.TempDir(), "values.yaml")
	if err := os.WriteFile(values, append([]byte("recognisers:\n"), builtin...), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := template(t, "replicas=2", "--values", values); err != nil {
		t.Error(err)
	}
}
