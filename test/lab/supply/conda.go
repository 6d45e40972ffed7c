package supply

import (
	"context"
	"os"
	"strings"

	"berth.dev/berth/test/internal/process"
)

// Conda installs packages of conda-forge into the cache's directory of the given name.
func (c Cache) Conda(ctx context.Context, name string, packages ...string) error {
	recipe := strings.Join(packages, ", ")
	return c.fillOnce(name, "conda-forge's "+recipe, recipe, func(dir string) error {
		// micromamba keeps its downloads and a list of environments in the user's home.
		home := dir + ".downloads"
		defer func() { _ = os.RemoveAll(home) }() // What is left only takes room.
		args := []string{"micromamba", "create", "--yes", "--quiet", "--root-prefix", home, "--prefix", dir,
			"--override-channels", "--channel", "conda-forge"}
		env := []string{"HOME=" + home, "XDG_CACHE_HOME=" + home}
		return process.Command{Args: append(args, packages...), Env: env}.Run(ctx)
	})
}
