package storage

import (
	"testing"

	v1 "k8s.io/api/core/v1"
)

func TestGrowthIsReadAtEachStepOfAnExpansion(t *testing.T) {
	type growth struct {
		asked, awaitingNode int64
		justGrown           bool
	}
	// The claim asks for 12.
	for name, test := range map[string]struct {
		volume, status int64
		stage          v1.ClaimResourceStatus
		condition      bool
		want           growth
	}{
		"asked":                {volume: 5, status: 5, want: growth{asked: 7}},
		"the resizer gives up": {volume: 5, status: 5, stage: v1.PersistentVolumeClaimControllerResizeInfeasible},
		"the volume has grown": {volume: 12, status: 5, want: growth{justGrown: true}},
		"the node's turn": {
			volume: 12, status: 5, stage: v1.PersistentVolumeClaimNodeResizePending, want: growth{awaitingNode: 7, justGrown: true},
		},
		"under an older resizer": {volume: 12, status: 5, condition: true, want: growth{awaitingNode: 7, justGrown: true}},
		"the node gives up": {
			volume: 12, status: 5, stage: v1.PersistentVolumeClaimNodeResizeInfeasible, condition: true, want: growth{justGrown: true},
		},
		"done":                       {volume: 12, status: 12},
		"a volume larger than asked": {volume: 20, status: 20},
	} {
		claim, pv := claimFor(12), provisionedIn("pv", test.volume)
		claim.Status.Capacity = storageOf(test.status)
		claim.Status.AllocatedResourceStatuses = map[v1.ResourceName]v1.ClaimResourceStatus{v1.ResourceStorage: test.stage}
		if test.condition {
			claim.Status.Conditions = []v1.PersistentVolumeClaimCondition{
				{Type: v1.PersistentVolumeClaimFileSystemResizePending, Status: v1.ConditionTrue},
			}
		}
		got := growth{asked: GrowthAsked(claim, pv), awaitingNode: GrowthAwaitingNode(claim, pv), justGrown: JustGrown(claim, pv)}
		if got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
