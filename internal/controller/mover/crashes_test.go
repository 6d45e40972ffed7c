package mover

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/controller/controllertest"
)

// dieAfter lets so many writes through, plays until the next is tried or the move m has reached a state, and then stops the
// replica. It reports whether that has died first.
func (r *rig) dieAfter(writes int, state string) bool {
	var tried atomic.Int32
	r.FailWrites(func(client.Object) error {
		if int(tried.Add(1)) > writes {
			return errInjected
		}
		return nil
	})
	hasDied := func() bool { return int(tried.Load()) > writes }
	r.until("the replica dies", func() bool { return hasDied() || strings.HasPrefix(stateOf(r.move("m")), state) })
	r.replica.Stop()
	r.FailWrites(nil)
	return hasDied()
}

// afterEachWrite runs a test for 0, 1, 2 and more writes, until it reports that there were no more.
func afterEachWrite(t *testing.T, atLeast int, test func(r *rig, writes int) bool) {
	t.Helper()
	for writes, more := 0, true; more; writes++ {
		more = false
		t.Run(fmt.Sprint(writes), func(t *testing.T) {
			inRig(t, func(r *rig) { more = test(r, writes) })
		})
		if !more && writes < atLeast {
			t.Errorf("there were only %d writes", writes)
		}
	}
}

// startSettled waits until the hosts are recorded, so that the writes that follow are the move's.
func (r *rig) startSettled() holdings {
	controllertest.Advance(5 * time.Second)
	return r.holdingsOf("db-1")
}

func TestAMoveGoesOnWhereverTheControllerHasDied(t *testing.T) {
	afterEachWrite(t, 20, func(r *rig, writes int) bool {
		before := r.startSettled()
		r.Create(request("m", "db-1"))
		hasDied := r.dieAfter(writes, "Succeeded")
		if r.survivors(before) < len(before.claims) {
			r.wantVolumes(before, v1.PersistentVolumeReclaimRetain)
		}
		r.start()
		r.reach("Succeeded")
		after := r.holdingsOf("db-1")
		r.wantVolumes(before, v1.PersistentVolumeReclaimRetain)
		if r.survivors(before) > 0 || after.pod.Spec.NodeName == before.pod.Spec.NodeName {
			r.t.Error("the member has not been rebuilt")
		}
		controllertest.Advance(keep + poll)
		r.wantVolumes(before, v1.PersistentVolumeReclaimDelete)
		r.wantUntouched(after)
		return hasDied
	})
}

func TestDeletingAMoveAtAnyStepLosesNoVolume(t *testing.T) {
	afterEachWrite(t, 20, func(r *rig, writes int) bool {
		before := r.startSettled()
		r.Create(request("m", "db-1"))
		hasDied := r.dieAfter(writes, "Succeeded")
		survivors := r.survivors(before)
		hasSuccessor := strings.Contains(r.volume(before.claims[0].Spec.VolumeName).Annotations["berth.dev/kept"], "replaced")
		r.Delete(r.move("m"))
		r.start()
		r.playFor(10 * tick)
		switch {
		case survivors == len(before.claims):
			r.wantClaimsKept(before)
		case r.survivors(before) > 0:
			r.t.Error("the member is left with half of its claims")
		case !hasSuccessor:
			controllertest.Advance(2 * keep)
			r.wantVolumes(before, v1.PersistentVolumeReclaimRetain)
			r.Create(request("m", "db-1"))
			r.reach("Refused")
		}
		return hasDied
	})
}

func TestAnUndoGoesOnWhereverTheControllerHasDied(t *testing.T) {
	afterEachWrite(t, 12, func(r *rig, writes int) bool {
		before := r.stall()
		successor := r.holdingsOf("db-1")
		r.neverReady = false
		r.undo()
		hasDied := r.dieAfter(writes, "Undone")
		r.start()
		r.reach("Undone")
		for i, claim := range r.holdingsOf("db-1").claims {
			if claim.Spec.VolumeName != before.claims[i].Spec.VolumeName {
				r.t.Errorf("claim %s has the volume %s, and not its old one", claim.Name, claim.Spec.VolumeName)
			}
		}
		r.wantVolumes(before, v1.PersistentVolumeReclaimRetain)
		r.playFor(2 * settle)
		r.wantVolumes(before, v1.PersistentVolumeReclaimDelete)
		r.wantVolumes(successor, v1.PersistentVolumeReclaimRetain)
		controllertest.Advance(keep)
		r.wantVolumes(successor, v1.PersistentVolumeReclaimDelete)
		return hasDied
	})
}
