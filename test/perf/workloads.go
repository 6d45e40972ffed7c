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
)

// workload is one row of the cost table. Unless it says otherwise, it places a backlog of three-member groups.
type workload struct {
	name string
	// class is that of each member's one claim. Without it, members have none.
	class string
	// everySize workloads run at each size of the cluster, and the others at the largest.
	everySize bool
	berthOnly bool
	// peerGroups, if set, limits the groups that the stock scheduler gets, so that it finishes in seconds.
	peerGroups func(nodes int) int
	// live groups are created while the scheduler is placing them.
	live bool
	// large replaces the groups with one large ordered group, whose first pod is the only one.
	large bool
	// prepare, if set, runs before the first scheduler starts. It returns how many objects of note it left waiting or
	// running in the background namespace.
	prepare func(*bench, context.Context) (int, error)
	// keepsClaims leaves the claims that prepare made from one scheduler to the next.
	keepsClaims bool
	// keepsBackground leaves what prepare made to the next workload.
	keepsBackground bool
}

// workloads are in the order in which they run.
var workloads = []workload{
	{name: report.NoVolumes, everySize: true},
	{name: report.Local, class: localClass, everySize: true, peerGroups: func(n int) int { return 2_500_000 / (n * n) }},
	{name: report.Zonal, class: zonalClass, everySize: true, peerGroups: func(n int) int { return min(30, 75_000/n) }},
	{
		name: report.Returning, class: localClass, everySize: true, peerGroups: func(n int) int { return 100_000 / n },
		prepare: (*bench).seedVolumes, keepsClaims: true,
	},
	{name: report.NearlyFull, peerGroups: func(n int) int { return 300_000 / n }, prepare: (*bench).fillNodes},
	{name: report.Plan, class: localClass, berthOnly: true, large: true},
	{name: report.Live, class: localClass, berthOnly: true, live: true},
	{name: report.Blocked, class: localClass, berthOnly: true, live: true, prepare: (*bench).addBlocked},
	{
		name: report.ResidentFew, berthOnly: true, keepsBackground: true,
		prepare: func(b *bench, ctx context.Context) (int, error) { return b.addResidents(ctx, b.options.residents/10) },
	},
	{
		name: report.ResidentMany, peerGroups: func(n int) int { return 300_000 / n }, keepsBackground: true,
		prepare: func(b *bench, ctx context.Context) (int, error) { return b.addResidents(ctx, b.options.residents) },
	},
}

// groups returns what a scheduler is to place, and how many pods that makes.
func (w *workload) groups(scheduler string, nodes, wanted int) (groups []group, pods int) {
	if w.large {
		g := smallGroup(0, w.class)
		g.members = plannedMembers
		g.ordered = true
		g.unready = true
		return []group{g}, 1
	}
	if w.class != "" {
		wanted = groupsWithVolumes(wanted)
	}
	if scheduler != report.Berth && w.peerGroups != nil {
		wanted = min(wanted, max(1, w.peerGroups(nodes)))
	}
	for i := range wanted {
		groups = append(groups, smallGroup(i, w.class))
	}
	return groups, wanted * groupSize
}

// groupsWithVolumes halves the groups, since volumes take the control plane long to make and to delete.
func groupsWithVolumes(groups int) int { return (groups + 1) / 2 }

func smallGroup(index int, class string) group {
	g := group{name: fmt.Sprintf("db%d", index), members: groupSize, milliCPU: memberMilliCPU, class: class}
	if class != "" {
		g.claims = []int64{memberDiskGiB}
	}
	return g
}
