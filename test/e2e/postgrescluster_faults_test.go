package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/lab"
)

var (
	faultCount = flag.Int("faults", 36, "with -postgres, how many faults the database goes through")
	faultSeed  = flag.Uint64("seed", 1, "with -postgres, what picks their order and their victims")
)

// How long writes may stop.
const (
	afterFailure    = 30 * time.Second
	afterSwitchover = 5 * time.Second
)

// The command lines of an instance's processes.
const (
	everyProcess    = "."
	patroniProcess  = "/usr/bin/patroni"
	serverProcess   = "bin/postgres "
	receiverProcess = "walreceiver"
)

// scene is the database just before a fault.
type scene struct {
	*site
	primary *corev1.Pod
	// standby is one that the seed has picked.
	standby *corev1.Pod
}

// fault returns once writes have resumed, and whatever it has broken can heal.
type fault struct {
	inject func(scene)
	limit  time.Duration
}

var faults = map[string]fault{
	"the primary's container is killed":           {inject: killThePrimary, limit: afterFailure},
	"the primary's server is killed":              {inject: killTheServer, limit: afterFailure},
	"the primary is frozen":                       {inject: freezeThePrimary, limit: afterFailure},
	"the primary's zone is cut off":               {inject: cutThePrimarysZone, limit: afterFailure},
	"the primary's node stops":                    {inject: func(s scene) { s.stopNodeOf(s.primary) }, limit: afterFailure},
	"a standby's node stops":                      {inject: func(s scene) { s.stopNodeOf(s.standby) }, limit: afterFailure},
	"the primary's node stops, with no operator":  {inject: failWithoutTheOperator, limit: afterFailure},
	"the primary's node stops in a bulk write":    {inject: failDuringABulkWrite, limit: afterFailure},
	"the API server is away":                      {inject: takeTheAPIServerAway, limit: afterFailure},
	"Patroni is frozen, and a standby has no API": {inject: freezePatroni, limit: afterFailure},
	"the operator is killed during a switchover":  {inject: killTheOperatorInASwitchover, limit: afterSwitchover},
	"the primary's pod is deleted, as in a drain": {inject: deleteThePrimarysPod, limit: afterSwitchover},
}

func TestPostgresLosesNoCommitThroughFaults(t *testing.T) {
	s := newPostgresSite(t)
	s.applyDatabase(`version: "16", instances: 3`)
	s.startCommitters()
	s.wantSpread(s.pods(ofDatabase), 1, 1, 1)

	// Each round has every kind once.
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	names := slices.Sorted(maps.Keys(faults))
	stops := map[string][]time.Duration{}
	for i := range *faultCount {
		if i%len(names) == 0 {
			random.Shuffle(len(names), func(a, b int) { names[a], names[b] = names[b], names[a] })
		}
		name, victim := names[i%len(names)], random.IntN(2)
		s.run(fmt.Sprintf("%d %s", i+1, name), func(s *site) {
			primary := s.awaitRunning()
			before := scene{site: s, primary: primary, standby: s.standbysOf(primary)[victim]}
			stops[name] = append(stops[name], s.wantStopWithin(faults[name].limit, func() { faults[name].inject(before) }))
			s.forgetRestarts()
		})
	}
	history := s.wantNoLoss()
	t.Logf("None of %d acknowledged commits is lost. Writes stopped for:", len(history))
	for _, name := range slices.Sorted(maps.Keys(stops)) {
		t.Logf("%-45s %v", name, stops[name])
	}
}

// forgetRestarts replaces each pod that has restarted. A kubelet waits twice as long after each crash within ten minutes, up to
// five, and the faults are meant to be apart.
func (s *site) forgetRestarts() {
	s.t.Helper()
	for _, pod := range s.pods(ofDatabase) {
		if pod.Status.ContainerStatuses[0].RestartCount > 0 {
			s.kubectl("delete", "pod", pod.Name)
			s.awaitReady(ofDatabase, 3)
			s.awaitRunning()
		}
	}
}

func killThePrimary(s scene) {
	s.must(ownLab.SignalContainer(s.ctx, s.primary.Spec.NodeName, s.primary.Status.ContainerStatuses[0].ContainerID, "SIGKILL"))
	s.awaitCommitSince(time.Now())
}

func killTheServer(s scene) {
	s.signal(s.primary, "KILL", serverProcess)
	s.await("the server has been started again, or replaced", func() error {
		started, err := s.sql(s.database().Status.Primary, "SELECT now() - pg_postmaster_start_time() < '30s' OR pg_is_in_recovery()")
		if err == nil && started != "t" && s.database().Status.Primary == s.primary.Name {
			return errors.New("it is the old one")
		}
		return err
	})
}

func freezeThePrimary(s scene) {
	s.signal(s.primary, "STOP", everyProcess)
	s.awaitCommitSince(time.Now())
	s.signal(s.primary, "CONT", everyProcess)
}

func cutThePrimarysZone(s scene) {
	zone := s.zoneOf(s.primary)
	heal := s.cut(zone)
	s.awaitCommitSince(time.Now(), zone)
	heal()
	s.awaitWholeCluster()
}

func (s scene) stopNodeOf(pod *corev1.Pod) {
	s.must(ownLab.StopNode(s.ctx, pod.Spec.NodeName))
	s.restartNodeOf(pod)
}

// restartNodeOf does so once the database has gone on without the pod.
func (s scene) restartNodeOf(pod *corev1.Pod) {
	s.awaitCommitSince(time.Now())
	s.awaitDropped(pod)
	s.must(ownLab.StartNode(s.ctx, pod.Spec.NodeName))
	s.awaitWholeCluster()
}

func failDuringABulkWrite(s scene) {
	release := s.writeAheadOfTheStandbys()
	s.must(ownLab.StopNode(s.ctx, s.primary.Spec.NodeName))
	release()
	s.restartNodeOf(s.primary)
}

func failWithoutTheOperator(s scene) {
	start := s.stopBerth("operator")
	s.stopNodeOf(s.primary)
	start()
	s.awaitWholeCluster()
}

// takeTheAPIServerAway does so for longer than the lock lasts.
func takeTheAPIServerAway(s scene) {
	const away = 35 * time.Second
	heal := s.cutFromAPI("")
	began := time.Now()
	s.awaitCommitSince(began.Add(away))
	heal()
	s.awaitWholeCluster()
}

// freezePatroni leaves the server running, with a standby that never hears of a new primary and so goes on confirming commits.
func freezePatroni(s scene) {
	heal := s.cutFromAPI(s.standby.Status.PodIP)
	s.signal(s.primary, "STOP", patroniProcess)
	s.await("the watchdog has stopped the server", func() error {
		return wantCount("restarts", int(s.pod(s.primary.Name).Status.ContainerStatuses[0].RestartCount), 1)
	})
	s.awaitCommitSince(time.Now())
	heal()
}

func (s *site) cutFromAPI(address string) (heal func()) {
	s.t.Helper()
	heal = func() { s.must(ownLab.HealAPI(context.WithoutCancel(s.ctx))) }
	s.t.Cleanup(heal)
	s.must(ownLab.CutAPI(s.ctx, address))
	return heal
}

func killTheOperatorInASwitchover(s scene) {
	lease, err := s.Client.CoordinationV1().Leases(lab.BerthNamespace).Get(s.ctx, "berth-operator", metav1.GetOptions{})
	s.must(err)
	name, _, _ := strings.Cut(*lease.Spec.HolderIdentity, "_")
	leader, err := s.Client.CoreV1().Pods(lab.BerthNamespace).Get(s.ctx, name, metav1.GetOptions{})
	s.must(err)

	s.kubectl("annotate", "postgrescluster", databaseName, berth.AnnotationSwitchoverTo+"="+s.standby.Name)
	s.kubectl("wait", "postgrescluster", databaseName, "--for=jsonpath={.status.switchover.from}", "--timeout="+patience.String())
	s.must(ownLab.SignalContainer(s.ctx, leader.Spec.NodeName, leader.Status.ContainerStatuses[0].ContainerID, "SIGKILL"))
	s.awaitPrimary(s.standby.Name)
}

func deleteThePrimarysPod(s scene) {
	s.kubectl("delete", "pod", s.primary.Name)
	s.awaitReady(ofDatabase, 3)
}

// This is the control: it shows that the checks above can find a loss.
func TestPostgresLosesCommitsWithoutSynchronousReplication(t *testing.T) {
	s := newPostgresSite(t)
	s.applyDatabase(`version: "15", instances: 3, replication: Asynchronous`)
	s.startCommitters()
	cutThePrimarysZone(scene{site: s, primary: s.awaitRunning()})
	history, lost := s.checkCommits()
	t.Logf("%d of %d acknowledged commits are lost.", len(lost), len(history))
	if len(lost) == 0 {
		t.Error("no loss was found")
	}
}
