package mover

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAMoveThatCannotGoAheadSaysWhyAndTouchesNothing(t *testing.T) {
	tests := map[string]func(*rig){
		"NotAllowed": func(r *rig) { r.allow(berth.AllowNever) },
		"Unsettled":  func(r *rig) { r.setReady(r.pod("db-0"), false) },
		"NodeDown":   func(r *rig) { r.stopNode(2) },
		"NoRoom":     func(r *rig) { r.noRoom = true },
		"AwaitingRoom": func(r *rig) {
			r.Edit(r.nodes[3], func() { r.nodes[3].Spec.Unschedulable = true })
		},
		"Primary": func(r *rig) {
			pod := r.pod("db-1")
			r.Edit(pod, func() { pod.Labels["role"] = "master" })
		},
		"InUse": func(r *rig) {
			backup := fixture.Pod("backup", "1")
			backup.Spec.Volumes = r.pod("db-1").Spec.Volumes[:1]
			backup.Spec.NodeName = r.nodes[2].Name
			backup.Status.Phase = v1.PodSucceeded
			r.Create(backup)
		},
	}
	for reason, hinder := range tests {
		t.Run(reason, func(t *testing.T) {
			inRig(t, func(r *rig) {
				hinder(r)
				before := r.ask()
				r.playFor(10 * tick)
				r.wantState("m", "Waiting/"+reason)
				r.wantUntouched(before)
				if len(r.Events("MoveReleasing")) > 0 {
					t.Error("the move has begun")
				}
			})
		})
	}
}

func TestAMoveIsRefusedUnlessItIsMeantForTheClaimsThatThereAre(t *testing.T) {
	remake := func(r *rig) {
		before := r.holdingsOf("db-1")
		controllertest.Advance(time.Minute)
		for _, claim := range before.claims {
			r.Delete(claim)
		}
		r.Delete(before.pod)
		r.playFor(2 * settle)
	}
	tests := map[string]struct {
		prepare func(*rig)
		want    string
	}{
		"there is no such member": {want: "NoSuchMember", prepare: func(r *rig) { r.Create(request("m", "db-7")) }},
		"it is restored from a backup": {want: "Outdated", prepare: func(r *rig) {
			m := request("m", "db-1")
			m.Annotations = map[string]string{move.AnnotationBound: "former claims"}
			r.Create(m)
		}},
		"the member was made again before the move was seen": {want: "Outdated", prepare: func(r *rig) {
			r.ask()
			remake(r)
		}},
		"the member was made again while the move waited": {want: "Outdated", prepare: func(r *rig) {
			r.start()
			r.ask()
			controllertest.Advance(time.Second)
			r.replica.Stop()
			remake(r)
		}},
		"it was carried out before another one": {want: "AlreadyDone", prepare: func(r *rig) {
			r.start()
			r.ask()
			r.reach("Succeeded")
			r.Delete(r.move("m"))
			r.Create(request("later", "db-1"))
			r.until("the later one succeeds", func() bool { return r.move("later").Status.Phase == berth.MoveSucceeded })
			controllertest.Advance(2 * keep)
			r.replica.Stop()
			r.ask()
		}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			inStoppedRig(t, func(r *rig) {
				test.prepare(r)
				before := r.holdingsOf("db-1")
				r.start()
				r.playFor(5 * tick)
				r.wantState("m", "Refused/"+test.want)
				r.wantUntouched(before)
			})
		})
	}
}

func TestACacheThatIsBehindRefusesNoMove(t *testing.T) {
	inRig(t, func(r *rig) {
		release := r.HoldWatches("persistentvolumeclaims")
		r.addSet(fixture.Namespace, "new", 0, 2, 4)
		r.Create(request("m", "new-1"))
		r.reach("Rebuilding")
		release()
		r.reach("Succeeded")
	})
}

func TestRoomOnTheNodeThatIsLeftDoesNotCount(t *testing.T) {
	inRig(t, func(r *rig) {
		before := r.ask()
		controllertest.Advance(time.Second)
		m := r.move("m")
		r.EditStatus(m, func() { m.Status.To = m.Status.From })
		r.playFor(5 * tick)
		r.wantState("m", "Waiting/AwaitingRoom")
		r.wantUntouched(before)
	})
}

func TestAnAnswerOfTheSchedulersEndsWithItsQuestion(t *testing.T) {
	inRig(t, func(r *rig) {
		r.noRoom = true
		r.ask()
		r.reach("Waiting/NoRoom")
		r.setReady(r.pod("db-0"), false)
		r.reach("Waiting/Unsettled")
		if status := r.move("m").Status; status.To != "" || len(status.Conditions) != 1 {
			t.Errorf("the status is %+v", status)
		}
	})
}

func (r *rig) countMoves(holds func(*berth.MemberMove) bool) int {
	return len(slices.DeleteFunc(r.moves(), func(m *berth.MemberMove) bool { return !holds(m) }))
}

func hasSucceeded(m *berth.MemberMove) bool { return m.Status.Phase == berth.MoveSucceeded }

func TestMovesTakeTurns(t *testing.T) {
	tests := map[string]struct {
		limits     Limits
		namespaces []string
		wantAtOnce int
	}{
		"in a namespace": {limits: Limits{InAll: 9, PerNamespace: 2}, namespaces: []string{"x", "x", "x"}, wantAtOnce: 2},
		"in the cluster": {limits: Limits{InAll: 2, PerNamespace: 9}, namespaces: []string{"x", "y", "z"}, wantAtOnce: 2},
		"in a database":  {limits: Limits{InAll: 9, PerNamespace: 9}, namespaces: []string{"x"}, wantAtOnce: 1},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			inStoppedRig(t, func(r *rig) {
				r.limits = test.limits
				for i, namespace := range test.namespaces {
					set := fmt.Sprint("set", i)
					r.addSet(namespace, set, 0, 2, 4)
					for _, pod := range []string{set + "-0", set + "-1"} {
						m := request(pod, pod)
						m.Namespace = namespace
						r.Create(m)
					}
				}
				// Moves that lack room take no turn, so all ask for it, and then all get it at once.
				r.noRoom = true
				r.start()
				r.playFor(time.Minute)
				asking := r.countMoves(func(m *berth.MemberMove) bool { return meta.IsStatusConditionTrue(m.Status.Conditions, "Cleared") })
				if asking != len(r.moves()) {
					t.Errorf("only %d moves ask for room", asking)
				}
				r.noRoom = false
				most := 0
				r.until("all succeed", func() bool {
					most = max(most, r.countMoves(move.UnderWay))
					return r.countMoves(hasSucceeded) == len(r.moves())
				})
				if most != test.wantAtOnce {
					t.Errorf("%d moves ran at once, want %d", most, test.wantAtOnce)
				}
			})
		})
	}
}

func TestOnlyTheNextMovesAskForRoom(t *testing.T) {
	inStoppedRig(t, func(r *rig) {
		r.limits.InAll = 1
		r.addSet(fixture.Namespace, "other", 0, 2, 4)
		r.Create(request("a", "db-0"), request("b", "db-1"), request("c", "other-0"))
		r.start()
		controllertest.Advance(poll)
		r.wantState("a", "Waiting/AwaitingRoom")
		r.wantState("b", "Waiting/AnotherMove")
		r.wantState("c", "Waiting/Queued")
	})
}

func TestAPrimaryIsSwitchedOverOnceAllElseIsReady(t *testing.T) {
	inStoppedRig(t, func(r *rig) {
		kind := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Store"}
		r.Client.Scheme().AddKnownTypeWithName(kind, &unstructured.Unstructured{})
		r.Client.Scheme().AddKnownTypeWithName(kind.GroupVersion().WithKind("StoreList"), &unstructured.UnstructuredList{})
		store := &unstructured.Unstructured{}
		store.SetGroupVersionKind(kind)
		store.SetNamespace(fixture.Namespace)
		store.SetName("db")
		r.Create(store)
		r.args = `recognisers: [{name: own, selector: app=db, groupLabels: [app], groups: [{name: members, quorum: AnyCopy}], ` +
			`size: {resource: stores.v1.example.com, kind: Store, members: '[{"count": 3, "labels": {"app": "db"}}]'}, ` +
			`moves: {rebuild: DeleteClaims, switchover: '{"spec": {"leader": pod.metadata.name}}'}}]`
		leader := func() string {
			r.Read(store)
			name, _, _ := unstructured.NestedString(store.Object, "spec", "leader")
			return name
		}
		primary := r.pod("db-1")
		r.Edit(primary, func() { metav1.SetMetaDataLabel(&primary.ObjectMeta, "role", "primary") })
		r.noRoom = true
		r.start()
		before := r.ask()
		r.playFor(5 * tick)
		release := r.HoldWatches("pods")
		r.setReady(r.pod("db-2"), false)
		r.noRoom = false
		r.playFor(5 * tick)
		if leader() != "" {
			t.Fatal("the operator was asked without room, or with a sibling down")
		}

		release()
		r.setReady(r.pod("db-2"), true)
		r.reach("Waiting/SwitchingOver")
		r.playFor(switchoverPause / 2)
		requests := strings.Count(strings.Join(r.Writes(), "\n"), "patch *unstructured")
		if leader() != "db-0" || requests != 1 {
			t.Errorf("the operator was asked %d times, for %q", requests, leader())
		}
		r.wantUntouched(before)
		r.Edit(primary, func() { delete(primary.Labels, "role") })
		r.reach("Succeeded")
	})
}
