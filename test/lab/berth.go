package lab

import (
	"context"

	"berth.dev/berth/test/internal/admin"
	"berth.dev/berth/test/lab/image"
)

// BerthNamespace is where InstallBerth puts Berth.
const BerthNamespace = "berth-system"

// InstallBerth runs the install guide's command on a cluster, with the lab's image from a registry. It turns on the
// webhooks and the API, and leaves every other value at its default.
func InstallBerth(ctx context.Context, cluster *admin.Admin, registry string) error {
	_, err := cluster.Helm(ctx, "upgrade", "--install", "berth", "manifests/chart", "--namespace", BerthNamespace, "--create-namespace",
		"--set", "image.repository="+image.Berth.Repository(registry), "--set", "image.tag="+image.Berth.Tag,
		"--set", "controller.webhooks.enabled=true", "--set", "controller.api.enabled=true", "--wait")
	return err
}
