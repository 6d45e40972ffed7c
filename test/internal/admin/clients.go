package admin

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"berth.dev/berth/test/internal/build"
)

// Kubectl runs the real kubectl in the repository's root, and returns all that it printed.
func (a *Admin) Kubectl(ctx context.Context, args ...string) (string, error) {
	if err := build.Update(ctx, a.root, nil, build.Kubectl); err != nil {
		return "", err
	}
	return a.run(ctx, build.Kubectl.Path(a.root), args)
}

// Helm is like Kubectl, for the real helm.
func (a *Admin) Helm(ctx context.Context, args ...string) (string, error) {
	helm, err := build.Helm(ctx, a.root)
	if err != nil {
		return "", err
	}
	return a.run(ctx, helm, args)
}

// OfflineHelm runs a helm command that needs no cluster. home is a directory for whatever helm keeps.
func OfflineHelm(ctx context.Context, home string, args ...string) (string, error) {
	root, err := build.Root(ctx)
	if err != nil {
		return "", err
	}
	offline := &Admin{Kubeconfig: filepath.Join(home, "absent.kubeconfig"), root: root, env: Isolated(home)}
	return offline.Helm(ctx, args...)
}

func (a *Admin) run(ctx context.Context, binary string, args []string) (string, error) {
	cmd := exec.CommandContext(ctx, binary, args...) //nolint:gosec // The arguments are a test's own.
	cmd.Dir = a.root
	cmd.Env = a.environment()
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(binary), strings.Join(args, " "), err, out)
	}
	return string(out), err
}
