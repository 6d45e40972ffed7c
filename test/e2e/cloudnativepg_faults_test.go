package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	resourcehelper "k8s.io/component-helpers/resource"

	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/lab"
	"berth.dev/berth/test/lab/image"
)

// The integration tests replay each of these from the operator's objects. Here the operator itself makes them.
func TestSlowCloudNativePGFaults(t *testing.T) {
	if !*slow {
		t.Skip("make e2e-slow runs this.")
	}
	s := newSite(t)
	s.needThreeZones()
	s.installOperator()
	s.addDisks("100Gi", nil)
	pg := &postgres{asynchronous: true}
	pg.scaleTo(s, 1)
	s.await("the database is healthy", func() error { return pg.healthy(s) })

	s.run("the only copy is not preempted while another is cloned", func(s *site) { spareTheOnlyCopy(s, pg) })
	s.run("an instance that has just joined gets one placeholder", func(s *site) { drainTheNewInstance(s, pg) })
	s.run("a layout that stops synchronous writes is at risk", func(s *site) { shrinkOntoTwoZones(s, pg) })
}

func spareTheOnlyCopy(s *site, pg *postgres) {
	primary := pg.instance(s, pg.primary(s))
	// The join Job runs, and is ready, for as long as it cannot log in.
	_, err := pg.query(s, primary.Name, "ALTER ROLE streaming_replica NOLOGIN")
	s.must(err)
	pg.scaleTo(s, 2)
	s.awaitReady("cnpg.io/jobRole=join", 1)
	if group := s.audit()[0]; group.Ready != 1 || group.Size != 2 || group.Verdict == verdict.Safe {
		s.t.Errorf("audit says %s with %d of %d ready, want 1 of 2 and not Safe", group.Verdict, group.Ready, group.Size)
	}

	node := s.nodes[primary.Spec.NodeName]
	s.apply("preemptor.yaml", values{
		"Host": node.Labels[corev1.LabelHostname], "Image": image.Idle.Reference(*registry), "CPU": cpuFreeWithout(s, primary),
	})
	s.await("the preemptor is refused", func() error {
		preemptor := s.pods("app=preemptor")[0]
		if observe.IsBound(preemptor) || preemptor.Status.NominatedNodeName != "" {
			s.t.Fatal("the only copy was preempted")
		}
		if !observe.IsRefused(preemptor) || !strings.Contains(fmt.Sprint(preemptor.Status.Conditions), "below its quorum") {
			return fmt.Errorf("its conditions are %v", preemptor.Status.Conditions)
		}
		return nil
	})
	s.kubectl("delete", "pod/preemptor")

	_, err = pg.query(s, primary.Name, "ALTER ROLE streaming_replica LOGIN")
	s.must(err)
	s.await("the database is healthy", func() error { return pg.healthy(s) })
	if pg.instance(s, primary.Name).UID != primary.UID {
		s.t.Errorf("%s was made again", primary.Name)
	}
}

// cpuFreeWithout returns all the CPU that a pod's node would have free without it.
func cpuFreeWithout(s *site, pod *corev1.Pod) string {
	s.t.Helper()
	selector := "spec.nodeName=" + pod.Spec.NodeName + ",status.phase!=Succeeded"
	neighbours, err := s.Client.CoreV1().Pods(metav1.NamespaceAll).List(s.ctx, metav1.ListOptions{FieldSelector: selector})
	s.must(err)
	free := s.nodes[pod.Spec.NodeName].Status.Allocatable.Cpu()
	for _, neighbour := range neighbours.Items {
		if neighbour.UID != pod.UID {
			free.Sub(resourcehelper.PodRequests(&neighbour, resourcehelper.PodResourcesOptions{})[corev1.ResourceCPU])
		}
	}
	return free.String()
}

func drainTheNewInstance(s *site, pg *postgres) {
	const placeholders = "app.kubernetes.io/component=seat"
	seats := s.Client.CoreV1().Pods(lab.BerthNamespace)
	awaitSeats := func(count int) (list *corev1.PodList) {
		s.await(fmt.Sprint(count, " placeholders are there"), func() (err error) {
			list, err = seats.List(s.ctx, metav1.ListOptions{LabelSelector: placeholders})
			return errors.Join(err, wantCount("placeholders", len(list.Items), count))
		})
		return list
	}
	changes, err := seats.Watch(s.ctx, metav1.ListOptions{LabelSelector: placeholders, ResourceVersion: awaitSeats(0).ResourceVersion})
	s.must(err)
	made := make(chan int)
	go func() {
		count := 0
		for change := range changes.ResultChan() {
			if change.Type == watch.Added {
				count++
			}
		}
		made <- count
	}()

	uncordon := s.drain(pg.instance(s, "pg-2").Spec.NodeName)
	s.await("the instance waits for its node", func() error {
		return wantCount("instances that wait", len(observe.Only(s.pods(instancePods), observe.IsRefused)), 1)
	})
	awaitSeats(1)
	uncordon()
	s.await("the database is healthy", func() error { return pg.healthy(s) })
	awaitSeats(0)
	changes.Stop()
	s.must(wantCount("placeholders made", <-made, 1))
}

// shrinkOntoTwoZones has the operator keep the fourth instance, because that is the primary, and remove the third.
func shrinkOntoTwoZones(s *site, pg *postgres) {
	pg.asynchronous = false
	pg.scaleTo(s, 5)
	awaitSettled(s, pg, 2, 2, 1)
	old := pg.primary(s)
	s.kubectl("patch", "clusters.postgresql.cnpg.io/pg", "--subresource=status", "--type=merge",
		`--patch={"status": {"targetPrimary": "pg-4"}}`)
	pg.awaitNewPrimary(s, old)
	awaitSettled(s, pg, 2, 2, 1)

	pg.scaleTo(s, 3)
	s.await("the database is healthy", func() error { return pg.healthy(s) })
	s.wantSpread(s.pods(instancePods), 2, 1)
	pg.awaitWrite(s)
	group := awaitAudit(s, pg, 3)
	if group.Verdict != verdict.AtRisk || len(group.Moves) != 1 || group.Moves[0].Member == "pg-4" {
		s.t.Errorf("audit says %s, with the moves %v, want AtRisk and a standby to move", group.Verdict, group.Moves)
	}
	zone := s.zoneOf(pg.instance(s, "pg-4"))
	wantPrediction(s, zone, map[string]verdict.Effect{"pg": verdict.Down})

	s.needOwnLab("cuts a zone off")
	s.keepOperatorOutOf(zone)
	heal := s.cut(zone)
	pg.awaitNewPrimary(s, "pg-4")
	primary := pg.primary(s)
	s.await("the new primary answers", func() error {
		_, err := pg.query(s, primary, "SELECT 1")
		return err
	})
	if _, err := pg.query(s, primary, "CREATE TABLE unacknowledged ()"); err == nil {
		s.t.Error("a commit was acknowledged with no standby left")
	}
	waiting, err := pg.query(s, primary,
		"SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query LIKE '%unacknowledged%'")
	if err != nil || waiting != "1" {
		s.t.Errorf("%q such commits wait for a standby (%v), want 1", waiting, err)
	}
	heal()
}
