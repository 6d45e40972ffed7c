package supervisor

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"berth.dev/berth/internal/postgres/instance"
)

// The files that the supervisor keeps in the pod.
const (
	settingsPath = instance.RunDir + "/settings.json"
	guardLock    = instance.RunDir + "/guard.lock"
	watchdogPath = instance.RunDir + "/watchdog"
	// holdPath exists from before a promotion until its timeline is on record.
	holdPath = instance.RunDir + "/hold"

	programPath = instance.ProgramDir + "/" + instance.Program
	// PgCtlPath is a link to the program, which Patroni runs in place of pg_ctl.
	PgCtlPath = instance.ProgramDir + "/pg_ctl"
)

// Environment is what the operator has told the container of itself.
type Environment struct {
	Cluster   string
	Namespace string
	Pod       string
	Address   string
	Tuning    map[string]string

	// BinDir has PostgreSQL's programs.
	BinDir  string
	DataDir string
}

// ReadEnvironment fails outside the pod of a PostgresCluster.
func ReadEnvironment() (Environment, error) {
	version := os.Getenv(instance.EnvVersion)
	if version == "" {
		return Environment{}, fmt.Errorf("%s is not set; this program runs only in the pods that berth-operator makes", instance.EnvVersion)
	}
	e := Environment{
		Cluster:   os.Getenv(instance.EnvCluster),
		Namespace: os.Getenv(instance.EnvNamespace),
		Pod:       os.Getenv(instance.EnvPod),
		Address:   os.Getenv(instance.EnvAddress),
		BinDir:    filepath.Join("/usr/lib/postgresql", version, "bin"),
		DataDir:   filepath.Join(instance.VolumeDir, version),
	}
	if _, err := os.Stat(e.program("postgres")); err != nil {
		return Environment{}, fmt.Errorf("the image has no PostgreSQL %s; set spec.image to one that has: %w", version, err)
	}
	if err := json.Unmarshal([]byte(os.Getenv(instance.EnvTuning)), &e.Tuning); err != nil {
		return Environment{}, fmt.Errorf("reading %s: %w", instance.EnvTuning, err)
	}
	return e, nil
}

func (e Environment) program(name string) string { return filepath.Join(e.BinDir, name) }

// command prepares one of PostgreSQL's programs.
func (e Environment) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, e.program(name), args...) //nolint:gosec // It is the image's, and no shell reads the arguments.
}

// psql prepares a session of the superuser's, which ends at the first error.
func (e Environment) psql(ctx context.Context, args ...string) *exec.Cmd {
	connection := []string{"--host=" + instance.RunDir, "--username=" + superuser, "--dbname=postgres"}
	manner := []string{"--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"}
	return e.command(ctx, "psql", slices.Concat(connection, manner, args)...)
}

// query returns the rows of one statement, a line each.
func (e Environment) query(ctx context.Context, statement string) (string, error) {
	var complaint strings.Builder
	command := e.psql(ctx, "--no-align", "--tuples-only", "--command="+statement)
	command.Stderr = &complaint
	rows, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, complaint.String())
	}
	return strings.TrimSpace(string(rows)), nil
}

// runAloud lets a command write to the container's log.
func runAloud(command *exec.Cmd) error {
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("running %s: %w", filepath.Base(command.Path), err)
	}
	return nil
}

// keepFile writes a file if it differs, and never lets a reader see half of it.
func keepFile(path string, content []byte) error {
	stored, err := os.ReadFile(filepath.Clean(path))
	if err == nil && bytes.Equal(stored, content) {
		return nil
	}
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
