package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The names that manifests/install.yaml uses.
const (
	BerthNamespace      = "berth-system"
	BerthServiceAccount = "berth-scheduler"
	berthConfigMap      = "berth-scheduler"
)

// installManifest applies the plain manifest with its Deployments scaled to zero. StartBerth and StartController stand in
// for their pods, which would take room on the nodes and run nothing.
func (c *Cluster) installManifest(ctx context.Context) error {
	if c.options.SkipInstall {
		return nil
	}
	manifest, err := os.ReadFile(filepath.Join(c.root, "manifests", "install.yaml"))
	if err != nil {
		return err
	}
	return c.install(ctx, manifest)
}

// EnableMoves applies the chart with controller.moves.enabled over the plain manifest. Call it before StartController.
func (c *Cluster) EnableMoves(ctx context.Context) error {
	return c.installWith(ctx, "controller.moves.enabled=true")
}

// EnableAgent is like EnableMoves, for agent.enabled.
func (c *Cluster) EnableAgent(ctx context.Context) error {
	return c.installWith(ctx, "agent.enabled=true")
}

// EnableOperator is like EnableMoves, for operator.enabled.
func (c *Cluster) EnableOperator(ctx context.Context) error {
	return c.installWith(ctx, "operator.enabled=true")
}

func (c *Cluster) installWith(ctx context.Context, value string) error {
	manifest, err := c.Helm(ctx, "template", "berth", "manifests/chart", "--namespace", BerthNamespace,
		"--set", "image.repository=registry.invalid/berth,"+value)
	if err != nil {
		return err
	}
	return c.install(ctx, []byte(manifest))
}

func (c *Cluster) install(ctx context.Context, manifest []byte) error {
	return c.ApplyEdited(ctx, "", manifest, func(obj *unstructured.Unstructured) bool {
		if obj.GetKind() == "Deployment" {
			obj.Object["spec"].(map[string]any)["replicas"] = int64(0)
		}
		skipped := c.options.SkipCRDs && obj.GetKind() == "CustomResourceDefinition"
		return !skipped
	})
}

// installedConfig returns the configuration that the Deployment's pods would mount.
func (c *Cluster) installedConfig(ctx context.Context) (string, error) {
	config, err := c.Client.CoreV1().ConfigMaps(BerthNamespace).Get(ctx, berthConfigMap, metav1.GetOptions{})
	if err != nil {
		return "", fmt.Errorf("reading the installed configuration: %w", err)
	}
	return config.Data["config.yaml"], nil
}
