package build

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"

	"berth.dev/berth/test/internal/process"
)

// Program is a main package and where its binary goes, relative to the repository. Without a package it is not built.
type Program struct{ Package, Binary string }

// Path returns the binary's path in the repository at root.
func (p Program) Path(root string) string { return filepath.Join(root, p.Binary) }

// The programs.
var (
	Etcd              = Program{Package: "go.etcd.io/etcd/server/v3", Binary: "bin/sandbox/etcd"}
	APIServer         = controlPlaneProgram("kube-apiserver")
	ControllerManager = controlPlaneProgram("kube-controller-manager")
	StockScheduler    = controlPlaneProgram("kube-scheduler")
	Kubectl           = Program{Package: "k8s.io/kubernetes/cmd/kubectl", Binary: "bin/sandbox/kubectl"}
	Scheduler         = Program{Package: "./cmd/berth-scheduler", Binary: "bin/berth-scheduler"}
	Controller        = Program{Package: "./cmd/berth-controller", Binary: "bin/berth-controller"}
	Agent             = Program{Package: "./cmd/berth-agent", Binary: "bin/berth-agent"}
	Operator          = Program{Package: "./cmd/berth-operator", Binary: "bin/berth-operator"}
	Plugin            = Program{Package: "./cmd/kubectl-berth", Binary: "bin/kubectl-berth"}
)

// ControlPlane returns the programs that every cluster runs.
func ControlPlane() []Program { return []Program{Etcd, APIServer, ControllerManager, StockScheduler} }

// ControlPlaneVariable names the environment variable that replaces the Kubernetes programs of go.mod with those of
// another release. Its value is their directory, relative to the repository.
const ControlPlaneVariable = "BERTH_SANDBOX_CONTROL_PLANE"

func controlPlaneProgram(name string) Program {
	if dir := os.Getenv(ControlPlaneVariable); dir != "" {
		return Program{Binary: filepath.Join(dir, name)}
	}
	return Program{Package: "k8s.io/kubernetes/cmd/" + name, Binary: "bin/sandbox/" + name}
}

// built records the programs that this process has already brought up to date.
var built sync.Map

// Root returns the root of the repository, which must contain the working directory.
func Root(ctx context.Context) (string, error) {
	return process.Command{Args: []string{"go", "list", "-m", "-f", "{{.Dir}}", "berth.dev/berth"}}.Output(ctx)
}

// Update brings the programs up to date. The go command decides what is stale. progress, if set, is told of first builds.
func Update(ctx context.Context, root string, progress func(step string), programs ...Program) error {
	unlock, err := Lock(filepath.Join(root, "bin", "sandbox", ".lock"))
	if err != nil {
		return fmt.Errorf("locking the build directory: %w", err)
	}
	defer unlock()

	for _, p := range programs {
		if _, done := built.Load(p); done || p.Package == "" {
			continue
		}
		if _, err := os.Stat(p.Path(root)); err != nil && progress != nil {
			progress("Building " + p.Binary + " (a first build takes minutes)")
		}
		ldflags, err := versionFlags(ctx, root)
		if err != nil {
			return err
		}
		command := process.Command{Dir: root, Args: []string{"go", "build", "-ldflags", ldflags, "-o", p.Binary, p.Package}}
		if err := command.Run(ctx); err != nil {
			return err
		}
		built.Store(p, true)
	}
	return nil
}

// versionFlags stamps the Kubernetes version of go.mod, which a build from modules otherwise reports as v0.0.0.
// The Makefile passes the same flags, so that neither relinks what the other built.
func versionFlags(ctx context.Context, root string) (string, error) {
	tag, err := process.Command{Dir: root, Args: []string{"go", "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes"}}.Output(ctx)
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

// Helm builds helm and returns its path. It leaves the work to the Makefile, which holds the version.
func Helm(ctx context.Context, root string) (string, error) {
	unlock, err := Lock(filepath.Join(root, "bin", "tools", ".lock"))
	if err != nil {
		return "", fmt.Errorf("locking the tools directory: %w", err)
	}
	defer unlock()
	return process.Command{Dir: root, Args: []string{"make", "--silent", "--no-print-directory", "helm-path"}}.Output(ctx)
}
