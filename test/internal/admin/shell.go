package admin

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"berth.dev/berth/test/internal/build"
)

// orphanDelay is how long a shell that was killed is waited for, since its children keep its output open.
const orphanDelay = time.Second

// Shell is a terminal of the administrator's, with the repository's kubectl, plugin and helm first on its path.
type Shell struct {
	// Dir is the working directory. Like the root of a clone, it has manifests.
	Dir string
	// Env may be added to.
	Env []string
}

// NewShell sets a shell up in an empty directory. Its context is in the given namespace.
func (a *Admin) NewShell(ctx context.Context, dir, namespace string) (*Shell, error) {
	if err := build.Update(ctx, a.root, nil, build.Kubectl, build.Plugin); err != nil {
		return nil, err
	}
	helm, err := build.Helm(ctx, a.root)
	if err != nil {
		return nil, err
	}
	config, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: a.Kubeconfig}).Load()
	if err != nil {
		return nil, err
	}
	config.Contexts[config.CurrentContext].Namespace = namespace

	bin, kubeconfig := filepath.Join(dir, "bin"), filepath.Join(dir, "kubeconfig")
	err = errors.Join(
		clientcmd.WriteToFile(*config, kubeconfig),
		os.Mkdir(bin, 0o750),
		os.Symlink(build.Kubectl.Path(a.root), filepath.Join(bin, "kubectl")),
		os.Symlink(build.Plugin.Path(a.root), filepath.Join(bin, "kubectl-berth")),
		os.Symlink(helm, filepath.Join(bin, "helm")),
		os.Symlink(filepath.Join(a.root, "manifests"), filepath.Join(dir, "manifests")),
	)
	// The user's path comes last, for a kubeconfig that calls a program to fetch credentials.
	path := "PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")
	return &Shell{Dir: dir, Env: append(a.environment(), "KUBECONFIG="+kubeconfig, path)}, err
}

// Run has sh run a command, and returns all that it printed. An exit status other than 0 is no error.
func (s *Shell) Run(ctx context.Context, command string) (output string, status int, err error) {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command) //nolint:gosec // The command is from the repository's own docs.
	cmd.Dir = s.Dir
	cmd.Env = s.Env
	cmd.WaitDelay = orphanDelay
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return string(out), 0, err
	}
	return string(out), cmd.ProcessState.ExitCode(), ctx.Err()
}
