package completion

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"berth.dev/berth/internal/cli/input"
)

// readerOf returns a reader whose flag names a file with some content.
func readerOf(t *testing.T, flag, content string) *input.Reader {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	reader := input.NewReader(genericiooptions.NewTestIOStreamsDiscard())
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	reader.AddFlags(flags)
	if err := flags.Set(flag, path); err != nil {
		t.Fatal(err)
	}
	return reader
}

func TestEachDomainWiderThanANodeIsOfferedOnce(t *testing.T) {
	reader := readerOf(t, "from", `
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1, topology.kubernetes.io/zone: a, topology.kubernetes.io/rack: r1}}
---
apiVersion: v1
kind: Node
metadata: {name: n2, labels: {kubernetes.io/hostname: n2, topology.kubernetes.io/zone: a, disk: ssd}}`)
	want := []string{"topology.kubernetes.io/rack=r1", "topology.kubernetes.io/zone=a"}
	if got := Domains(reader)(t.Context()); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestContextsAreOfferedInOrder(t *testing.T) {
	reader := readerOf(t, "kubeconfig", "apiVersion: v1\nkind: Config\ncontexts: [{name: test, context: {}}, {name: live, context: {}}]")
	want := []string{"live", "test"}
	if got := Contexts(reader)(t.Context()); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
