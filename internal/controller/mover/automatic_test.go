package mover

import (
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const lostAfter = 10 * time.Minute

func (r *rig) wantMoves(want ...string) {
	r.t.Helper()
	var got []string
	for _, m := range r.moves() {
		got = append(got, m.Spec.Pod+" "+string(move.CauseOf(m)))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("the moves are %q, want %q", got, want)
	}
}

// loseNode deletes db-1's node and its pod, once the controller has seen that node.
func (r *rig) loseNode() {
	controllertest.Advance(poll)
	r.Delete(r.nodes[2])
	r.Delete(r.pod("db-1"))
}

func TestALostMemberIsReplacedInTime(t *testing.T) {
	tests := map[string]func(*rig){
		"its node is deleted": func(*rig) {},
		"the controller restarts meanwhile": func(r *rig) {
			r.replica.Stop()
			r.start()
		},
		"an empty node takes the name": func(r *rig) { r.Create(fixture.Nodes("a", "a", "b")[2]) },
	}
	for name, meanwhile := range tests {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.allow(berth.AllowReplaceLost)
				r.loseNode()
				controllertest.Advance(lostAfter - time.Minute)
				meanwhile(r)
				controllertest.Advance(poll)
				r.wantMoves()
				controllertest.Advance(time.Minute + poll)
				r.wantMoves("db-1 Lost")
				r.until("it succeeds", func() bool { return r.countMoves(hasSucceeded) == 1 })
				r.skip(keepEnded + time.Minute)
				r.wantMoves()
			})
		})
	}
}

func TestNoMoveIsMadeUnasked(t *testing.T) {
	automatic := func(r *rig, readyMeansCaughtUp *bool) {
		r.editPolicy(func(spec *berth.PlacementPolicySpec) {
			spec.Moves.Allow = berth.AllowAutomatic
			spec.Moves.ReadyMeansCaughtUp = readyMeansCaughtUp
		})
	}
	tests := map[string]func(*rig){
		"a lost member, without consent": func(r *rig) { r.loseNode() },
		"a node that is only not ready": func(r *rig) {
			automatic(r, new(true))
			r.stopNode(2)
		},
		"a kubelet that has registered again": func(r *rig) {
			automatic(r, new(true))
			r.loseNode()
			r.Create(fixture.Nodes("a", "a", "b")[2])
			r.playFor(3 * tick)
			r.setReady(r.pod("db-1"), false)
		},
		"a lost member, while a zone is down": func(r *rig) {
			automatic(r, new(true))
			r.stopNode(0)
			r.stopNode(1)
			r.loseNode()
		},
		"a lost member, under an override": func(r *rig) {
			automatic(r, new(true))
			r.Create(controllertest.Policy(fixture.Namespace, "outage", berth.Placement{Enforcement: berth.EnforcementPreferred}))
			r.loseNode()
		},
		"a marked node, with consent for lost members": func(r *rig) {
			r.allow(berth.AllowReplaceLost)
			r.markNode("true")
		},
		"a marked node, where ready may be empty": func(r *rig) {
			automatic(r, nil)
			r.markNode("true")
		},
	}
	for name, prepare := range tests {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				prepare(r)
				controllertest.Advance(lostAfter + time.Minute)
				r.wantMoves()
			})
		})
	}
}

func (r *rig) markNode(value string) {
	r.Edit(r.nodes[2], func() { metav1.SetMetaDataLabel(&r.nodes[2].ObjectMeta, berth.LabelEvacuate, value) })
	controllertest.Advance(poll)
}

func (r *rig) allowAll() {
	r.editPolicy(func(spec *berth.PlacementPolicySpec) {
		spec.Moves.Allow = berth.AllowAutomatic
		spec.Moves.ReadyMeansCaughtUp = new(true)
	})
}

func TestAnAutomaticMoveEndsWithItsCause(t *testing.T) {
	inRig(t, func(r *rig) {
		r.allowAll()
		r.markNode("true")
		r.wantMoves("db-1 Evacuate")
		r.markNode("false")
		r.wantMoves()
	})
}

func TestAnAutomaticMoveThatIsCalledOffIsNotMadeAgain(t *testing.T) {
	inRig(t, func(r *rig) {
		r.allowAll()
		r.markNode("true")
		m := r.moves()[0]
		r.Edit(m, func() { metav1.SetMetaDataAnnotation(&m.ObjectMeta, berth.AnnotationUndo, "true") })
		r.skip(2 * keepEnded)
		r.wantMoves("db-1 Evacuate")
		r.wantState(m.Name, "Undone")

		// A disk that is lost later is another matter.
		r.loseNode()
		controllertest.Advance(lostAfter + poll)
		if len(r.moves()) != 2 {
			t.Error("the lost member is not replaced")
		}
	})
}

func TestAnAutomaticMovePausesWhileNodesAreDeleted(t *testing.T) {
	inRig(t, func(r *rig) {
		spare := fixture.Nodes("a", "a", "b", "b", "c", "c", "a", "b", "c")[6:]
		r.CreateNodes(spare)
		r.allowAll()
		r.markNode("true")
		name := r.moves()[0].Name
		for _, node := range spare {
			r.Delete(node)
		}
		r.playFor(5 * tick)
		r.wantState(name, "Waiting/Paused")
		r.skip(move.Lately)
		r.until("it succeeds", func() bool { return r.countMoves(hasSucceeded) == 1 })
	})
}

func TestARepairThatDoesNotHelpIsNotRepeated(t *testing.T) {
	inStoppedRig(t, func(r *rig) {
		r.addSet(fixture.Namespace, "lopsided", 0, 1, 2)
		policy := &berth.PlacementPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "lopsided"}}
		r.Edit(policy, func() {
			policy.Spec.Moves.Allow = berth.AllowAutomatic
			policy.Spec.Moves.ReadyMeansCaughtUp = new(true)
		})
		r.start()
		controllertest.Advance(poll)
		repair := r.moves()[0]
		if zone := repair.Spec.To.MatchLabels["topology.kubernetes.io/zone"]; zone != "c" || move.CauseOf(repair) != move.CauseAtRisk {
			t.Fatalf("the move is %+v", repair)
		}
		// The scheduler holds room in zone c, and then puts the member back in zone a.
		r.EditStatus(repair, func() { repair.Status.To = r.nodes[4].Name })
		r.until("it rebuilds", func() bool { return r.move(repair.Name).Status.Phase == berth.MoveRebuilding })
		r.EditStatus(repair, func() { repair.Status.To = repair.Status.From })
		r.until("it succeeds", func() bool { return r.countMoves(hasSucceeded) == 1 })
		r.skip(time.Hour)
		r.wantMoves(repair.Spec.Pod + " AtRisk")
	})
}

func TestAClaimThatNamesAnothersVolumeHasNothingWrittenThere(t *testing.T) {
	inStoppedRig(t, func(r *rig) {
		pv := r.volume(r.claim("data0-db-1").Spec.VolumeName)
		r.Edit(pv, func() { pv.Spec.ClaimRef = &v1.ObjectReference{Namespace: "other", Name: "theirs", UID: "theirs"} })
		r.start()
		controllertest.Advance(poll)
		if annotations := r.volume(pv.Name).Annotations; len(annotations) > 0 {
			t.Errorf("the volume has the annotations %v", annotations)
		}
	})
}
