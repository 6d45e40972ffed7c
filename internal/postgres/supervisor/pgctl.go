package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/postgres/guard"
	"berth.dev/berth/internal/postgres/instance"
)

// PgCtl stands in for pg_ctl. Patroni runs it for every reload and promotion, so the guard has its say before any choice of
// standbys takes effect. For all but a promotion, it then becomes pg_ctl.
func PgCtl(ctx context.Context, e Environment, client kubernetes.Interface, args []string) error {
	switch {
	case slices.Contains(args, "promote"):
		return records{Environment: e, client: client}.promote(ctx, args)
	case slices.Contains(args, "reload"):
		if _, err := e.enforceGuard(); err != nil {
			return err
		}
	}
	program := e.program("pg_ctl")
	return syscall.Exec(program, append([]string{program}, args...), os.Environ()) //nolint:gosec // It is the image's.
}

// keepGuard follows a change of the settings, and undoes ALTER SYSTEM.
func (s *supervisor) keepGuard(ctx context.Context) error {
	if !s.health.isRunning() {
		return nil
	}
	hasChanged, err := s.enforceGuard()
	s.needsReload = s.needsReload || hasChanged
	if err != nil || !s.needsReload {
		return err
	}
	klog.FromContext(ctx).Info("Rewrote postgresql.auto.conf")
	if err := s.reloadServer(ctx); err != nil {
		return err
	}
	s.needsReload = false
	return nil
}

// applyGuard returns once the server has taken up what the guard has written.
func (e Environment) applyGuard(ctx context.Context) error {
	if _, err := e.enforceGuard(); err != nil {
		return err
	}
	if err := e.reloadServer(ctx); err != nil {
		return err
	}
	_, err := e.query(ctx, "SELECT") // The server sees to the signal before it takes a new connection.
	return err
}

func (e Environment) enforceGuard() (hasChanged bool, err error) {
	lock, err := os.OpenFile(guardLock, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return false, err
	}

	stored, err := os.ReadFile(settingsPath)
	if err != nil {
		return false, err
	}
	var settings instance.Settings
	if err := json.Unmarshal(stored, &settings); err != nil {
		return false, err
	}
	return guard.Enforce(e.DataDir, e.Pod, settings, areCommitsHeld())
}

func (e Environment) reloadServer(ctx context.Context) error { return e.runPgCtl(ctx, "reload") }

// stopServer ends every connection at once, with no checkpoint.
func (e Environment) stopServer(ctx context.Context) error {
	return e.runPgCtl(ctx, "stop", "--mode=immediate", "--no-wait")
}

func (e Environment) runPgCtl(ctx context.Context, args ...string) error {
	command := e.command(ctx, "pg_ctl", append(args, "--pgdata="+e.DataDir)...)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("running pg_ctl %s: %w: %s", args[0], err, output)
	}
	return nil
}
