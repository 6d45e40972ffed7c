package admin

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"berth.dev/berth/test/internal/build"
)

// PluginResult is what one run of kubectl-berth printed, and its exit status.
type PluginResult struct {
	Stdout, Stderr string
	Status         int
}

// Plugin is like Kubectl, for kubectl-berth. An exit status other than 0 is no error.
func (a *Admin) Plugin(ctx context.Context, args ...string) (PluginResult, error) {
	if err := build.Update(ctx, a.root, nil, build.Plugin); err != nil {
		return PluginResult{}, err
	}
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, build.Plugin.Path(a.root), args...) //nolint:gosec // The arguments are a test's own.
	cmd.Dir = a.root
	cmd.Env = a.environment()
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	_, exited := errors.AsType[*exec.ExitError](err)
	if err != nil && !exited {
		return PluginResult{}, fmt.Errorf("kubectl-berth %s: %w", strings.Join(args, " "), err)
	}
	return PluginResult{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}, nil
}
