package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/klog/v2"
)

// A standby that has been started again answers before it has replayed the WAL on its own disk, and then reports less than it
// has. In an election it would vote for one that lacks its last commits. So Patroni keeps it out of elections until it is through.

// hasReplayedSQL is true once the server has asked for more WAL than its disk has.
const hasReplayedSQL = `SELECT NOT pg_is_in_recovery() OR pg_last_wal_receive_lsn() IS NOT NULL OR EXISTS (
	SELECT FROM pg_stat_activity WHERE backend_type = 'startup' AND wait_event = 'RecoveryRetrieveRetryInterval')`

// wasStandby reports whether the data directory is a standby's. A primary's is replayed to its end before the server answers.
func (e Environment) wasStandby() (bool, error) {
	_, err := os.Stat(filepath.Join(e.DataDir, "standby.signal"))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (s *supervisor) followReplay(ctx context.Context) error {
	if !s.isReplaying.Load() || !s.health.isRunning() {
		return nil
	}
	hasReplayed, err := s.query(ctx, hasReplayedSQL)
	if err != nil {
		return fmt.Errorf("asking how far the replay is: %w", err)
	}
	if hasReplayed == "t" {
		klog.FromContext(ctx).Info("The standby has replayed the WAL that it had, and may vote")
		s.isReplaying.Store(false)
	}
	return nil
}
