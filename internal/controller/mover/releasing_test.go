package mover

import (
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// doubts arise where the controller's caches cannot see them.
var doubts = map[string]func(*rig){
	"a sibling turns unready": func(r *rig) {
		r.HoldWatches("pods")
		r.setReady(r.pod("db-2"), false)
	},
	"a sibling's node goes down": func(r *rig) {
		r.HoldWatches("nodes")
		r.stopNode(0)
	},
	"a sibling's claim is deleted": func(r *rig) {
		r.HoldWatches("persistentvolumeclaims")
		r.linger(r.claim("data0-db-0"))
		r.Delete(r.claim("data0-db-0"))
	},
	"consent is withdrawn": func(r *rig) {
		r.HoldWatches("placementpolicies")
		r.allow(berth.AllowNever)
	},
	"the set is scaled up": func(r *rig) {
		r.HoldWatches("statefulsets")
		set := r.sets[0].DeepCopy()
		r.Edit(set, func() { set.Spec.Replicas = new(int32(4)) })
	},
	"the room is lost": func(r *rig) {
		r.noRoom = true
		r.answer(r.move("m"))
	},
}

func (r *rig) stopNode(i int) {
	node := r.nodes[i]
	r.EditStatus(node, func() { node.Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionUnknown}} })
}

func (r *rig) wantFallBack() {
	r.t.Helper()
	isFallBack := func(event controllertest.Event) bool { return event.Regarding.Name == "m" }
	if !slices.ContainsFunc(r.Events("MoveSetBack"), isFallBack) {
		r.t.Errorf("the move has not fallen back: it is %s", stateOf(r.move("m")))
	}
}

func TestADoubtBeforeTheEvictionLeavesTheMemberAlone(t *testing.T) {
	for name, arise := range doubts {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				before := r.ask()
				r.reach("Releasing")
				arise(r)
				r.playFor(6 * tick)
				r.wantFallBack()
				if pod := r.pod("db-1"); pod.UID != before.pod.UID || r.survivors(before) < 2 {
					t.Error("the member has been evicted")
				}
			})
		})
	}
}

// evictSlowly plays until db-1's pod is terminating.
func (r *rig) evictSlowly() (before holdings, finish func()) {
	finish = r.linger(r.pod("db-1"))
	before = r.ask()
	r.until("the pod is evicted", func() bool { return isTerminating(r.pod("db-1")) })
	return before, finish
}

func TestADoubtAfterTheEvictionKeepsTheClaims(t *testing.T) {
	for name, arise := range doubts {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				before, finish := r.evictSlowly()
				arise(r)
				finish()
				controllertest.Advance(2 * poll)
				r.wantFallBack()
				if r.survivors(before) < 2 || r.move("m").Status.Setbacks != 1 {
					t.Errorf("%d claims are left, and the status is %+v", r.survivors(before), r.move("m").Status)
				}
			})
		})
	}
}

func TestClaimsAreNotDeletedWhileThePodStops(t *testing.T) {
	inRig(t, func(r *rig) {
		before, _ := r.evictSlowly()
		controllertest.Advance(stopTimeout - time.Minute)
		r.wantState("m", "Releasing/Evicting")
		controllertest.Advance(2 * time.Minute)
		r.wantState("m", "Waiting")
		r.wantClaimsKept(before)
	})
}

func TestNothingIsEvictedUntilTheSchedulerSteers(t *testing.T) {
	inRig(t, func(r *rig) {
		r.noSteering = true
		before := r.ask()
		r.reach("Releasing")
		controllertest.Advance(handshakeTimeout + 2*poll)
		r.wantState("m", "Waiting")
		r.wantUntouched(before)
	})
}

func TestAnOldWordOfTheSchedulersDoesNotCount(t *testing.T) {
	inRig(t, func(r *rig) {
		before := r.ask()
		r.reach("Releasing")
		r.replica.Stop()
		r.answer(r.move("m"))
		controllertest.Advance(time.Hour)
		r.start()
		controllertest.Advance(poll)
		r.wantState("m", "Waiting/NotSteered")
		r.wantUntouched(before)
	})
}

func TestARefusedEvictionLeavesTheClaimsUntouched(t *testing.T) {
	refusal := apierrors.NewTooManyRequests("no", 0)
	tests := map[string]func(client.Object) bool{
		"in the dry run": func(object client.Object) bool {
			_, isEviction := object.(*policyv1.Eviction)
			return isEviction
		},
		"only for real": isRealEviction,
	}
	for name, isRefused := range tests {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.FailWrites(func(object client.Object) error { return map[bool]error{true: refusal}[isRefused(object)] })
				before := r.ask()
				r.playFor(20 * tick)
				controllertest.Advance(poll)
				r.reach("Waiting")
				r.wantUntouched(before)
				if laps := strings.Count(r.replica.Log(), `phase="Releasing" reason="Evicting"`); laps > 4 {
					t.Errorf("it has tried %d times", laps)
				}
				if events := r.Events("MoveSetBack"); len(events) > 0 && !strings.Contains(events[0].Note, "may not be evicted") {
					t.Errorf("it has fallen back because %s", events[0].Note)
				}
				hasBegun := len(r.Events("MoveReleasing")) > 0
				if hasBegun != (name == "only for real") || r.move("m").Status.Setbacks > 0 {
					t.Errorf("it has begun: %v; the status is %+v", hasBegun, r.move("m").Status)
				}
			})
		})
	}
}

func TestNoClaimIsMarkedOrDeletedUnlessItsVolumeIsRetained(t *testing.T) {
	inRig(t, func(r *rig) {
		second := r.claim("data1-db-1").Spec.VolumeName
		r.FailWrites(func(object client.Object) error { return map[bool]error{true: errInjected}[object.GetName() == second] })
		before := r.ask()
		r.playFor(20 * tick)
		if r.pod("db-1").UID != before.pod.UID || move.MarkOn(r.claim("data0-db-1")) != "" {
			t.Error("the move has gone on")
		}
		if len(r.Events("FailedToMove")) == 0 {
			t.Error("no event tells of the failure")
		}
	})
}

func TestAVolumeThatSomebodyMakesDeleteAgainIsRetainedAgain(t *testing.T) {
	inRig(t, func(r *rig) {
		before, finish := r.evictSlowly()
		pv := r.volume(before.claims[1].Spec.VolumeName)
		r.Edit(pv, func() { pv.Spec.PersistentVolumeReclaimPolicy = v1.PersistentVolumeReclaimDelete })
		finish()
		r.reach("Rebuilding")
		r.wantVolumes(before, v1.PersistentVolumeReclaimRetain)
	})
}

func TestAClaimWhoseVolumeCannotBeRetainedIsNotDeleted(t *testing.T) {
	inRig(t, func(r *rig) {
		// The volume names another claim, so it is not the move's to change.
		pv := r.volume(r.claim("data1-db-1").Spec.VolumeName)
		r.Edit(pv, func() { pv.Spec.ClaimRef.UID = "" })
		before, finish := r.evictSlowly()
		finish()
		controllertest.Advance(2 * poll)
		if r.survivors(before) < 2 || r.volume(pv.Name).Spec.PersistentVolumeReclaimPolicy != v1.PersistentVolumeReclaimDelete {
			t.Error("a claim has been deleted, or the volume changed")
		}
		// The member does not stay down for that.
		controllertest.Advance(stopTimeout + handshakeTimeout)
		r.wantFallBack()
	})
}

func TestAMemberThatKeepsComingBackIsLeftAloneInTheEnd(t *testing.T) {
	inRig(t, func(r *rig) {
		r.ignoresMarks = true
		before := r.holdingsOf("db-1")
		// The next pod is placed before the controller sees the last one gone.
		r.Create(request("m", "db-1"))
		for range mostSetbacks {
			r.reach("Releasing/Preparing")
			finish := r.linger(r.pod("db-1"))
			r.reach("Releasing/Evicting")
			r.replica.Stop()
			finish()
			r.playFor(2 * tick)
			r.start()
		}
		r.reach("Refused/Setbacks")
		r.playFor(2 * tick)
		r.wantClaimsKept(before)
	})
}

func TestClaimsAreKeptFromAPodOfAnotherScheduler(t *testing.T) {
	inRig(t, func(r *rig) {
		before, finish := r.evictSlowly()
		r.replica.Stop()
		finish()
		next, _ := fixture.Member(r.sets[0], 1)
		next.Spec.SchedulerName = v1.DefaultSchedulerName
		r.Create(next)
		r.start()
		r.wantFallBack()
		if r.survivors(before) < 2 {
			t.Error("a claim has been deleted")
		}
	})
}

func TestAMoveThatIsDeletedOrCalledOffAtTheLastMomentDeletesNothing(t *testing.T) {
	tests := map[string]func(*rig) error{
		"deleted": func(r *rig) error { return r.Client.Delete(r.t.Context(), request("m", "")) },
		"called off": func(r *rig) error {
			patch := client.RawPatch("application/merge-patch+json", []byte(`{"metadata": {"annotations": {"berth.dev/undo": "true"}}}`))
			return r.Client.Patch(r.t.Context(), request("m", ""), patch)
		},
	}
	for name, intervene := range tests {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				before, finish := r.evictSlowly()
				r.FailWrites(func(object client.Object) error {
					if m, isMove := object.(*berth.MemberMove); isMove && reasonOf(m) == reasonDeleting {
						return intervene(r)
					}
					return nil
				})
				finish()
				r.playFor(5 * tick)
				r.wantClaimsKept(before)
			})
		})
	}
}

func TestAClaimThatHasChangedSinceTheChecksIsNotDeleted(t *testing.T) {
	inRig(t, func(r *rig) {
		before, finish := r.evictSlowly()
		r.FailWrites(func(object client.Object) error {
			if m, isMove := object.(*berth.MemberMove); !isMove || reasonOf(m) != reasonDeleting {
				return nil
			}
			claim := r.claim("data0-db-1")
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, berth.AnnotationMaintenance, "wait")
			return r.Client.Update(t.Context(), claim)
		})
		finish()
		r.reach("Waiting/Maintenance")
		r.playFor(tick)
		r.wantClaimsKept(before)
	})
}

const annotating = `recognisers: [{name: own, selector: app=db, groupLabels: [app], groups: [{name: members, quorum: Majority}], ` +
	`moves: {rebuild: Annotation, annotations: {example.com/wipe: "yes"}}}]`

func TestAnOperatorThatDeletesClaimsItselfIsAskedTo(t *testing.T) {
	inStoppedRig(t, func(r *rig) {
		r.args = annotating
		r.start()
		before := r.ask()
		r.reach("Rebuilding")
		asked := r.pod("db-1")
		if asked.UID == before.pod.UID || asked.Annotations["example.com/wipe"] != "yes" || r.survivors(before) < 2 {
			t.Fatalf("the pod is %+v, and %d claims are left", asked.ObjectMeta, r.survivors(before))
		}
		r.wantVolumes(before, v1.PersistentVolumeReclaimRetain)

		// A claim whose mark has been taken off may be in use again, so the operator is not asked a second time.
		for _, claim := range before.claims {
			r.Edit(claim, func() { delete(claim.Annotations, move.AnnotationMark) })
		}
		r.Edit(asked, func() { asked.Annotations = nil })
		controllertest.Advance(poll)
		if len(r.pod("db-1").Annotations) > 0 {
			t.Error("the operator has been asked again")
		}
		r.Delete(asked)
		for _, claim := range before.claims {
			r.Delete(claim)
		}
		r.reach("Succeeded")
	})
}

func TestAMoveBeginsAgainIfItsMemberIsLostMeanwhile(t *testing.T) {
	inRig(t, func(r *rig) {
		r.ask()
		r.reach("Releasing")
		r.Delete(r.nodes[2])
		controllertest.Advance(poll)
		r.wantFallBack()
	})
}

func TestAClaimThatSomebodyElseDeletesTakesNoOtherWithIt(t *testing.T) {
	inRig(t, func(r *rig) {
		r.FailWrites(func(object client.Object) error {
			return map[bool]error{true: errInjected}[object.GetName() == "data0-db-1"]
		})
		before := r.ask()
		r.reach("Releasing")
		r.Delete(before.claims[1])
		r.FailWrites(nil)
		r.playFor(5 * tick)
		r.wantState("m", "Refused/Outdated")
		if r.survivors(before) != 1 {
			t.Error("the other claim has been deleted")
		}
	})
}

func TestAStatusThatIsOutOfDateRepeatsNoStep(t *testing.T) {
	inRig(t, func(r *rig) {
		r.noSteering = true
		before := r.ask()
		r.reach("Releasing")
		r.HoldWatches("membermoves")
		r.undo()
		controllertest.Advance(2 * poll)
		r.wantState("m", "Undone")
		r.wantUntouched(before)
	})
}

func TestAVolumeStaysRetainOnceTheOperatorHasBeenAsked(t *testing.T) {
	inStoppedRig(t, func(r *rig) {
		r.args = annotating
		r.start()
		before := r.ask()
		r.reach("Rebuilding")
		r.undo()
		r.playFor(2 * tick)
		r.wantState("m", "Rebuilding")
		r.Delete(r.move("m"))
		r.playFor(5 * tick)
		r.wantVolumes(before, v1.PersistentVolumeReclaimRetain)
	})
}

func TestAMemberThatIsGivenItsPlaceBackMayPassTheCordon(t *testing.T) {
	inRig(t, func(r *rig) {
		r.Edit(r.nodes[2], func() { r.nodes[2].Spec.Unschedulable = true })
		_, finish := r.evictSlowly()
		r.setReady(r.pod("db-0"), false)
		controllertest.Advance(poll)
		finish()
		nextTolerates := func() bool {
			r.makePod(r.sets[0], 1)
			controllertest.Advance(poll)
			return len(r.pod("db-1").Spec.Tolerations) > 0
		}
		if !nextTolerates() {
			t.Error("the pod is kept from its volumes")
		}
		r.Delete(r.pod("db-1"))
		r.skip(stopTimeout)
		if nextTolerates() {
			t.Error("a later drain is overruled")
		}
	})
}
