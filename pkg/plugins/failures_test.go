package plugins_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/state/promises"
)

var members = []string{"db-0", "db-1", "db-2"}

// failAt fails the pods that reach a point, but for the first few. From then on it keeps all pods in the queue, so that
// whatever is still held has leaked. It returns a function that waits for so many failures.
func (r *rig) failAt(where point, spare int, code fwk.Code) (await func(failures int)) {
	failed, reached := make(chan struct{}, 100), 0
	r.hooks.set(func(at point, _ *v1.Pod) *fwk.Status {
		if at == preEnqueue && reached > spare {
			return heldBack()
		}
		if at != where {
			return nil
		}
		reached++
		if reached <= spare {
			return nil
		}
		failed <- struct{}{}
		return fwk.NewStatus(code, "injected failure")
	})
	return func(failures int) {
		r.t.Helper()
		r.eventually("the failure is injected", func() bool { return len(failed) >= failures })
	}
}

func TestAFailureBeforeAnyVolumeLeaksNothing(t *testing.T) {
	for _, c := range []struct {
		name string
		at   point
		// Of the three members, so many have pods, so many of those pass, and the others fail.
		pods, spare int
		hooksLast   bool
	}{
		{name: "Reserve before Berth's, siblings waiting", at: reserve, pods: 3, spare: 2},
		{name: "Reserve after Berth's, siblings waiting", at: reserve, pods: 3, spare: 2, hooksLast: true},
		{name: "Reserve before Berth's, siblings absent", at: reserve, pods: 1},
		{name: "Reserve after Berth's, siblings absent", at: reserve, pods: 1, hooksLast: true},
		{name: "Permit before Berth's, siblings waiting", at: permit, pods: 3, spare: 2},
		{name: "Permit before Berth's, siblings absent", at: permit, pods: 1},
		{name: "Permit after Berth's, siblings absent", at: permit, pods: 1, hooksLast: true},
		{name: "PreBind, all members", at: preBind, pods: 3},
		{name: "PreBind, siblings absent", at: preBind, pods: 1},
	} {
		for _, code := range []fwk.Code{fwk.Error, fwk.Unschedulable} {
			t.Run(fmt.Sprint(c.name, ", ", code), func(t *testing.T) {
				r := start(t, setup{zones: threeZones, hooksLast: c.hooksLast})
				await := r.failAt(c.at, c.spare, code)
				r.addGroup(3, members[:c.pods]...)
				await(c.pods - c.spare)
				r.awaitNothingHeld()
				r.wantNoVolume()

				r.resume(members[:c.pods]...)
				r.awaitBound(members[:c.pods]...)
				r.awaitPromises(promises.Counts{PlannedSeats: 3 - c.pods})
			})
		}
	}
}

func TestAFailureAfterTheVolumesKeepsOnlyTheVolumes(t *testing.T) {
	for _, at := range []point{preBind, bind} {
		t.Run(string(at), func(t *testing.T) {
			r := start(t, setup{zones: threeZones, hooksLast: true})
			await := r.failAt(at, 0, fwk.Error)
			r.addGroup(3, members...)
			await(3)
			r.awaitPromises(promises.Counts{})
			r.eventually("each volume is charged once", func() bool {
				return r.state.Ledger.InFlight()[class] == 3*memberDisk
			})
			r.clock.Step(3 * time.Minute)
			r.awaitNothingHeld()

			volumes := r.volumes()
			r.resume(members...)
			for i, node := range r.awaitBound(members...) {
				if want := volumes[members[i]]; node != want {
					t.Errorf("%s is on %s, want %s, where its volume is", members[i], node, want)
				}
			}
			r.awaitNothingHeld()
		})
	}
}

func TestAQuorumStartsWithoutAMemberThatAlwaysFails(t *testing.T) {
	for _, where := range []point{reserve, permit} {
		t.Run(string(where), func(t *testing.T) {
			r := start(t, setup{zones: threeZones})
			r.hooks.set(func(at point, pod *v1.Pod) *fwk.Status {
				if at == where && pod.Name == "db-1" {
					return fwk.NewStatus(fwk.Error, "injected failure")
				}
				return nil
			})
			r.addGroup(3, members...)
			r.awaitBound("db-0", "db-2")
			if got := slices.Sorted(maps.Keys(r.volumes())); !slices.Equal(got, []string{"db-0", "db-2"}) {
				t.Errorf("%v have volumes, want db-0 and db-2", got)
			}
		})
	}
}
