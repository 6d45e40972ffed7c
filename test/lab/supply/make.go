package supply

import (
	"context"
	"os"
	"path/filepath"

	"berth.dev/berth/test/internal/process"
)

// Make has the Makefile write the cache's file of the given name, unless that was last written by the same script.
func (c Cache) Make(ctx context.Context, name, script string, args ...string) error {
	recipe, err := os.ReadFile(filepath.Clean(filepath.Join(c.Root, script)))
	if err != nil {
		return err
	}
	return c.fillOnce(name, "the packages of "+script, string(recipe), func(string) error {
		return process.Command{Dir: c.Root, Args: append([]string{"make"}, args...)}.Run(ctx)
	})
}
