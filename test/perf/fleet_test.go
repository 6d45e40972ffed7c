package main

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestFleetsAreSatisfiableAndAsFullAsAsked(t *testing.T) {
	for seed := range uint64(60) {
		nodes, percent := 12+6*int(seed%2), []int{40, 70, 95}[seed%3]
		f, err := newFleet(seed, nodes, percent)
		if err != nil {
			t.Fatal(err)
		}
		if again, _ := newFleet(seed, nodes, percent); !reflect.DeepEqual(f, again) {
			t.Errorf("seed %d gave two fleets", seed)
		}
		milliCPU, disk := make([]int64, nodes), make([]int64, nodes)
		for _, g := range f.groups {
			hosts, inZone := f.witness[g.name], make([]int, len(zones))
			for _, host := range hosts {
				milliCPU[host] += g.milliCPU
				disk[host] += g.claims[0] + g.claims[1]
				inZone[host%len(zones)]++
			}
			if len(slices.Compact(slices.Sorted(slices.Values(hosts)))) != g.members || slices.Max(inZone)-slices.Min(inZone) > 1 {
				t.Errorf("seed %d: the %d members of %s are on %v", seed, g.members, g.name, hosts)
			}
		}
		var used, total float64
		for i, m := range f.machines {
			used, total = used+float64(disk[i]), total+float64(m.diskGiB)
			if milliCPU[i] > 1000*m.cpus || disk[i] > m.diskGiB {
				t.Errorf("seed %d: node %d of size %v holds %dm and %d GiB", seed, i, m, milliCPU[i], disk[i])
			}
		}
		if got := 100 * used / total; math.Abs(got-float64(percent)) > 1.001 {
			t.Errorf("seed %d: the fleet is %.1f%% full, want %d%%", seed, got, percent)
		}
	}
}

func TestZoneSafe(t *testing.T) {
	for layout, want := range map[string]bool{"abc": true, "aab": false, "aabbc": true, "aaabc": false, "aabc": false, "a": false, "": false} {
		if got := zoneSafe(strings.Split(layout, "")); got != want {
			t.Errorf("%q: got %v, want %v", layout, got, want)
		}
	}
}

func TestJudge(t *testing.T) {
	e := entry{name: "f", fleet: &fleet{machines: slices.Repeat([]machine{{cpus: 4, diskGiB: 100}}, 4)}}
	placed := placement{
		hosts:     map[string][]string{},
		milliCPU:  map[string]int64{e.nodeName(0): 4000, e.nodeName(1): 4000},
		diskBytes: map[string]int64{e.nodeName(0): 20 << 30, e.nodeName(1): 20 << 30},
	}
	for i, hosts := range [][]int{{0, 1, 2}, {0, 1, 3}, {0, 1}, {}} {
		g := group{name: fmt.Sprint(i), members: 3}
		e.groups = append(e.groups, g)
		for _, host := range hosts {
			placed.hosts[g.name] = append(placed.hosts[g.name], e.nodeName(host))
		}
	}
	got := e.judge(&placed)
	if got.Groups != 4 || got.Whole != 2 || got.ZoneSafe != 1 || !near(got.Evenness.CPU, 0.5) || !near(got.Evenness.Disk, 0.1) {
		t.Errorf("got %+v, want 2 of 4 whole, 1 safe, and deviations of 0.5 and 0.1", got)
	}
}
