package process

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Command describes a program that is run to its end.
type Command struct {
	// Args starts with the program.
	Args []string
	Dir  string
	// Env is added to Environment.
	Env []string
}

// Output runs the command and returns its standard output, trimmed. An error ends with its standard error.
func (c Command) Output(ctx context.Context) (string, error) {
	runtime.LockOSThread() // See childAttributes.
	defer runtime.UnlockOSThread()

	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...) //nolint:gosec // The arguments are a test's own.
	cmd.Dir = c.Dir
	cmd.Env = append(Environment(), c.Env...)
	cmd.Stderr = &stderr
	cmd.SysProcAttr = childAttributes()
	cmd.Cancel = func() error { return killWithChildren(cmd.Process) }
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", filepath.Base(c.Args[0]), strings.Join(c.Args[1:], " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// Run is like Output, for a command whose output is of no use.
func (c Command) Run(ctx context.Context) error {
	_, err := c.Output(ctx)
	return err
}

// Environment returns that of this process, less the variables by which a child could find another cluster or another etcd.
func Environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "KUBE") || strings.HasPrefix(variable, "HELM_") || strings.HasPrefix(variable, "ETCD_")
	})
}
