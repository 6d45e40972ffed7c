package supply

import (
	"fmt"
	"os"
	"path/filepath"

	"berth.dev/berth/test/internal/build"
)

// Dir is the cache, relative to the repository. Removing it empties the cache.
const Dir = "bin/lab"

// Cache is the cache of one repository.
type Cache struct {
	// Root is the repository.
	Root string
	// Progress is told of each slow step, in words for a person.
	Progress func(step string)
}

// Path returns the path of something in the cache.
func (c Cache) Path(elements ...string) string {
	return filepath.Join(c.Root, Dir, filepath.Join(elements...))
}

// Lock keeps other processes from filling the cache at the same time.
func (c Cache) Lock() (unlock func(), err error) { return build.Lock(c.Path(".lock")) }

// fillOnce calls fill with the path of a directory that does not exist, unless that was last filled from the same recipe.
// The recipe is recorded last, so a fill that was cut short is done again. what says for a person what is fetched.
func (c Cache) fillOnce(name, what, recipe string, fill func(dir string) error) error {
	dir := c.Path(name)
	record := c.Path(name + ".recipe")
	recorded, _ := os.ReadFile(filepath.Clean(record)) // A record that cannot be read does not match.
	if _, err := os.Stat(dir); err == nil && string(recorded) == recipe {
		return nil
	}
	c.Progress("Fetching " + what)
	for _, stale := range []string{record, dir} {
		if err := os.RemoveAll(stale); err != nil {
			return err
		}
	}
	if err := fill(dir); err != nil {
		return fmt.Errorf("fetching %s: %w", what, err)
	}
	return os.WriteFile(record, []byte(recipe), 0o600)
}
