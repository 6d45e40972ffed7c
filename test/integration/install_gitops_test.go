package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/test/sandbox"
)

// drift returns the paths at which a live value differs from the rendered one. What only the live one has is no drift.
func drift(path string, rendered, live any) (paths []string) {
	switch rendered := rendered.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		for name, value := range rendered {
			paths = append(paths, drift(path+"."+name, value, fields[name])...)
		}
	case []any:
		items, _ := live.([]any)
		if len(items) != len(rendered) {
			return []string{path}
		}
		for i := range rendered {
			paths = append(paths, drift(fmt.Sprint(path, "[", i, "]"), rendered[i], items[i])...)
		}
	default:
		if !reflect.DeepEqual(rendered, live) {
			return []string{path}
		}
	}
	return paths
}

// As Argo CD does, this renders with helm template and applies with kubectl. The controller then fills in the certificate.
func TestARenderedChartStaysInSync(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{SkipInstall: true})
	chart := filepath.Join(t.TempDir(), "chart")
	w.must(os.CopyFS(chart, os.DirFS("../../manifests/chart")))
	server, err := w.Client.Discovery().ServerVersion()
	w.must(err)
	manifest, err := w.Helm(w.ctx, "template", "berth", chart, "--namespace", sandbox.BerthNamespace, "--kube-version", server.GitVersion,
		"--set", "image.repository=registry.invalid/berth,replicas=0,controller.replicas=0,controller.webhooks.enabled=true")
	w.must(err)
	file := w.saveManifest(manifest)
	w.must(w.AddNamespace(w.ctx, sandbox.BerthNamespace))
	w.runKubectl("apply", "-f", file)

	// Without the sandbox's routing, which edits the Service and the webhooks.
	w.startController(sandbox.ControllerOptions{Bare: true, Flags: []string{
		"--issue-certificates", "--cert-dir=" + t.TempDir(), "--webhook-bind-address=127.0.0.1:0",
	}})
	filledIn := func() string {
		return w.runKubectl("get", "-n", sandbox.BerthNamespace, "secret/berth-controller-tls",
			"mutatingwebhookconfiguration/berth-controller", "validatingwebhookconfiguration/berth-controller",
			"-o", `jsonpath={.items[*].data.tls\.crt} {.items[*].webhooks[0].clientConfig.caBundle}`)
	}
	w.eventually("the controller has filled in the certificate and both CAs", func() bool { return len(strings.Fields(filledIn())) == 3 })
	before := filledIn()
	w.controller.Kill() // It would put back what a sync took away.

	var live unstructured.UnstructuredList
	w.must(yaml.Unmarshal([]byte(w.runKubectl("get", "-f", file, "-o", "yaml")), &live))
	documents := strings.Split("\n"+manifest, "\n---\n")[1:]
	if len(documents) != len(live.Items) {
		t.Fatalf("%d objects are rendered, and %d are live", len(documents), len(live.Items))
	}
	for i, document := range documents {
		var rendered unstructured.Unstructured
		w.must(yaml.Unmarshal([]byte(document), &rendered))
		if paths := drift("", rendered.Object, live.Items[i].Object); len(paths) > 0 {
			t.Errorf("%s %s has drifted at %v", rendered.GetKind(), rendered.GetName(), paths)
		}
	}
	for _, way := range []string{"--server-side=false", "--server-side"} {
		w.runKubectl("apply", "-f", file, way)
		if filledIn() != before {
			t.Errorf("a sync with %s has changed the certificate or a CA", way)
		}
	}
}
