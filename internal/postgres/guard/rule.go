// Package guard owns the last word on which standbys a commit waits for.
//
// Patroni chooses them, and knows no zones. As standbys go, it lowers their number, down to one that may be in the primary's own
// zone. With none left it accepts any client of the replication protocol, and after some restarts it waits for nothing. So its
// value of synchronous_standby_names never takes effect itself. The guard copies it to postgresql.auto.conf, which the server
// reads later, and makes it stricter where it must.
//
// The guard never names a standby that Patroni has not named, and never waits for fewer. So whatever Patroni concludes about
// who has every commit still holds.
package guard

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/postgres/instance"
)

// waitForNobody names a standby that does not exist, so no commit is acknowledged.
const waitForNobody = "ANY 1 (berth_no_standby)"

// fewestZones is how many a database must have for each commit to be in two. With only two, the loss of either would stop it.
const fewestZones = 3

var quorumForm = regexp.MustCompile(`^ANY ([1-9][0-9]?) \(([^*]+)\)$`)

// SpansZones reports whether the instances are in enough zones for each commit to be in two.
func SpansZones(zones map[string]string) bool {
	return sets.New(slices.Collect(maps.Values(zones))...).Len() >= fewestZones
}

// Needed returns for how many of some standbys a commit must wait, whichever of them answer. If that is more than there are, no
// commit can be acknowledged. An instance whose zone is unknown is taken to be wherever that is worst.
func Needed(primary string, standbys []string, zones map[string]string) int {
	if !SpansZones(zones) {
		return 1
	}
	const unknown = ""
	inZone := map[string]int{}
	for _, standby := range standbys {
		inZone[zones[standby]]++
	}
	beside := 0
	for zone, count := range inZone {
		mayBePrimarys := zone == zones[primary] || zones[primary] == unknown
		if zone != unknown && mayBePrimarys {
			beside = max(beside, count)
		}
	}
	return beside + inZone[unknown] + 1
}

// Tighten returns the value of synchronous_standby_names that a primary is to have, given Patroni's.
func Tighten(chosen, primary string, settings instance.Settings) string {
	switch {
	case !settings.Strict && strings.Contains(chosen, "*"):
		// This is left from when it was strict, and had no standby. Patroni takes it for none, and so never removes it.
		return ""
	case !settings.Strict:
		return chosen
	}
	match := quorumForm.FindStringSubmatch(chosen)
	if match == nil {
		return waitForNobody
	}
	count, _ := strconv.Atoi(match[1]) // The form has only digits there.
	standbys := strings.Split(strings.ReplaceAll(match[2], `"`, ""), ",")
	return fmt.Sprintf("ANY %d (%s)", max(count, Needed(primary, standbys, settings.Zones)), match[2])
}
