package ledger

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
)

// growingOnNode returns a pool of 20Gi free, with a claim of 5Gi that the resizer has handed to the node.
func growingOnNode(t *testing.T, gibibytes int64) (*bench, *v1.PersistentVolumeClaim) {
	t.Helper()
	b, claim := newBench(t), claimOf("data", 5)
	pv := b.provision(claim, 0)
	b.pass(time.Hour)
	b.publish(0, 20)
	claim.Spec.Resources.Requests = size(gibibytes)
	b.ObserveClaim(claim)

	grown := pv.DeepCopy()
	grown.Spec.Capacity, b.volumes[pv.Name] = size(gibibytes), grown
	b.ObserveVolume(pv, grown)
	claim.Status.AllocatedResourceStatuses = map[v1.ResourceName]v1.ClaimResourceStatus{
		v1.ResourceStorage: v1.PersistentVolumeClaimNodeResizePending,
	}
	b.ObserveClaim(claim)
	return b, claim
}

func TestGrowthIsChargedUntilTheNodeHasTakenIt(t *testing.T) {
	t.Parallel()
	finish := func(b *bench, claim *v1.PersistentVolumeClaim) {
		claim.Status = v1.PersistentVolumeClaimStatus{Capacity: claim.Spec.Resources.Requests}
		b.ObserveClaim(claim)
	}
	for name, test := range map[string]struct {
		size     int64
		then     func(*bench, *v1.PersistentVolumeClaim)
		wantFree int64
	}{
		"while no pod mounts the volume": {size: 12, wantFree: 13, then: func(*bench, *v1.PersistentVolumeClaim) {}},
		"while the figure is late": {size: 12, wantFree: 13, then: func(b *bench, claim *v1.PersistentVolumeClaim) {
			finish(b, claim)
			b.pass(settleTime - time.Second)
		}},
		"once, when the figure shows it": {size: 12, wantFree: 13, then: func(b *bench, claim *v1.PersistentVolumeClaim) {
			finish(b, claim)
			b.publish(0, 13)
		}},
		"once, when the driver took it before the node's turn": {size: 12, wantFree: 13, then: func(b *bench, _ *v1.PersistentVolumeClaim) {
			b.publish(0, 13)
			b.pass(time.Hour)
		}},
		"not for ever, when the figure never shows it": {size: 12, wantFree: 20, then: func(b *bench, claim *v1.PersistentVolumeClaim) {
			finish(b, claim)
			b.pass(settleTime)
		}},
		"not after the claim has gone": {size: 12, wantFree: 20, then: func(b *bench, claim *v1.PersistentVolumeClaim) {
			delete(b.claims, claim.Name)
			b.ForgetClaim(claim)
			b.pass(settleTime)
		}},
		"not if the pool could never give it": {size: 1000, wantFree: 20, then: func(*bench, *v1.PersistentVolumeClaim) {}},
		"nor when such a claim is edited": {size: 1000, wantFree: 20, then: func(b *bench, claim *v1.PersistentVolumeClaim) {
			b.ObserveClaim(claim)
		}},
		"nor when such a claim is seen before its pool": {size: 1000, wantFree: 20, then: func(b *bench, claim *v1.PersistentVolumeClaim) {
			b.Ledger = New(benchLookup{b}, b.clock, func(string, int64) {})
			b.ObserveClaim(claim)
			b.publish(0, 20)
		}},
		"not once the node has given up": {size: 24, wantFree: 20, then: func(b *bench, claim *v1.PersistentVolumeClaim) {
			claim.Status.AllocatedResourceStatuses[v1.ResourceStorage] = v1.PersistentVolumeClaimNodeResizeInfeasible
			b.ObserveClaim(claim)
			b.pass(settleTime)
		}},
		"under a resizer that sets only a condition": {size: 12, wantFree: 13, then: func(b *bench, claim *v1.PersistentVolumeClaim) {
			claim.Status.AllocatedResourceStatuses = nil
			claim.Status.Conditions = []v1.PersistentVolumeClaimCondition{
				{Type: v1.PersistentVolumeClaimFileSystemResizePending, Status: v1.ConditionTrue},
			}
			b.pass(time.Hour)
		}},
		"after a restart": {size: 12, wantFree: 13, then: func(b *bench, claim *v1.PersistentVolumeClaim) {
			b.Ledger = New(benchLookup{b}, b.clock, func(string, int64) {})
			b.publish(0, 20)
			b.ObserveVolume(nil, b.volumes[claim.Spec.VolumeName])
			b.ObserveClaim(claim)
			b.ObserveClaim(claim)
			b.pass(time.Hour)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			b, claim := growingOnNode(t, test.size)
			b.pass(time.Hour)
			test.then(b, claim)
			b.wantFree(0, test.wantFree, name)
		})
	}
}
