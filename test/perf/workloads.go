package main

import (
	"context"
	"fmt"

	"berth.dev/berth/test/perf/report"
)

const (
	memberMilliCPU = 500
	memberDiskGiB  = 10
	plannedMembers = 300
	// In a nearly full cluster, one node in this many has room.
	roomEvery = 20
	// membersPerNode leaves a little of a node's CPU unused.
	membersPerNode = 60
	// fewestNodesWithVolumes is the size from which the workloads with volumes run.
	fewestNodesWithVolumes = 100
)

// arrival is how a workload's pods come to the scheduler.
type arrival int

const (
	// asBacklog has them all exist before the scheduler gets its lease.
	asBacklog arrival = iota
	// atOnce creates the groups while the scheduler is placing them, and oneByOne each when the last is bound.
	atOnce
	oneByOne
)

// workload is one row of the cost table. Unless it says otherwise, it places a backlog of three-member groups.
type workload struct {
	name string
	// schedulers run it.
	schedulers []string
	// class is that of each member's one claim. Without it, members have none.
	class string
	// fromNodes is the smallest cluster on which it runs. Without it, it runs only on the largest.
	fromNodes int
	// peerGroups, if set, limits the groups that the stock scheduler gets, so that it finishes in seconds.
	peerGroups func(nodes int) int
	arrival    arrival
	// prefers gives the members a preferred anti-affinity to their siblings.
	prefers bool
	// large replaces the groups with one large ordered group, whose first pod is the only one.
	large bool
	// zoneReturns replaces the groups with the pods of one zone's members, whose siblings run.
	zoneReturns bool
	// churns has other pods start and end all the time.
	churns bool
	// prepare, if set, runs before the first scheduler starts. It returns how many objects of note it left waiting or
	// running in the background.
	prepare func(*bench, context.Context) (int, error)
	// keepsClaims leaves the claims that prepare made from one measurement to the next.
	keepsClaims bool
	// keepsBackground leaves what prepare made to the next workload.
	keepsBackground bool
}

var (
	onlyBerth = []string{report.Berth}
	withFloor = []string{report.Berth, report.Floor}
	withStock = []string{report.Berth, report.Stock}
	withBoth  = []string{report.Berth, report.Floor, report.Stock}
	withAll   = []string{report.Berth, report.Floor, report.Stock, report.Gangs}
)

// workloads are in the order in which they run.
var workloads = []workload{
	{name: report.NoVolumes, schedulers: withAll, fromNodes: 1, peerGroups: func(n int) int { return 1_000_000 / n }},
	{name: report.Preferred, schedulers: onlyBerth, fromNodes: 1, prefers: true},
	{
		name: report.Local, schedulers: withBoth, class: localClass, fromNodes: fewestNodesWithVolumes,
		peerGroups: func(n int) int { return max(2, 2_500_000/(n*n)) },
	},
	{
		name: report.Returning, schedulers: withBoth, class: localClass, fromNodes: fewestNodesWithVolumes,
		peerGroups: func(n int) int { return 200_000 / n }, prepare: (*bench).seedVolumes, keepsClaims: true,
	},
	{name: report.ZoneReturns, schedulers: withFloor, class: localClass, zoneReturns: true, prepare: (*bench).seedZones, keepsClaims: true},
	{name: report.NearlyFull, schedulers: withStock, peerGroups: func(n int) int { return 300_000 / n }, prepare: (*bench).fillNodes},
	{name: report.Plan, schedulers: onlyBerth, class: localClass, large: true},
	{name: report.OneByOne, schedulers: onlyBerth, class: localClass, arrival: oneByOne},
	{name: report.Churn, schedulers: onlyBerth, class: localClass, arrival: atOnce, churns: true},
	{name: report.Blocked, schedulers: onlyBerth, class: localClass, arrival: atOnce, churns: true, prepare: (*bench).addBlocked},
	{
		name: report.ResidentFew, schedulers: onlyBerth, keepsBackground: true,
		prepare: func(b *bench, ctx context.Context) (int, error) { return b.addResidents(ctx, b.options.residents/10) },
	},
	{
		name: report.ResidentMany, schedulers: withStock, peerGroups: func(n int) int { return 500_000 / n }, keepsBackground: true,
		prepare: func(b *bench, ctx context.Context) (int, error) { return b.addResidents(ctx, b.options.residents) },
	},
	{
		name: report.Zonal, schedulers: withBoth, class: zonalClass, fromNodes: fewestNodesWithVolumes,
		peerGroups: func(n int) int { return 250_000 / n },
	},
}

// groups returns what a scheduler is to place, and how many pods that makes.
func (w *workload) groups(scheduler string, nodes int, s *scale) (groups []group, pods int) {
	if w.large {
		g := smallGroup(0, w.class)
		g.members = plannedMembers
		g.ordered = true
		g.unready = true
		return []group{g}, 1
	}
	wanted := min(s.groups, nodes/len(zones)*membersPerNode)
	switch {
	case w.zoneReturns:
		wanted = s.returning
	case w.class != "":
		wanted = groupsWithVolumes(wanted)
	}
	isPeer := scheduler == report.Stock || scheduler == report.Gangs
	if isPeer && w.peerGroups != nil {
		wanted = min(wanted, max(1, w.peerGroups(nodes)))
	}
	for i := range wanted {
		g := smallGroup(i, w.class)
		g.prefers = w.prefers
		groups = append(groups, g)
	}
	if w.zoneReturns {
		return groups, wanted
	}
	return groups, wanted * groupSize
}

// groupsWithVolumes takes a third of the groups, since volumes take the control plane long to make and to delete.
func groupsWithVolumes(groups int) int { return (groups + 2) / 3 }

func smallGroup(index int, class string) group {
	g := group{name: fmt.Sprintf("db%d", index), members: groupSize, milliCPU: memberMilliCPU, class: class}
	if class != "" {
		g.claims = []int64{memberDiskGiB}
	}
	return g
}
