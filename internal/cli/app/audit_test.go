package app

import (
	"os"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestAuditWarnsOfAnIgnoredPolicy(t *testing.T) {
	streams, in, _, stderr := genericiooptions.NewTestIOStreams()
	in.WriteString("apiVersion: berth.dev/v1alpha1\nkind: PlacementPolicy\nmetadata: {name: p}\nspec: {selector: {matchLabels: {app: 'db '}}}")
	status := Run(t.Context(), []string{"audit", "--from", "-", "--kubeconfig", os.DevNull}, streams)
	if want := "Warning: in namespace default, PlacementPolicy p is ignored"; status != 0 || !strings.Contains(stderr.String(), want) {
		t.Errorf("got status %d and %q, want 0 and %q", status, stderr, want)
	}
}
