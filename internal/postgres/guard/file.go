package guard

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"berth.dev/berth/internal/postgres/instance"
)

const overrideFile = "postgresql.auto.conf"

const overrideForm = `# Berth writes this file, and undoes ALTER SYSTEM. Use spec.parameters of the PostgresCluster.
synchronous_standby_names = '%s'
`

// afterParameters is a line that Patroni writes once the parameters are in the file.
const afterParameters = "\nident_file = "

// chosenLine is as Patroni writes it. The names of pods need no escapes.
var chosenLine = regexp.MustCompile(`(?m)^synchronous_standby_names = '([^'\\\n]*)'$`)

// Enforce writes a data directory's postgresql.auto.conf, and reports whether that has changed. The caller then has the server
// reload, and keeps other callers out meanwhile. With isHeld, a commit that waits for a standby at all is not acknowledged.
func Enforce(dataDir, self string, settings instance.Settings, isHeld bool) (hasChanged bool, err error) {
	written, err := os.ReadFile(filepath.Clean(filepath.Join(dataDir, "postgresql.conf")))
	if err != nil {
		return false, err
	}
	if !bytes.Contains(written, []byte(afterParameters)) {
		return false, errors.New("postgresql.conf is being rewritten")
	}
	chosen := ""
	if match := chosenLine.FindSubmatch(written); match != nil {
		chosen = string(match[1])
	}
	standbys := Tighten(chosen, self, settings)
	if isHeld && standbys != "" {
		standbys = waitForNobody
	}
	wanted := fmt.Sprintf(overrideForm, standbys)

	path := filepath.Clean(filepath.Join(dataDir, overrideFile))
	stored, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if string(stored) == wanted {
		return false, nil
	}
	// pg_basebackup and pg_rewind know this name, and pass over it.
	temporary := path + ".tmp"
	if err := os.WriteFile(temporary, []byte(wanted), 0o600); err != nil {
		return false, err
	}
	return true, os.Rename(temporary, path)
}
