package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/klog/v2"

	"berth.dev/berth/internal/postgres/instance"
)

// unfinishedSuffix is that of a data directory while it is being made. No server has ever run there, so it can be removed.
const unfinishedSuffix = ".unfinished"

// hasData reports whether the volume has a data directory, of any version.
func (e Environment) hasData() (bool, error) {
	volume := filepath.Dir(e.DataDir)
	entries, err := os.ReadDir(volume)
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		_, err := os.Stat(filepath.Join(volume, entry.Name(), "PG_VERSION"))
		if err == nil && !strings.HasSuffix(entry.Name(), unfinishedSuffix) {
			return true, nil
		}
	}
	return false, nil
}

// tidyUp is for the container's start, when no server can be running.
func (e Environment) tidyUp() error {
	// These name a process of the last container, whose id one of this container's may have.
	socketLock := fmt.Sprintf("%s/.s.PGSQL.%d.lock", instance.RunDir, instance.PostgresPort)
	if err := errors.Join(os.RemoveAll(socketLock), os.RemoveAll(filepath.Join(e.DataDir, "postmaster.pid"))); err != nil {
		return err
	}
	// For fsGroup, a kubelet may let the group write. The server does not start in such a directory.
	err := os.Chmod(e.DataDir, 0o700) //nolint:gosec // It is a directory.
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// initialise makes an empty database. Its collation is built into the C library, and does not change with the image.
func (e Environment) initialise(ctx context.Context) error {
	klog.FromContext(ctx).Info("Making a new, empty database")
	return e.makeDataDir(func(dir string) error {
		initdb := e.command(ctx, "initdb", "--pgdata="+dir, "--username="+superuser, "--auth=reject", "--encoding=UTF8",
			"--locale=C.UTF-8", "--data-checksums", "--no-instructions")
		if err := runAloud(initdb); err != nil {
			return err
		}
		// The first start is as a standby, which cannot have lower limits than the last had. So these are the least of Patroni's.
		single := e.command(ctx, "postgres", "--single", "-D", dir, "--exit_on_error=on",
			"--max_connections=25", "--max_worker_processes=2", "--max_locks_per_transaction=32", "postgres")
		// Patroni connects as this role even before the first promotion.
		single.Stdin = strings.NewReader(`CREATE ROLE "` + replicationRole + `" LOGIN REPLICATION`)
		return runAloud(single)
	})
}

// Clone copies the primary. Patroni calls it for an instance that has no data.
func (e Environment) Clone(ctx context.Context, connection string) error {
	return e.makeDataDir(func(dir string) error {
		return runAloud(e.command(ctx, "pg_basebackup", "--pgdata="+dir, "--dbname="+connection, "--wal-method=stream",
			"--checkpoint=fast", "--no-password"))
	})
}

// makeDataDir has another directory filled, and then renames that. Patroni could do nothing with half of one, nor tell it
// from damaged data.
func (e Environment) makeDataDir(fill func(dir string) error) error {
	unfinished := e.DataDir + unfinishedSuffix
	if err := os.RemoveAll(unfinished); err != nil {
		return err
	}
	if err := fill(unfinished); err != nil {
		return err
	}

	// This fails unless the directory is empty.
	if err := os.Remove(e.DataDir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(unfinished, e.DataDir); err != nil {
		return err
	}
	volume, err := os.Open(filepath.Dir(e.DataDir))
	if err != nil {
		return err
	}
	return errors.Join(volume.Sync(), volume.Close())
}
