package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestPostgresHasEveryCommitInTwoZonesAtFourAndFiveInstances(t *testing.T) {
	s := newPostgresSite(t)
	s.applyDatabase(`version: "18", instances: 1`)
	s.startCommitters()
	for _, layout := range [][]int{{2, 1, 1}, {2, 2, 1}} {
		instances := layout[0] + layout[1] + layout[2]
		s.run(fmt.Sprint("it grows to ", instances), func(s *site) {
			s.wantStopWithin(afterSwitchover, func() { s.applyDatabase(fmt.Sprint(`version: "18", instances: `, instances)) })
			s.wantSpread(s.pods(ofDatabase), layout...)
		})
		s.run("a primary with only its own zone acknowledges nothing", leaveOnlyThePrimarysZone)
		s.run("the primary's zone is lost with two instances", func(s *site) {
			primary := s.putPrimaryInAFullZone()
			s.wantStopWithin(afterFailure, func() { cutThePrimarysZone(scene{site: s, primary: primary}) })
		})
	}
	s.run("it shrinks to one, from under its primary", func(s *site) {
		if s.awaitRunning().Name != databaseName+"-4" {
			s.switchOver(databaseName + "-4")
		}
		s.wantStopWithin(afterFailure, func() { s.applyDatabase(`version: "18", instances: 1`) })
		s.must(wantCount("pods", len(s.pods(ofDatabase)), 1))
		s.must(wantCount("volumes", len(s.volumesOf(ofDatabase)), 5))
	})
}

// putPrimaryInAFullZone returns the primary, once it shares its zone with a standby.
func (s *site) putPrimaryInAFullZone() *corev1.Pod {
	s.t.Helper()
	primary := s.awaitRunning()
	for _, pod := range append([]*corev1.Pod{primary}, s.standbysOf(primary)...) {
		if !slices.ContainsFunc(s.standbysOf(pod), func(other *corev1.Pod) bool { return s.zoneOf(other) == s.zoneOf(pod) }) {
			continue
		}
		if pod.Name != primary.Name {
			s.wantStopWithin(afterSwitchover, func() { s.switchOver(pod.Name) })
		}
		return pod
	}
	s.t.Fatal("no zone has two instances")
	return nil
}

// leaveOnlyThePrimarysZone has Patroni fall back on the standby beside the primary.
func leaveOnlyThePrimarysZone(s *site) {
	primary := s.putPrimaryInAFullZone()
	var others []string
	var heals []func()
	for zone := range s.zones {
		if zone != s.zoneOf(primary) {
			others = append(others, zone)
			heals = append(heals, s.cut(zone))
		}
	}
	cutAt := time.Now()
	s.await("Patroni has chosen that standby alone", func() error {
		const chosen = "SELECT setting FROM pg_file_settings WHERE name = 'synchronous_standby_names' AND sourcefile LIKE '%/postgresql.conf'"
		setting, err := s.sql(primary.Name, chosen)
		if err == nil && (!strings.HasPrefix(setting, "ANY 1 (") || strings.ContainsAny(setting, ",*")) {
			return fmt.Errorf("it has chosen %s", setting)
		}
		return err
	})
	chosenAt := time.Now()
	s.await("a commit that was sent since then has waited for seconds", func() error {
		const waiting = "SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'SyncRep' " +
			"AND query_start BETWEEN '%s' AND now() - '3s'::interval"
		hasWaited, err := s.sql(primary.Name, fmt.Sprintf(waiting, chosenAt.Format(time.RFC3339Nano)))
		if err == nil && hasWaited != "t" {
			return fmt.Errorf("none has: %s", hasWaited)
		}
		return err
	})
	history, err := s.history(-1, others...)
	s.must(err)
	if inOneZone := history.SentSince(cutAt); len(inOneZone) > 0 {
		s.t.Errorf("%d commits were acknowledged in one zone", len(inOneZone))
	}

	for _, heal := range heals {
		heal()
	}
	s.awaitWholeCluster()
	s.awaitCommitSince(time.Now())
	s.wantNoLoss()
	s.kubectl("wait", "postgrescluster", databaseName, "--for=condition="+berth.ConditionZoneRedundant)
}
