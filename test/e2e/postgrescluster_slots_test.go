package e2e

import (
	"errors"
	"strings"
	"testing"
)

func TestPostgresTakesBackAStandbyWhoseWALIsGone(t *testing.T) {
	s := newPostgresSite(t)
	s.applyDatabase(`version: "18", instances: 3, parameters: {wal_level: logical}`)
	s.awaitRunning() // Two clones at once would need more WAL than is kept from here on.
	s.applyDatabase(`version: "18", instances: 3,
		parameters: {wal_level: logical, max_slot_wal_keep_size: 32MB, wal_keep_size: 16MB, max_wal_size: 48MB, min_wal_size: 32MB}`)
	primary := s.awaitRunning()
	standby := s.standbysOf(primary)[0]
	s.mustSQL(primary.Name, "SELECT pg_create_logical_replication_slot('changes', 'pgoutput')")

	s.signal(standby, "STOP", everyProcess)
	s.awaitDropped(standby)
	for range 8 {
		s.mustSQL(primary.Name, "SELECT pg_logical_emit_message(true, 'test', 'a new segment'); SELECT pg_switch_wal()")
		s.mustSQL(primary.Name, "CHECKPOINT")
	}
	s.signal(standby, "CONT", everyProcess)
	s.await("the status has the remedy", func() error {
		if message := s.database().Status.Message; !strings.Contains(message, "delete claim data-"+standby.Name) {
			return errors.New("it says: " + message)
		}
		return nil
	})

	s.applyDatabase(`version: "18", instances: 3, parameters: {wal_level: logical}`)
	s.kubectl("delete", "pvc/data-"+standby.Name, "pod/"+standby.Name)
	s.awaitRunning()
	const slots = "SELECT slot_type, count(*) FROM pg_replication_slots WHERE slot_type = 'logical' OR wal_status = 'reserved' " +
		"GROUP BY 1 ORDER BY 1"
	if got := s.mustSQL(primary.Name, slots); got != "logical|1\nphysical|2" {
		t.Errorf("the user's slots, and those of standbys that keep WAL, are %q", got)
	}
}
