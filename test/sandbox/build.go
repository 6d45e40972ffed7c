package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"k8s.io/apimachinery/pkg/util/version"
)

// program is a main package and where its binary goes, relative to the repository.
type program struct{ pkg, binary string }

var (
	etcdProgram              = program{"go.etcd.io/etcd/server/v3", "bin/sandbox/etcd"}
	apiServerProgram         = program{"k8s.io/kubernetes/cmd/kube-apiserver", "bin/sandbox/kube-apiserver"}
	controllerManagerProgram = program{
		"k8s.io/kubernetes/cmd/kube-controller-manager", "bin/sandbox/kube-controller-manager",
	}
	stockSchedulerProgram = program{"k8s.io/kubernetes/cmd/kube-scheduler", "bin/sandbox/kube-scheduler"}
	berthProgram          = program{"./cmd/berth-scheduler", "bin/berth-scheduler"}
	controllerProgram     = program{"./cmd/berth-controller", "bin/berth-controller"}
)

// ControlPlaneVariable names the environment variable that replaces the Kubernetes programs of go.mod with those of
// another release. Its value is their directory, relative to the repository.
const ControlPlaneVariable = "BERTH_SANDBOX_CONTROL_PLANE"

func init() {
	if dir := os.Getenv(ControlPlaneVariable); dir != "" {
		for _, p := range []*program{&apiServerProgram, &controllerManagerProgram, &stockSchedulerProgram} {
			*p = program{binary: filepath.Join(dir, filepath.Base(p.binary))}
		}
	}
}

// built records the programs that this process has already brought up to date.
var built sync.Map

// Root returns the root of the repository, which must contain the working directory.
func Root(ctx context.Context) (string, error) {
	return runGo(ctx, "", "list", "-m", "-f", "{{.Dir}}", "berth.dev/berth")
}

// build brings the programs up to date. The go command decides what is stale.
func (c *Cluster) build(ctx context.Context, programs ...program) error {
	unlock, err := lockFile(filepath.Join(c.root, "bin", "sandbox", ".lock"))
	if err != nil {
		return fmt.Errorf("locking the build directory: %w", err)
	}
	defer unlock()

	ldflags, err := versionFlags(ctx, c.root)
	if err != nil {
		return err
	}
	for _, p := range programs {
		if _, done := built.Load(p); done || p.pkg == "" {
			continue
		}
		if _, err := os.Stat(filepath.Join(c.root, p.binary)); err != nil {
			c.progress("Building " + p.binary + " (a first build takes minutes)")
		}
		if _, err := runGo(ctx, c.root, "build", "-ldflags", ldflags, "-o", p.binary, p.pkg); err != nil {
			return err
		}
		built.Store(p, true)
	}
	return nil
}

// versionFlags stamps the Kubernetes version of go.mod, which a build from modules otherwise reports as v0.0.0.
// The Makefile passes the same flags, so that neither relinks what the other built.
func versionFlags(ctx context.Context, root string) (string, error) {
	tag, err := runGo(ctx, root, "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes")
	if err != nil {
		return "", err
	}
	v, err := version.ParseSemantic(tag)
	if err != nil {
		return "", fmt.Errorf("reading the version of k8s.io/kubernetes: %w", err)
	}
	return fmt.Sprintf("-X %[1]s.gitVersion=%[2]s -X %[1]s.gitMajor=%[3]d -X %[1]s.gitMinor=%[4]d",
		"k8s.io/component-base/version", tag, v.Major(), v.Minor()), nil
}

func runGo(ctx context.Context, dir string, args ...string) (string, error) {
	runtime.LockOSThread() // See childAttributes.
	defer runtime.UnlockOSThread()

	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...) //nolint:gosec // The arguments are this package's own.
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = dir, &stderr, childAttributes()
	cmd.Cancel = func() error { return killWithChildren(cmd.Process) }
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// lockFile excludes other processes and other goroutines, such as the test binaries of two packages.
func lockFile(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() }
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
