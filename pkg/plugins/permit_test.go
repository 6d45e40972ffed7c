package plugins_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/scheduler/state/promises"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// twoWaitForTheThird leaves db-0 and db-1 at Permit.
func (r *rig) twoWaitForTheThird() {
	r.t.Helper()
	r.hooks.holdBack("db-2")
	r.addGroup(3, members...)
	r.awaitPromises(promises.Counts{Reserved: 2, Waiting: 2, PlannedSeats: 1})
	r.wantNoVolume()
}

func (r *rig) reservedOn(pod string) string {
	node, _ := r.hooks.reservedOn.Load(pod)
	return node.(string)
}

func TestANodeFilledDuringPermitGetsNoVolume(t *testing.T) {
	r := start(t, setup{zones: []string{"a", "a", "b", "b", "c", "c"}})
	r.twoWaitForTheThird()
	taken := r.reservedOn("db-0")
	r.fill(taken)

	r.resume("db-2")
	for i, node := range r.awaitBound(members...) {
		if volume := r.volumes()[members[i]]; node == taken || volume != node {
			t.Errorf("%s is on %s with its volume on %s, want both on one node, not %s", members[i], node, volume, taken)
		}
	}
}

func TestWithNowhereElseToGoNobodyGetsAVolume(t *testing.T) {
	r := start(t, setup{zones: threeZones, args: startAll()})
	r.twoWaitForTheThird()
	r.fill(r.reservedOn("db-0"))

	r.resume("db-2")
	for _, name := range members {
		r.eventually(name+" is refused", func() bool {
			return strings.Contains(whyWaiting(r.pod(name)), "needs room for 3 of its 3 members")
		})
	}
	r.awaitNothingHeld()
	r.wantNoVolume()
}

func TestADeletedMemberLetsTheRestGoAtOnce(t *testing.T) {
	for role, name := range map[string]string{"waiting": "db-0", "awaited": "db-2"} {
		t.Run(role, func(t *testing.T) {
			r := start(t, setup{zones: threeZones})
			r.twoWaitForTheThird()
			r.hooks.holdBack(members...)
			r.delete(name)
			r.awaitNothingHeld()
			r.wantNoVolume()
		})
	}
}

const shortTimeout = 2 * time.Second

func shortPermit(args berthconfig.BerthPlacementArgs) berthconfig.BerthPlacementArgs {
	args.PermitTimeout = &metav1.Duration{Duration: shortTimeout}
	return args
}

func TestAfterATimeoutAQuorumStartsWithoutTheLateMember(t *testing.T) {
	r := start(t, setup{zones: threeZones, args: shortPermit(berthconfig.BerthPlacementArgs{})})
	r.twoWaitForTheThird()
	r.clock.Step(shortTimeout)
	r.awaitBound("db-0", "db-1")
	r.awaitPromises(promises.Counts{})

	r.resume("db-2")
	r.awaitBound("db-2")
}

func TestAfterATimeoutTooFewHoldNothing(t *testing.T) {
	r := start(t, setup{zones: threeZones, args: shortPermit(startAll())})
	r.twoWaitForTheThird()
	r.clock.Step(shortTimeout)
	r.eventually("db-0 is refused", func() bool { return strings.Contains(whyWaiting(r.pod("db-0")), "needs room for 3") })
	r.awaitNothingHeld()
	r.wantNoVolume()

	r.resume("db-2")
	r.awaitBound(members...)
}
