package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

var kubectlProgram = program{"k8s.io/kubernetes/cmd/kubectl", "bin/sandbox/kubectl"}

// Kubectl runs the real kubectl in the repository's root, as the administrator, and returns all that it printed.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	if err := c.build(ctx, kubectlProgram); err != nil {
		return "", err
	}
	return runClient(ctx, c.root, c.Dir, c.Kubeconfig, filepath.Join(c.root, kubectlProgram.binary), args)
}

// Helm is like Kubectl, for the real helm.
func (c *Cluster) Helm(ctx context.Context, args ...string) (string, error) {
	return runHelm(ctx, c.root, c.Dir, c.Kubeconfig, args)
}

// OfflineHelm runs a helm command that needs no cluster. home is a directory for whatever helm keeps.
func OfflineHelm(ctx context.Context, home string, args ...string) (string, error) {
	root, err := Root(ctx)
	if err != nil {
		return "", err
	}
	return runHelm(ctx, root, home, filepath.Join(home, "absent.kubeconfig"), args)
}

func runHelm(ctx context.Context, root, home, kubeconfig string, args []string) (string, error) {
	helm, err := buildHelm(ctx, root)
	if err != nil {
		return "", err
	}
	return runClient(ctx, root, home, kubeconfig, helm, args)
}

// buildHelm leaves the work to the Makefile, which holds the version.
func buildHelm(ctx context.Context, root string) (path string, err error) {
	unlock, err := lockFile(filepath.Join(root, "bin", "tools", ".lock"))
	if err != nil {
		return "", fmt.Errorf("locking the tools directory: %w", err)
	}
	defer unlock()

	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "make", "--silent", "--no-print-directory", "helm-path")
	cmd.Dir, cmd.Stderr = root, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("building helm: %w\n%s", err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// runClient passes on none of the user's environment, which could point the client at another cluster.
func runClient(ctx context.Context, root, home, kubeconfig, binary string, args []string) (string, error) {
	cmd := exec.CommandContext(ctx, binary, args...) //nolint:gosec // The arguments are a test's own.
	cmd.Dir, cmd.Env = root, []string{"HOME=" + home, "KUBECONFIG=" + kubeconfig}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(binary), strings.Join(args, " "), err, out)
	}
	return string(out), err
}
