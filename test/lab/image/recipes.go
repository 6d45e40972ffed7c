package image

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"testing/fstest"

	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/lab/supply"
)

// CloudNativePGModule is the operator's Go module, which also holds its manifest.
const CloudNativePGModule = "github.com/cloudnative-pg/cloudnative-pg"

// LocalPathModule is that of Rancher's provisioner, which holds its manifest too.
const LocalPathModule = "github.com/rancher/local-path-provisioner"

const postgresMajor = "15"

// program is a Go program, and its path in an image.
type program struct{ module, pkg, path string }

// ofPrograms makes an image of nothing but Go programs. The first is its entry point.
func ofPrograms(ctx context.Context, cache supply.Cache, programs ...program) (*contents, error) {
	c := newContents()
	c.config.Entrypoint = []string{"/" + programs[0].path}
	for _, p := range programs {
		binary, err := cache.Go(ctx, p.module, p.pkg, path.Base(p.path))
		if err != nil {
			return nil, err
		}
		if err := c.add(binary, p.path); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func makeIdle(ctx context.Context, cache supply.Cache) (*contents, error) {
	return ofPrograms(ctx, cache, program{module: supply.BerthModule, pkg: "./test/lab/cmd/idle", path: "idle"})
}

func makeEtcd(ctx context.Context, cache supply.Cache) (*contents, error) {
	return ofPrograms(ctx, cache, program{module: supply.BerthModule, pkg: build.Etcd.Package, path: "etcd"})
}

func makeStorage(ctx context.Context, cache supply.Cache) (*contents, error) {
	const sidecars = "github.com/kubernetes-csi/"
	return ofPrograms(ctx, cache,
		program{module: supply.BerthModule, pkg: "./test/lab/cmd/dircsi", path: "dircsi"},
		program{module: supply.ToolsModule, pkg: sidecars + "external-provisioner/v6/cmd/csi-provisioner", path: "csi-provisioner"},
		program{module: supply.ToolsModule, pkg: sidecars + "external-resizer/v2/cmd/csi-resizer", path: "csi-resizer"},
	)
}

func makeLocalPath(ctx context.Context, cache supply.Cache) (*contents, error) {
	c, err := ofPrograms(ctx, cache, program{module: supply.ToolsModule, pkg: LocalPathModule, path: "bin/local-path-provisioner"})
	if err != nil {
		return nil, err
	}
	const tree = "busybox"
	if err := cache.Debian(ctx, tree, supply.Debs{Packages: []string{"busybox-static"}}); err != nil {
		return nil, err
	}
	for _, applet := range []string{"sh", "mkdir", "rm", "dd", "sleep", "test", "touch"} {
		c.files["bin/"+applet] = &fstest.MapFile{Data: []byte("busybox"), Mode: fs.ModeSymlink | 0o777}
	}
	c.config.Env = []string{"PATH=/bin"}
	return c, c.add(cache.Path(tree, "bin", "busybox"), "bin/busybox")
}

// makeCloudNativePG lays the image out as the operator expects: it looks in /operator for the architectures that it serves.
func makeCloudNativePG(ctx context.Context, cache supply.Cache) (*contents, error) {
	manager := program{module: supply.ToolsModule, pkg: CloudNativePGModule + "/cmd/manager", path: "operator/manager_" + runtime.GOARCH}
	c, err := ofPrograms(ctx, cache, manager)
	if err != nil {
		return nil, err
	}
	c.files["manager"] = &fstest.MapFile{Data: []byte(manager.path), Mode: fs.ModeSymlink | 0o777}
	return c, nil
}

// makePostgreSQL makes an image for CloudNativePG, which runs it as user 26.
func makePostgreSQL(ctx context.Context, cache supply.Cache) (*contents, error) {
	if err := supply.CheckDebian(); err != nil {
		return nil, err
	}
	const tree, lib = "postgresql", "usr/lib/postgresql/" + postgresMajor + "/lib"
	err := cache.Debian(ctx, tree, supply.Debs{
		Packages: []string{"postgresql-" + postgresMajor, "dash", "coreutils"},
		// The just-in-time compiler and Debian's own wrappers would more than double what each node has to unpack.
		Without: []string{"libllvm14", "libz3-4", "libperl5.36", "perl-modules-5.36", "perl", "perl-base", "locales", "libc-l10n"},
		// PostgreSQL does without the compiler only if its module is gone too. Otherwise costly queries fail, as pg_rewind's does.
		Unwanted: []string{lib + "/llvmjit.so", lib + "/bitcode", "usr/share/doc", "usr/share/locale", "usr/share/man"},
	})
	if err != nil {
		return nil, err
	}
	c := newContents()
	c.base = os.DirFS(cache.Path(tree))
	c.files["etc/passwd"] = &fstest.MapFile{Data: []byte("postgres:x:26:26::/var/lib/postgresql:/bin/sh\n"), Mode: 0o644}
	c.files["etc/group"] = &fstest.MapFile{Data: []byte("postgres:x:26:\n"), Mode: 0o644}
	c.config.User = "26"
	c.config.Env = []string{fmt.Sprintf("PATH=/usr/lib/postgresql/%s/bin:/usr/bin:/bin", postgresMajor)}
	return c, nil
}
