package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

var (
	fleetMachines  = []machine{{cpus: 12, diskGiB: 600}, {cpus: 16, diskGiB: 1000}, {cpus: 24, diskGiB: 1400}}
	fleetMembers   = []int{3, 3, 5}
	fleetMilliCPUs = []int64{1000, 2000, 4000}
	fleetDataGiB   = []int64{50, 100, 200, 300}
)

// fleet is a set of nodes and the groups that are to run on them. Node i is in zone i modulo 3.
type fleet struct {
	machines []machine
	groups   []group
	// witness gives the nodes of each group's members in one layout that holds them all. No scheduler sees it.
	witness map[string][]int
}

// newFleet draws groups until they fill the disks to within a point of a percentage. It keeps only those that it can
// place itself, on distinct nodes and evenly over the zones, so the fleet is satisfiable.
func newFleet(seed uint64, nodes, percent int) (*fleet, error) {
	random := rand.New(rand.NewPCG(seed, uint64(percent)))
	var machines []machine
	var total int64
	for range nodes / len(zones) {
		m := pick(random, fleetMachines)
		machines = append(machines, slices.Repeat([]machine{m}, len(zones))...)
		total += m.diskGiB * int64(len(zones))
	}
	least := total * int64(percent-1) / 100
	most := total * int64(percent+1) / 100
	// A layout can paint itself into a corner, and then starts again.
	for range 100 {
		f := &fleet{machines: machines, witness: map[string][]int{}}
		filled := f.fill(random, least, most)
		if filled {
			random.Shuffle(len(f.groups), func(i, j int) { f.groups[i], f.groups[j] = f.groups[j], f.groups[i] })
			return f, nil
		}
	}
	return nil, fmt.Errorf("seed %d gives no fleet of %d nodes that is %d%% full", seed, nodes, percent)
}

// fill adds groups until they take between least and most GiB, and reports whether they do.
func (f *fleet) fill(random *rand.Rand, least, most int64) bool {
	free := slices.Clone(f.machines)
	var used int64
	for draws := 0; used < least && draws < 1000; draws++ {
		data := pick(random, fleetDataGiB)
		g := group{
			name:     fmt.Sprintf("db%d", len(f.groups)),
			members:  pick(random, fleetMembers),
			milliCPU: pick(random, fleetMilliCPUs),
			claims:   []int64{data, data / 5},
			ordered:  random.IntN(2) == 0,
		}
		need := g.need()
		hosts := findHosts(random, free, need, g.members)
		if hosts == nil || used+need.diskGiB*int64(g.members) > most {
			continue
		}
		for _, host := range hosts {
			free[host].cpus -= need.cpus
			free[host].diskGiB -= need.diskGiB
			used += need.diskGiB
		}
		f.groups = append(f.groups, g)
		f.witness[g.name] = hosts
	}
	return used >= least
}

// need returns what one member of a fleet's group takes.
func (g *group) need() machine {
	need := machine{cpus: g.milliCPU / 1000}
	for _, size := range g.claims {
		need.diskGiB += size
	}
	return need
}

// findHosts takes the zones in turn, and in each a random node with room. It returns nil if one has none.
func findHosts(random *rand.Rand, free []machine, need machine, members int) []int {
	var hosts []int
	firstZone := random.IntN(len(zones))
	for member := range members {
		var roomy []int
		for i := (firstZone + member) % len(zones); i < len(free); i += len(zones) {
			fits := free[i].cpus >= need.cpus && free[i].diskGiB >= need.diskGiB
			if fits && !slices.Contains(hosts, i) {
				roomy = append(roomy, i)
			}
		}
		if len(roomy) == 0 {
			return nil
		}
		hosts = append(hosts, pick(random, roomy))
	}
	return hosts
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
