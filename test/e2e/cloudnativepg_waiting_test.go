package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/test/internal/observe"
)

const joinPods = "cnpg.io/jobRole=join,cnpg.io/instanceName=pg-3"

// One zone is cordoned throughout, so the third instance's Job has nowhere to go within the caps.
func TestCloudNativePGIsNotTakenDownByAJobThatWaits(t *testing.T) {
	s := newSite(t)
	zone := s.smallestZone()
	s.installOperator()
	s.addDisks("100Gi", nil)
	s.cordon(s.zones[zone]...)
	pg := &postgres{}
	pg.scaleTo(s, 3)

	s.run("the Job waits, and the reports say for what", func(s *site) {
		awaitJoinWaiting(s)
		pg.awaitWrite(s)
		wantExplained(s, "pg-3", "pg-3 is bootstrapping", "kubectl uncordon")
		wantExplained(s, pg.primary(s), "is the primary", "switch over to another member first; then run kubectl berth move")
		group := s.audit()[0]
		if want := "wait for zone " + zone; !strings.HasPrefix(group.Advice(), want) || len(group.Outages) != 1 {
			s.t.Errorf("audit advises %q, with the outages %v, want %q", group.Advice(), group.Outages, want)
		}
	})

	s.run("it is placed when the standby's pod is deleted", func(s *site) {
		s.kubectl("delete", "pod/pg-2")
		s.awaitEvent("PlacementDegraded", "pg-3-join", "pg-2 cannot get a pod")
		s.await("the database is healthy", func() error { return pg.healthy(s) })
		s.wantSpread(s.pods(instancePods), 2, 1)
		pg.awaitWrite(s)
	})

	s.run("it goes back to the default scheduler with a Job Pending", func(s *site) {
		r := s.reader(nil)
		r.types("replace-a-member.md", "delete pvc,pod")
		awaitJoinWaiting(s)
		r.types("hand-over-a-database.md", "kubectl patch clusters")
		r.types("hand-over-a-database.md", "-L cnpg.io", "pg-3 join")
		r.types("hand-over-a-database.md", "kubectl get pvc", "pg-3 Pending", "pg-3-wal Pending")
		r.types("hand-over-a-database.md", "delete pvc,jobs")
		s.reader(names{"app=db": "cnpg.io/cluster=pg"}).types("hand-over-a-database.md", "kubectl delete pods")
		s.awaitScheduledBy(corev1.DefaultSchedulerName, instancePods, 3)
		s.await("the database is healthy", func() error { return pg.healthy(s) })
		pg.awaitWrite(s)
	})

	s.run("it is no risk while it is hibernated", func(s *site) {
		primary := pg.primary(s)
		s.kubectl("annotate", "clusters.postgresql.cnpg.io/pg", "cnpg.io/hibernation=on")
		s.awaitReady(instancePods, 0)
		if group := s.audit()[0]; group.Verdict == verdict.AtRisk || !group.Stopped {
			s.t.Errorf("audit says %s: %s", group.Verdict, group.Reason)
		}
		wantExplained(s, primary, "absent", "is the primary", "its database is stopped")
	})
}

// awaitJoinWaiting waits until it is the caps that refuse the third instance's Job. At first it may lack its claims.
func awaitJoinWaiting(s *site) {
	s.t.Helper()
	s.awaitReady(instancePods, 2)
	s.await("the Job waits for its zone", func() error {
		capped := observe.Only(s.pods(joinPods), func(pod *corev1.Pod) bool { return strings.Contains(observe.WhyWaiting(pod), "already holds") })
		return wantCount("such pods", len(capped), 1)
	})
}

func wantExplained(s *site, member string, phrases ...string) {
	s.t.Helper()
	result, err := s.Plugin(s.ctx, "explain", member, "--namespace="+s.namespace)
	s.must(err)
	output := fmt.Sprint(result.Stdout, result.Stderr)
	s.t.Log(output)
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			s.t.Errorf("explain %s does not say %q", member, phrase)
		}
	}
}
