package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/klog/v2"

	"berth.dev/berth/internal/postgres/patroni"
)

// A promotion begins a timeline, which Patroni records about a second later. If the new primary died in between, an instance with
// more WAL of the old timeline could win the next election. So the guard holds commits until the record has been written here.

// timelineSQL fails on a standby.
const timelineSQL = "SELECT substr(pg_walfile_name(pg_current_wal_lsn()), 1, 8)"

func areCommitsHeld() bool {
	_, err := os.Stat(holdPath)
	return !errors.Is(err, fs.ErrNotExist)
}

// promote returns only once the hold has ended. Patroni would take it for a fault, and choose its voters anew.
func (r records) promote(ctx context.Context, args []string) error {
	if err := os.WriteFile(holdPath, nil, 0o600); err != nil {
		return err
	}
	if err := r.applyGuard(ctx); err != nil {
		return err
	}
	if err := runAloud(r.command(ctx, "pg_ctl", append(args, "--wait")...)); err != nil {
		return err
	}
	if err := r.endHold(ctx); err != nil {
		klog.FromContext(ctx).Error(err, "Commits wait until the promotion is on record")
	}
	return nil
}

// keepHoldShort ends one that the promotion could not.
func (s *supervisor) keepHoldShort(ctx context.Context) error {
	if !areCommitsHeld() || !s.health.latest().IsPrimary() {
		return nil
	}
	return s.api.endHold(ctx)
}

func (r records) endHold(ctx context.Context) error {
	if err := r.recordTimeline(ctx); err != nil {
		return fmt.Errorf("recording the new timeline: %w", err)
	}
	if err := os.RemoveAll(holdPath); err != nil {
		return err
	}
	return r.applyGuard(ctx)
}

func (r records) recordTimeline(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	timeline, err := r.query(ctx, timelineSQL)
	if err != nil {
		return err
	}
	own, err := os.ReadFile(filepath.Clean(filepath.Join(r.DataDir, "pg_wal", timeline+".history")))
	if err != nil {
		return err
	}
	leader, leaderErr := r.readRecord(ctx, patroni.Leader, patroni.KeyLeader)
	recorded, historyErr := r.readRecord(ctx, patroni.Config, patroni.KeyHistory)
	if err := errors.Join(leaderErr, historyErr); err != nil {
		return err
	}
	if leader != r.Pod {
		return fmt.Errorf("the lock is held by %q", leader)
	}
	extended, err := patroni.ExtendHistory(recorded, string(own))
	if err != nil {
		return err
	}
	return r.writeRecord(ctx, patroni.Config, patroni.KeyHistory, extended)
}
