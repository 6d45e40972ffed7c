package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/test/internal/observe"
)

func TestEtcdTakesWritesWhileAnyZoneIsCutOff(t *testing.T) {
	s := newSite(t)
	zones := s.needThreeZones()
	s.addDisks("100Gi", nil)
	spread := s.startEtcd("spread", values{})
	// The control is kept to two zones, so one of them has its quorum.
	control := s.startEtcd("control", values{"Zones": zones[:2]})
	s.wantSpread(spread.awaitMembers(s), 1, 1, 1)
	s.wantSpread(control.awaitMembers(s), 2, 1)

	for _, zone := range zones {
		s.run("without zone "+zone, func(s *site) {
			outside := func(pod *corev1.Pod) bool { return s.zoneOf(pod) != zone }
			spreadLeft := observe.Only(spread.awaitMembers(s), outside)
			cutOff := observe.Only(spread.awaitMembers(s), func(pod *corev1.Pod) bool { return !outside(pod) })[0]
			controlLeft := observe.Only(control.awaitMembers(s), outside)
			controlEffect := map[int]verdict.Effect{1: verdict.Down, 2: verdict.Degraded, 3: verdict.Unaffected}[len(controlLeft)]
			wantPrediction(s, zone, map[string]verdict.Effect{spread.name: verdict.Degraded, control.name: controlEffect})

			s.needOwnLab("cuts a zone off")
			heal := s.cut(zone)
			s.wantUnreachable(cutOff)
			spread.awaitWrites(s, spreadLeft)
			if controlEffect == verdict.Down {
				control.wantNoWrites(s, controlLeft)
			} else {
				control.awaitWrites(s, controlLeft)
			}

			heal()
			for _, e := range []*etcd{spread, control} {
				e.awaitWrites(s, e.awaitMembers(s))
				e.awaitAllKeys(s)
			}
		})
	}
}

// wantPrediction checks what audit says that the loss of a zone would do to each group.
func wantPrediction(s *site, zone string, want map[string]verdict.Effect) {
	s.t.Helper()
	groups := s.audit("--lose=" + corev1.LabelTopologyZone + "=" + zone)
	s.must(wantCount("groups", len(groups), len(want)))
	for _, group := range groups {
		if group.AfterLoss.Effect != want[group.Name] {
			s.t.Errorf("audit says that %s would be %s, want %s", group.Name, group.AfterLoss.Effect, want[group.Name])
		}
	}
}
