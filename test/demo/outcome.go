package main

import "slices"

// result is a scene with its outcome under each scheduler.
type result struct {
	scene    *scene
	outcomes []outcome
}

// outcome is what became of a trial's databases.
type outcome struct {
	scheduler string
	// places are the trial's nodes, with those of a zone next to each other.
	places    []place
	databases []database
	// failedVolumes counts the times that the driver refused to make a volume.
	failedVolumes int
}

type place struct{ zone, node string }

// database serves while a majority of its members run.
type database struct {
	name string
	// members holds every declared member, by ordinal.
	members []member
}

type member struct {
	name  string
	state state
	// place is where its pod runs or its volumes are. It is zero for a member with neither.
	place place
	// volumes is how many of its claims are bound.
	volumes, claims int
	// reason is the scheduler's, for a member that is refused.
	reason string
}

type state int

const (
	absent   state = iota // Its pod is about to be created.
	starting              // Its pod is neither running nor refused.
	running
	refused
	queued // It gets no pod until an earlier member, which is refused, runs.
)

func (d database) quorum() int { return len(d.members)/2 + 1 }

func (d database) running() int {
	n := 0
	for _, m := range d.members {
		if m.state == running {
			n++
		}
	}
	return n
}

// survives reports whether a quorum runs outside a zone.
func (d database) survives(zone string) bool {
	left := 0
	for _, m := range d.members {
		if m.state == running && m.place.zone != zone {
			left++
		}
	}
	return left >= d.quorum()
}

func (o outcome) zones() []string {
	var zones []string
	for _, p := range o.places {
		zones = append(zones, p.zone)
	}
	return slices.Compact(zones)
}

// decided reports whether the scheduler has answered for every member that can have a pod.
func (o outcome) decided() bool {
	for _, d := range o.databases {
		if slices.ContainsFunc(d.members, func(m member) bool { return m.state == absent || m.state == starting }) {
			return false
		}
	}
	return true
}

// withoutReasons returns the members less the scheduler's words, which change when other trials add nodes.
func (o outcome) withoutReasons() []member {
	var members []member
	for _, d := range o.databases {
		for _, m := range d.members {
			m.reason = ""
			members = append(members, m)
		}
	}
	return members
}

// totals is an outcome in numbers.
type totals struct {
	running, members int
	// safe counts the databases that would survive the loss of any one zone.
	safe, databases int
	// stranded counts the volumes of members that do not run, or whose database has no quorum.
	stranded int
	failed   int
}

func (o outcome) totals() totals {
	t := totals{databases: len(o.databases), failed: o.failedVolumes}
	for _, d := range o.databases {
		t.members += len(d.members)
		t.running += d.running()
		hasFatalZone := slices.ContainsFunc(o.zones(), func(zone string) bool { return !d.survives(zone) })
		if !hasFatalZone {
			t.safe++
		}
		for _, m := range d.members {
			if m.state != running || d.running() < d.quorum() {
				t.stranded += m.volumes
			}
		}
	}
	return t
}
