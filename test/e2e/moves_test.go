package e2e

import (
	"context"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// mover returns a reader whose policies do not keep the test waiting, and who waits for several moves in a row.
func (s *site) mover(example names) *reader {
	s.t.Helper()
	r := s.reader(example)
	r.names["settle: 2m"] = "settle: 5s"
	r.patience = 10 * time.Minute
	return r
}

func TestMovesRepairAndThenEvacuateCloudNativePGUnderWrites(t *testing.T) {
	s := newSite(t)
	s.evenOutZones()
	s.installOperator()
	s.addDisks("100Gi", nil)
	s.enableMoves()

	// The operator's own anti-affinity gives each of these nodes one instance.
	uncordon := s.cordon(s.nodesBut("a-1", "a-2", "b-1")...)
	pg := &postgres{scheduler: corev1.DefaultSchedulerName}
	pg.scaleTo(s, 3)
	s.await("the database is healthy", func() error { return pg.healthy(s) })
	uncordon()
	s.wantSpread(s.pods(instancePods), 2, 1)
	pg.startWriter(s, "b-2")

	s.run("2+1 is repaired", func(s *site) { adoptAndRepair(s, pg) })
	s.run("its nodes are evacuated", func(s *site) { evacuateThePool(s, pg) })
}

func adoptAndRepair(s *site, pg *postgres) {
	before := s.volumesOf("cnpg.io/cluster=pg")
	r := s.mover(nil)
	r.types("adopt-a-fleet.md", "kubectl patch")
	s.awaitScheduledBy("berth", instancePods, 3)
	s.await("the database is healthy", func() error { return pg.healthy(s) })
	r.retypes("adopt-a-fleet.md", "kubectl berth audit -A", "shop pg Up AtRisk 3/3 AnyCopy zone 2+1")

	r.types("adopt-a-fleet.md", "kubectl apply", "placementpolicy.berth.dev/pg created")
	r.types("adopt-a-fleet.md", "--dry-run", "zone c Rebuild up to 2Gi kept 24h")
	if moves := s.kubectl("get", "membermoves", "--output=name"); moves != "" {
		s.t.Fatalf("a dry run has made %s", moves)
	}
	r.types("adopt-a-fleet.md", "--yes", "1 of 1 move succeeded")
	r.retypes("adopt-a-fleet.md", "kubectl berth audit -n shop", "pg Up Safe 3/3 AnyCopy zone 1+1+1")

	s.wantSpread(s.awaitReady(instancePods, 3), 1, 1, 1)
	pg.wantEveryRow(s)
	after := s.volumesOf("cnpg.io/cluster=pg")
	old := slices.DeleteFunc(before, func(volume string) bool { return slices.Contains(after, volume) })
	s.must(wantCount("volumes given up, of one instance's data and WAL", len(old), 2))
	s.wantKept(old...)
}

func evacuateThePool(s *site, pg *postgres) {
	var old []string
	for _, pod := range s.pods(instancePods) {
		old = append(old, pod.Spec.NodeName)
	}
	s.cordon(old...)() // So that they are uncordoned at the end, whatever happens.
	s.kubectl(slices.Concat([]string{"label", "nodes"}, old, []string{"pool=old"})...)
	s.t.Cleanup(func() {
		_, err := s.Kubectl(context.WithoutCancel(s.ctx), "label", "nodes", "--all", "pool-")
		s.must(err)
	})
	volumes := s.volumesOf("cnpg.io/cluster=pg")
	primary := pg.primary(s)

	r := s.mover(nil)
	r.types("upgrade-a-node-pool.md", "--dry-run", "Cordon:", "is the primary")
	r.types("upgrade-a-node-pool.md", "--yes", "3 of 3 moves succeeded")
	r.types("upgrade-a-node-pool.md", "get membermoves", "Succeeded")

	pods := s.awaitReady(instancePods, 3)
	s.wantSpread(pods, 1, 1, 1)
	for _, pod := range pods {
		if slices.Contains(old, pod.Spec.NodeName) {
			s.t.Errorf("%s is still on %s", pod.Name, pod.Spec.NodeName)
		}
	}
	wantSwitchedOver(s, pg, primary)
	pg.wantEveryRow(s)
	s.wantKept(volumes...)

	r.types("upgrade-a-node-pool.md", "kubectl drain", "drained")
	r.types("upgrade-a-node-pool.md", "berth.dev/kept-for", "Retain Released")
	pg.wantEveryRow(s)
}

// wantSwitchedOver does not ask who began that: the operator does so by itself for a primary whose node is cordoned.
func wantSwitchedOver(s *site, pg *postgres, old string) {
	s.t.Helper()
	if pg.primary(s) == old {
		s.t.Errorf("the primary is still %s", old)
	}
	for _, event := range s.events("FailingOver") {
		s.t.Errorf("the operator has failed over: %s", event.Message)
	}
}
