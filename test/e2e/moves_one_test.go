package e2e

import (
	"context"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/lab"
)

func TestMovesOfOneCloudNativePGInstance(t *testing.T) {
	s := newSite(t)
	s.evenOutZones()
	s.installOperator()
	s.addDisks("100Gi", nil)
	s.enableMoves()

	// The writer's node has no instance, so it is not the one to die.
	uncordon := s.cordon("b-2")
	pg := &postgres{}
	pg.scaleTo(s, 3)
	s.await("the database is healthy", func() error { return pg.healthy(s) })
	uncordon()
	pg.startWriter(s, "b-2")
	s.mover(nil).types("adopt-a-fleet.md", "kubectl apply")

	s.run("a stalled move is undone", func(s *site) { stallAndUndo(s, pg) })
	s.run("the primary is moved", func(s *site) { moveThePrimary(s, pg) })
	s.run("a dead node's instance is replaced", func(s *site) { replaceADeadNode(s, pg) })
}

func aStandby(s *site, pg *postgres) *corev1.Pod {
	primary := pg.primary(s)
	return observe.Only(s.pods(instancePods), func(pod *corev1.Pod) bool { return pod.Name != primary })[0]
}

// stallAndUndo has the primary refuse to be cloned, so that the new instance has claims and a Job that runs, and gets no data.
func stallAndUndo(s *site, pg *postgres) {
	standby := aStandby(s, pg)
	itsClaims := "cnpg.io/instanceName=" + standby.Name
	volumes := s.volumesOf(itsClaims)
	// A clone would not have this file, so it shows that the instance has come back to its own data.
	const mark = "/var/lib/postgresql/data/pgdata/before-the-move"
	s.kubectl("exec", standby.Name, "--container=postgres", "--", "touch", mark)
	_, err := pg.query(s, pg.primary(s), "ALTER ROLE streaming_replica NOLOGIN")
	s.must(err)
	s.kubectl("patch", "placementpolicy/pg", "--type=merge", `--patch={"spec": {"moves": {"stallAfter": "30s"}}}`)

	r := s.mover(names{"pg-3": standby.Name})
	r.types("replace-a-member.md", "kubectl berth move")
	s.moveOf(standby.Name, "Stalled")
	r.types("stalled-move.md", "get membermoves", "Stalled")
	r.retypes("stalled-move.md", "get pods", "Running")
	r.retypes("stalled-move.md", "kubectl logs", "is not permitted to log in")
	discarded := s.volumesOf(itsClaims)

	r.types("stalled-move.md", "--undo")
	_, err = pg.query(s, pg.primary(s), "ALTER ROLE streaming_replica LOGIN")
	s.must(err)
	s.moveOf(standby.Name, "Undone")
	s.await("the database is healthy", func() error { return pg.healthy(s) })
	if now := s.volumesOf(itsClaims); !slices.Equal(now, volumes) {
		s.t.Errorf("%s has the volumes %v, and had %v", standby.Name, now, volumes)
	}
	s.kubectl("exec", standby.Name, "--container=postgres", "--", "ls", mark)
	pg.wantEveryRow(s)
	s.wantKept(discarded...)
	r.types("stalled-move.md", "berth.dev/kept-for=shop", "Retain Released")
	r.names["pvc-5d1c0e7a"] = discarded[0]
	r.types("stalled-move.md", "kubectl patch pv", "patched")
	s.await("the volume is deleted", func() error {
		left := s.kubectl("get", "persistentvolume", discarded[0], "--ignore-not-found", "--output=name")
		return wantCount("such volumes", len(strings.Fields(left)), 0)
	})
	s.kubectl("patch", "placementpolicy/pg", "--type=merge", `--patch={"spec": {"moves": {"stallAfter": "1h"}}}`)
}

func moveThePrimary(s *site, pg *postgres) {
	primary := pg.instance(s, pg.primary(s))
	volumes := s.volumesOf("cnpg.io/instanceName=" + primary.Name)
	s.mover(names{"pg-3": primary.Name}).types("replace-a-member.md", "kubectl berth move", "1 of 1 move succeeded")

	s.awaitEvent("SwitchoverRequested", primary.Name, "Asked Cluster pg")
	wantSwitchedOver(s, pg, primary.Name)
	if pg.instance(s, primary.Name).Spec.NodeName == primary.Spec.NodeName {
		s.t.Errorf("%s is still on %s", primary.Name, primary.Spec.NodeName)
	}
	pg.wantEveryRow(s)
	s.wantKept(volumes...)
}

func replaceADeadNode(s *site, pg *postgres) {
	standby := aStandby(s, pg)
	node := standby.Spec.NodeName
	s.keepOperatorOutOf(s.zoneOf(standby))
	// Berth's own failover is not what this is about.
	uncordon := s.cordon(node)
	s.kubectl("delete", "pods", "--namespace="+lab.BerthNamespace, "--field-selector=spec.nodeName="+node)
	s.kubectl("rollout", "status", "deployment", "--namespace="+lab.BerthNamespace, "--timeout="+patience.String())
	s.awaitLeader()
	uncordon()

	s.must(ownLab.StopNode(s.ctx, node))
	s.t.Cleanup(func() { s.must(ownLab.StartNode(context.WithoutCancel(s.ctx), node)) })
	r := s.mover(names{"pg-3": standby.Name, "c1": node})
	r.retypes("replace-a-dead-node.md", "kubectl berth audit", "pg Degraded")
	r.types("replace-a-dead-node.md", "delete node", `node "c1" deleted`)
	r.types("replace-a-dead-node.md", "kubectl berth move", "1 of 1 move succeeded")
	r.types("replace-a-dead-node.md", "kubectl patch", "patched")

	s.await("the database is healthy", func() error { return pg.healthy(s) })
	s.wantSpread(s.pods(instancePods), 1, 1, 1)
	pg.wantEveryRow(s)
}
