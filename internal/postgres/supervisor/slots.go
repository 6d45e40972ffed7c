package supervisor

import (
	"context"
	"fmt"

	"k8s.io/klog/v2"
)

const dropLostSlotsSQL = `SELECT slot_name, pg_drop_replication_slot(slot_name) FROM pg_replication_slots
	WHERE slot_type = 'physical' AND wal_status = 'lost' AND NOT active`

// dropLostSlots has Patroni make anew the slot of a standby that fell too far behind. A slot that has once lost WAL keeps none
// from then on, and PostgreSQL 18 refuses it even to a fresh clone.
func (s *supervisor) dropLostSlots(ctx context.Context) error {
	if !s.health.isRunning() {
		return nil
	}
	dropped, err := s.query(ctx, dropLostSlotsSQL)
	if err != nil {
		return fmt.Errorf("dropping the slots that have lost WAL: %w", err)
	}
	if dropped != "" {
		klog.FromContext(ctx).Info("Dropped replication slots that have lost WAL", "slots", dropped)
	}
	return nil
}
