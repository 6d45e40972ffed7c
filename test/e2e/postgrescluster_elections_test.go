package e2e

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/postgres/patroni"
)

// These take more than one fault at a time.
func TestPostgresLosesNoCommitThroughSeveralFaultsAtOnce(t *testing.T) {
	s := newPostgresSite(t)
	s.applyDatabase(`version: "17", instances: 3`)
	s.startCommitters()
	s.run("an old primary with more WAL is not promoted", bringBackAnOldPrimary)
	s.run("all nodes lose power", stopEveryInstancesNode)
	s.run("one instance that is left takes writes once it is to be the only one", loseBothStandbys)
}

// writeAheadOfTheStandbys has the primary record that it has far more WAL than they have received, as during a bulk load.
func (s scene) writeAheadOfTheStandbys() (release func()) {
	s.t.Helper()
	const bulk = "BEGIN; CREATE TABLE bulk AS SELECT repeat('x', 1000) FROM generate_series(1, 40000); ROLLBACK; " +
		"SELECT pg_current_wal_lsn() - '0/0'"
	standbys := s.standbysOf(s.primary)
	for _, standby := range standbys {
		s.signal(standby, "STOP", receiverProcess)
	}
	written, err := strconv.ParseInt(s.mustSQL(s.primary.Name, bulk), 10, 64)
	s.must(err)
	s.await("the primary has recorded its position", func() error {
		recorded, err := strconv.ParseInt(s.record(patroni.Leader)["optime"], 10, 64)
		if err == nil && recorded < written {
			return fmt.Errorf("it is %d, and not yet %d", recorded, written)
		}
		return err
	})
	return func() {
		for _, standby := range standbys {
			s.signal(standby, "CONT", receiverProcess)
		}
	}
}

// awaitLog waits until one of the last lines of an instance's log has a phrase.
func (s *site) awaitLog(pod *corev1.Pod, phrase string) {
	s.t.Helper()
	s.await(pod.Name+" has logged that "+phrase, func() error {
		log, err := s.Kubectl(s.ctx, "logs", "--namespace="+s.namespace, pod.Name, "--tail=100")
		if err == nil && !strings.Contains(log, phrase) {
			return errors.New("it has not")
		}
		return err
	})
}

// bringBackAnOldPrimary leaves it alone in an election, with a standby that votes and cannot take the lock itself.
func bringBackAnOldPrimary(s *site) {
	first := s.awaitRunning()
	release := scene{site: s, primary: first}.writeAheadOfTheStandbys()
	s.must(ownLab.StopNode(s.ctx, first.Spec.NodeName))
	release()
	s.awaitCommitSince(time.Now())
	s.awaitDropped(first)

	second := s.pod(s.record(patroni.Leader)[patroni.KeyLeader])
	third := s.pod(s.record(patroni.Sync)["sync_standby"])
	s.must(ownLab.StopNode(s.ctx, second.Spec.NodeName))
	heal := s.cutFromAPI(third.Status.PodIP)
	s.must(ownLab.StartNode(s.ctx, first.Spec.NodeName))
	s.awaitLog(first, "is behind last known cluster timeline")
	heal()
	s.awaitCommitSince(time.Now())

	s.must(ownLab.StartNode(s.ctx, second.Spec.NodeName))
	s.awaitWholeCluster()
	s.wantNoLoss()
}

func stopEveryInstancesNode(s *site) {
	s.awaitRunning()
	pods := s.pods(ofDatabase)
	s.wantStopWithin(patience, func() {
		for _, pod := range pods {
			s.must(ownLab.StopNode(s.ctx, pod.Spec.NodeName))
		}
		for _, pod := range pods {
			s.must(ownLab.StartNode(s.ctx, pod.Spec.NodeName))
		}
		s.awaitCommitSince(time.Now())
		s.awaitWholeCluster()
	})
}

func loseBothStandbys(s *site) {
	if s.awaitRunning().Name != databaseName+"-0" {
		s.switchOver(databaseName + "-0")
	}
	standbys := s.standbysOf(s.awaitRunning())
	for _, standby := range standbys {
		s.signal(standby, "STOP", everyProcess)
	}
	s.await("the status says that commits wait", func() error {
		if message := s.database().Status.Message; !strings.HasPrefix(message, "Commits wait") {
			return errors.New("it says: " + message)
		}
		return nil
	})
	s.await("the commits that wait have taken the application's connections", func() error {
		if _, err := s.asApplication("uri", "", "SELECT 1"); err == nil || !strings.Contains(err.Error(), "connection slots") {
			return fmt.Errorf("it gets %w", err)
		}
		return nil
	})
	s.kubectl("exec", databaseName+"-0", "--", "psql", "--username=berth-replication", "--dbname=postgres", "--command=SELECT 'a rewind'")

	s.applyDatabase(`version: "17", instances: 1`)
	s.awaitCommitSince(time.Now())
	for _, standby := range standbys {
		s.signal(standby, "CONT", everyProcess)
	}
	s.wantNoLoss()
}
