package mover

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// stall plays until the move m has stalled, with a successor that runs and is not ready.
func (r *rig) stall() holdings {
	r.neverReady = true
	before := r.ask()
	r.until("the successor runs", func() bool { return r.move("m").Status.Successor != "" && r.pod("db-1").Spec.NodeName != "" })
	r.wantState("m", "Rebuilding")
	controllertest.Advance(time.Minute + poll)
	r.wantState("m", "Stalled")
	return before
}

func TestAStalledMoveHoldsItsDatabaseAndCanStillSucceed(t *testing.T) {
	inRig(t, func(r *rig) {
		before := r.stall()
		r.Create(request("next", "db-2"))
		controllertest.Advance(2 * keep)
		r.wantState("next", "Waiting/AnotherMove")
		r.wantVolumes(before, v1.PersistentVolumeReclaimRetain)
		stalled, kept := r.replica.Gauge("berth_moves", "Stalled"), r.replica.Gauge("berth_kept_volume_bytes", "false")
		if stalled != 1 || kept != 2<<30 || len(r.Events("MoveStalled")) != 1 {
			t.Errorf("the metrics have %v stalled moves and %v bytes, and the events are %v", stalled, kept, r.Events("MoveStalled"))
		}

		r.setReady(r.pod("db-1"), true)
		controllertest.Advance(settle - time.Second)
		r.wantState("m", "Stalled")
		controllertest.Advance(3 * time.Second)
		r.wantState("m", "Succeeded")
	})
}

func TestAMoveSucceedsOnlyOnAFreshRead(t *testing.T) {
	inRig(t, func(r *rig) {
		r.stall()
		r.setReady(r.pod("db-1"), true)
		r.HoldWatches("pods")
		r.setReady(r.pod("db-1"), false)
		controllertest.Advance(2 * settle)
		r.wantState("m", "Stalled")
	})
}

func TestAKeptVolumeIsReleasedOnlyWithoutAnyDoubt(t *testing.T) {
	tests := map[string]func(r *rig, before holdings){
		"its time is not up": func(r *rig, _ holdings) {
			r.editPolicy(func(spec *berth.PlacementPolicySpec) { spec.Moves.KeepOldVolume.Duration = 3 * keep })
		},
		"the database is gone": func(r *rig, _ holdings) { r.Delete(r.sets[0]) },
		"the database was made again": func(r *rig, _ holdings) {
			for _, claim := range r.holdingsOf("db-1").claims {
				r.Edit(claim, func() { delete(claim.Annotations, move.AnnotationHistory) })
			}
		},
		"another move is under way": func(r *rig, _ holdings) {
			m := request("other", "db-0")
			r.Create(m)
			r.replica.Stop()
			r.EditStatus(m, func() {
				m.Status = berth.MemberMoveStatus{Phase: berth.MoveStalled, Source: "StatefulSet", Group: "db", Member: "db-9"}
			})
			r.start()
		},
		"somebody has bound it to another claim": func(r *rig, before holdings) {
			for _, claim := range before.claims {
				pv := r.volume(claim.Spec.VolumeName)
				r.Edit(pv, func() { pv.Spec.ClaimRef.UID = "another" })
			}
		},
	}
	for name, arise := range doubts {
		if name != "the room is lost" {
			tests[name] = func(r *rig, _ holdings) { arise(r) }
		}
	}
	for name, arise := range tests {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				before := r.ask()
				r.reach("Succeeded")
				arise(r, before)
				controllertest.Advance(keep + poll)
				r.wantVolumes(before, v1.PersistentVolumeReclaimRetain)
			})
		})
	}
}

func TestAVolumeThatWasRetainStaysSo(t *testing.T) {
	inRig(t, func(r *rig) {
		pv := r.volume(r.claim("data0-db-1").Spec.VolumeName)
		r.Edit(pv, func() { pv.Spec.PersistentVolumeReclaimPolicy = v1.PersistentVolumeReclaimRetain })
		r.ask()
		r.reach("Succeeded")
		controllertest.Advance(keep + poll)
		r.Read(pv)
		if _, isKept := move.KeptOn(pv); isKept || pv.Spec.PersistentVolumeReclaimPolicy != v1.PersistentVolumeReclaimRetain {
			t.Errorf("the volume is %+v", pv)
		}
		if len(r.Events("VolumeReleased")) == 0 {
			t.Error("no event tells of it")
		}
	})
}

func TestAnUndoThatWouldDoHarmIsRefused(t *testing.T) {
	tests := map[string]func(r *rig, before holdings){
		"the successor serves": func(r *rig, _ holdings) { r.setReady(r.pod("db-1"), true) },
		"the old node is gone": func(r *rig, _ holdings) { r.Delete(r.nodes[2]) },
		"the old node is another one": func(r *rig, _ holdings) {
			r.Delete(r.nodes[2])
			r.Create(fixture.Nodes("a", "a", "b")[2])
		},
		"the old node is down":  func(r *rig, _ holdings) { r.stopNode(2) },
		"an old volume is gone": func(r *rig, before holdings) { r.Delete(r.volume(before.claims[1].Spec.VolumeName)) },
		"an old volume is in use": func(r *rig, before holdings) {
			pv := r.volume(before.claims[1].Spec.VolumeName)
			r.Edit(pv, func() { pv.Spec.ClaimRef.UID = "another" })
		},
		"another move is rebuilding": func(r *rig, _ holdings) {
			r.replica.Stop()
			m := request("other", "db-0")
			r.Create(m)
			r.EditStatus(m, func() {
				m.Status = berth.MemberMoveStatus{Phase: berth.MoveRebuilding, Source: "StatefulSet", Group: "db", Member: "db-9"}
			})
			r.start()
		},
		"the move has succeeded": func(r *rig, _ holdings) {
			r.setReady(r.pod("db-1"), true)
			r.reach("Succeeded")
		},
	}
	for name, prepare := range tests {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				prepare(r, r.stall())
				successor := r.holdingsOf("db-1")
				r.undo()
				r.playFor(3 * tick)
				r.wantUntouched(successor)
				if _, isLeft := r.move("m").Annotations[berth.AnnotationUndo]; isLeft || len(r.Events("UndoRefused")) != 1 {
					t.Errorf("the request is left: %v; the events are %v", isLeft, r.Events("UndoRefused"))
				}
			})
		})
	}
}

func TestAnUndoWaitsForABudget(t *testing.T) {
	inRig(t, func(r *rig) {
		r.stall()
		successor := r.holdingsOf("db-1")
		refusal := apierrors.NewTooManyRequests("no", 0)
		r.FailWrites(func(object client.Object) error { return map[bool]error{true: refusal}[isRealEviction(object)] })
		r.undo()
		r.playFor(3 * tick)
		r.wantState("m", "Undoing/Budget")
		if r.survivors(successor) < 2 {
			t.Error("a claim has been deleted")
		}

		// By the time that the budget allows it, the successor serves.
		r.setReady(successor.pod, true)
		r.FailWrites(nil)
		r.reach("Succeeded")
		r.wantUntouched(successor)
	})
}

func TestAPodThatHasTakenADoomedClaimIsEvicted(t *testing.T) {
	inRig(t, func(r *rig) {
		r.linger(r.claim("data0-db-1"))
		r.ask()
		r.reach("Rebuilding")
		squatter := fixture.Pod("squatter", "1")
		member, _ := fixture.Member(r.sets[0], 1)
		squatter.Spec.Volumes = member.Spec.Volumes[:1]
		squatter.Spec.NodeName = r.nodes[2].Name
		r.Create(squatter)
		controllertest.Advance(poll)
		if r.pod("squatter") != nil {
			t.Error("the pod still runs")
		}
	})
}

func TestAClaimThatWaitsForADeletedNodeIsHandedBack(t *testing.T) {
	inRig(t, func(r *rig) {
		r.ask()
		r.reach("Rebuilding")
		r.makePod(r.sets[0], 1)
		claim := r.claim("data0-db-1")
		r.Edit(claim, func() { metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnSelectedNode, r.nodes[3].Name) })
		controllertest.Advance(poll)
		if r.claim(claim.Name).Annotations[volume.AnnSelectedNode] == "" {
			t.Fatal("the claim has been taken from a node that exists")
		}
		r.Delete(r.nodes[3])
		controllertest.Advance(poll)
		if r.claim(claim.Name).Annotations[volume.AnnSelectedNode] != "" {
			t.Error("the claim still waits for the node")
		}
	})
}

func TestAMarkWithoutAMoveComesOff(t *testing.T) {
	inRig(t, func(r *rig) {
		before := r.holdingsOf("db-1")
		claim := before.claims[0]
		r.Edit(claim, func() { metav1.SetMetaDataAnnotation(&claim.ObjectMeta, move.AnnotationMark, "restored") })
		controllertest.Advance(poll)
		r.wantUntouched(before)
	})
}

func TestAMoveThatTheCacheLacksKeepsItsMarks(t *testing.T) {
	inRig(t, func(r *rig) {
		r.noRoom = true
		before := r.ask()
		r.reach("Waiting/NoRoom")
		r.setReady(r.pod("db-0"), false)
		r.reach("Waiting/Unsettled")
		r.HoldWatches("membermoves")
		m := r.move("m")
		r.EditStatus(m, func() { m.Status.Phase = berth.MoveReleasing })
		claim := before.claims[0]
		r.Edit(claim, func() { metav1.SetMetaDataAnnotation(&claim.ObjectMeta, move.AnnotationMark, "m") })
		controllertest.Advance(poll)
		if move.MarkOn(r.claim(claim.Name)) != "m" {
			t.Error("the mark has come off")
		}
	})
}

func TestAnUndoThatIsDeletedLeavesNoVolumeForALaterClaim(t *testing.T) {
	inRig(t, func(r *rig) {
		before := r.stall()
		r.FailWrites(func(object client.Object) error {
			return map[bool]error{true: errInjected}[object.GetName() == "data0-db-1"]
		})
		r.undo()
		controllertest.Advance(poll)
		volume := before.claims[0].Spec.VolumeName
		if r.volume(volume).Spec.ClaimRef.UID != "" {
			t.Fatal("the volume is not reserved")
		}
		r.Delete(r.move("m"))
		controllertest.Advance(poll)
		if r.volume(volume).Spec.ClaimRef.UID == "" {
			t.Error("the volume is still reserved")
		}
	})
}

func TestAMoveIsKnownToBeDoneWhileALaterOneRebuilds(t *testing.T) {
	inRig(t, func(r *rig) {
		r.ask()
		r.reach("Succeeded")
		r.skip(2 * keep)
		r.Delete(r.move("m"))
		r.neverReady = true
		r.Create(request("later", "db-1"))
		r.until("its successor has claims", func() bool { return r.move("later").Status.Successor != "" })
		r.playFor(2 * tick)
		r.ask()
		r.reach("Refused/AlreadyDone")
	})
}

func TestAClaimWithOnlyTheNameAndTheMarkIsNotDeleted(t *testing.T) {
	inRig(t, func(r *rig) {
		r.stall()
		restored := r.holdingsOf("db-1")
		for _, claim := range restored.claims {
			r.Edit(claim, func() { metav1.SetMetaDataAnnotation(&claim.ObjectMeta, move.AnnotationMark, "m") })
		}
		controllertest.Advance(2 * poll)
		if r.survivors(restored) < 2 {
			t.Error("a claim has been deleted")
		}
	})
}
