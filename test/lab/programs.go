package lab

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/internal/process"
	"berth.dev/berth/test/lab/supply"
)

// The directories of the cache that hold the nodes' programs.
const (
	debianTree = "debian"
	condaTree  = "conda"
)

// The kubelet may be three minor releases behind the API server. A newer one than 1.35 would need a newer containerd.
var condaPackages = []string{"kubernetes-node=1.34.3", "coredns=1.8.4"}

var debianPackages = supply.Debs{
	Packages: []string{"containerd", "runc", "containernetworking-plugins", "nftables", "iproute2"},
	// The C library must be the one that came with the machine's dynamic linker.
	Without: []string{"libc6"},
}

// provide brings every program and image up to date.
func (l *Lab) provide(ctx context.Context) error {
	unlock, err := l.cache.Lock()
	if err != nil {
		return err
	}
	defer unlock()

	if err := l.cache.Debian(ctx, debianTree, debianPackages); err != nil {
		return err
	}
	if err := l.cache.Conda(ctx, condaTree, condaPackages...); err != nil {
		return err
	}
	if err := build.Update(ctx, l.cache.Root, l.options.Progress, append(build.ControlPlane(), build.Kubectl)...); err != nil {
		return err
	}
	for _, image := range l.options.Images {
		if err := image.Save(ctx, l.cache); err != nil {
			return err
		}
	}
	return l.openToHosts(ctx)
}

// openToHosts lets the lab's users, who are strangers to the repository's owner, read what they run and nothing else.
func (l *Lab) openToHosts(ctx context.Context) error {
	recursive := []string{"chmod", "-R", "a+rX", l.cache.Path(debianTree), l.cache.Path(condaTree), l.cache.Path("images")}
	single := []string{"chmod", "a+rX", filepath.Join(l.cache.Root, "bin"), l.cache.Path()}
	for _, program := range build.ControlPlane() {
		path := program.Path(l.cache.Root)
		single = append(single, filepath.Dir(path), path)
	}
	return errors.Join(process.Command{Args: recursive}.Run(ctx), process.Command{Args: single}.Run(ctx))
}

// environment returns that of every command on a host. The fetched programs and libraries come before the machine's.
func (l *Lab) environment() []string {
	const debian = cacheDir + "/" + debianTree
	const conda = cacheDir + "/" + condaTree
	path := []string{conda + "/bin"}
	for _, root := range []string{debian, ""} {
		path = append(path, root+"/usr/sbin", root+"/usr/bin", root+"/sbin", root+"/bin")
	}
	var libraries []string
	for _, pattern := range []string{"usr/lib/*-linux-gnu", "lib/*-linux-gnu"} {
		dirs, _ := filepath.Glob(l.cache.Path(debianTree, pattern)) // The patterns are well formed.
		for _, dir := range dirs {
			libraries = append(libraries, stateDir+strings.TrimPrefix(dir, l.cache.Root))
		}
	}
	return []string{"HOME=" + stateDir, "PATH=" + strings.Join(path, ":"), "LD_LIBRARY_PATH=" + strings.Join(libraries, ":")}
}
