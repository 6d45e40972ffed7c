package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

var pluginProgram = program{"./cmd/kubectl-berth", "bin/kubectl-berth"}

// PluginResult is what one run of kubectl-berth printed, and its exit status.
type PluginResult struct {
	Stdout, Stderr string
	Status         int
}

// Plugin builds kubectl-berth and runs it in the repository's root, as the administrator and with none of the user's
// environment. An exit status other than 0 is no error.
func (c *Cluster) Plugin(ctx context.Context, args ...string) (PluginResult, error) {
	if err := c.build(ctx, pluginProgram); err != nil {
		return PluginResult{}, err
	}
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, filepath.Join(c.root, pluginProgram.binary), args...) //nolint:gosec // The arguments are a test's own.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.root, []string{"HOME=" + c.Dir, "KUBECONFIG=" + c.Kubeconfig}, &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return PluginResult{}, fmt.Errorf("kubectl-berth %s: %w", strings.Join(args, " "), err)
	}
	return PluginResult{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}, nil
}
