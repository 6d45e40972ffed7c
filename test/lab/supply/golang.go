package supply

import (
	"context"
	"path/filepath"

	"berth.dev/berth/test/internal/process"
)

// The modules that programs are built in, relative to the repository.
const (
	BerthModule = "."
	ToolsModule = "test/lab/tools"
)

// Go builds a static Linux program into the cache, and returns its path. The go command decides what is stale. The
// flags are those of Berth's image, so that the two share compiled packages.
func (c Cache) Go(ctx context.Context, module, pkg, name string) (string, error) {
	path := c.Path("programs", name)
	return path, process.Command{
		Dir:  filepath.Join(c.Root, module),
		Env:  []string{"CGO_ENABLED=0", "GOOS=linux"},
		Args: []string{"go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, pkg},
	}.Run(ctx)
}

// ModuleDir returns where the source of one of a module's dependencies is.
func (c Cache) ModuleDir(ctx context.Context, module, dependency string) (string, error) {
	dir := filepath.Join(c.Root, module)
	if err := (process.Command{Dir: dir, Args: []string{"go", "mod", "download", dependency}}).Run(ctx); err != nil {
		return "", err
	}
	return process.Command{Dir: dir, Args: []string{"go", "list", "-m", "-f", "{{.Dir}}", dependency}}.Output(ctx)
}
