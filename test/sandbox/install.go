package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The names that manifests/install.yaml uses.
const (
	BerthNamespace      = "berth-system"
	BerthServiceAccount = "berth-scheduler"
	berthConfigMap      = "berth-scheduler"
)

// installManifest applies the plain manifest without its Deployment. StartBerth stands in for that, whose pods would
// take room on the nodes and run nothing.
func (c *Cluster) installManifest(ctx context.Context) error {
	if c.options.SkipInstall {
		return nil
	}
	manifest, err := os.ReadFile(filepath.Join(c.root, "manifests", "install.yaml"))
	if err != nil {
		return err
	}
	skipped := []string{"Deployment"}
	if c.options.SkipCRDs {
		skipped = append(skipped, "CustomResourceDefinition")
	}
	return c.applyExcept(ctx, "", manifest, skipped...)
}

// installedConfig returns the configuration that the Deployment's pods would mount.
func (c *Cluster) installedConfig(ctx context.Context) (string, error) {
	config, err := c.Client.CoreV1().ConfigMaps(BerthNamespace).Get(ctx, berthConfigMap, metav1.GetOptions{})
	if err != nil {
		return "", fmt.Errorf("reading the installed configuration: %w", err)
	}
	return config.Data["config.yaml"], nil
}
