package supply

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"berth.dev/berth/test/internal/process"
)

// Debs is a set of Debian packages.
type Debs struct {
	// Packages are unpacked with all that they depend on, but for those in Without.
	Packages, Without []string
	// Unwanted are the paths of files and directories to remove afterwards.
	Unwanted []string
}

// aptConfig has apt work in one directory, as if nothing were installed, and without the machine's hooks. It keeps the
// machine's sources, keys and proxy.
const aptConfig = `
Dir::State::lists "%[1]s/lists";
Dir::State::status "/dev/null";
Dir::State::extended_states "/dev/null";
Dir::Cache "%[1]s";
Dir::Cache::archives "%[1]s";
Debug::NoLocking "true";
APT::Install-Recommends "false";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
`

// CheckDebian says why this machine's package sources are of no use, if they are not those of Debian 12. That release has
// containerd 1.6, which can do without cgroups.
func CheckDebian() error {
	version, _ := os.ReadFile("/etc/debian_version") // Without the file, this is not Debian.
	if !strings.HasPrefix(string(version), "12.") {
		return errors.New("its packages are those of Debian 12, and this machine runs something else")
	}
	return nil
}

// Debian unpacks packages into the cache's directory of the given name. None of their scripts is run.
func (c Cache) Debian(ctx context.Context, name string, debs Debs) error {
	what := "Debian's " + strings.Join(debs.Packages, ", ")
	return c.fillOnce(name, what, fmt.Sprint(debs), func(dir string) error {
		downloads := dir + ".downloads"
		defer func() { _ = os.RemoveAll(downloads) }() // The next download clears what is left.
		if err := download(ctx, downloads, debs.Packages); err != nil {
			return err
		}
		files, err := filepath.Glob(filepath.Join(downloads, "*.deb"))
		if err != nil {
			return err
		}
		for _, file := range files {
			pkg, _, _ := strings.Cut(filepath.Base(file), "_")
			if slices.Contains(debs.Without, pkg) {
				continue
			}
			if err := (process.Command{Args: []string{"dpkg-deb", "--extract", file, dir}}).Run(ctx); err != nil {
				return err
			}
		}
		for _, path := range debs.Unwanted {
			if err := os.RemoveAll(filepath.Join(dir, path)); err != nil {
				return err
			}
		}
		return nil
	})
}

func download(ctx context.Context, dir string, packages []string) error {
	config := filepath.Join(dir, "config")
	if err := errors.Join(
		os.RemoveAll(dir),
		os.MkdirAll(filepath.Join(dir, "partial"), 0o750),
		os.MkdirAll(filepath.Join(dir, "lists", "partial"), 0o750),
		os.WriteFile(config, fmt.Appendf(nil, aptConfig, dir), 0o600),
	); err != nil {
		return err
	}
	apt := []string{"apt-get", "--config-file", config, "--quiet", "--yes"}
	if err := (process.Command{Args: slices.Concat(apt, []string{"update"})}).Run(ctx); err != nil {
		return err
	}
	return process.Command{Args: slices.Concat(apt, []string{"install", "--download-only"}, packages)}.Run(ctx)
}
