package consolidation_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/fixture/world"
	"berth.dev/berth/internal/model/consolidation"
	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// volumes changes where the volumes of a world are, which begin as local ones.
type volumes func(pv *v1.PersistentVolume, zone string)

func local(*v1.PersistentVolume, string) {}

func zonal(pv *v1.PersistentVolume, zone string) {
	network(pv, zone)
	pv.Spec.NodeAffinity = &v1.VolumeNodeAffinity{Required: demand.Selector{{demand.In(v1.LabelTopologyZone, zone)}}.Affinity()}
}

func network(pv *v1.PersistentVolume, _ string) {
	pv.Spec.PersistentVolumeSource = v1.PersistentVolumeSource{CSI: &v1.CSIPersistentVolumeSource{Driver: "example.com"}}
	pv.Spec.NodeAffinity = nil
}

type cluster struct {
	zones   []string
	members []int
	volumes volumes
	// full are the nodes without room.
	full   []int
	policy berth.Placement
	edit   func(*v1.Pod)
}

// staying returns the reason of each member, in order.
func (c cluster) staying(tb testing.TB) []consolidation.Reason {
	tb.Helper()
	w := world.New(c.zones...)
	for i, pod := range w.Set("db", c.members...) {
		c.volumes(w.Volumes[i], c.zones[c.members[i]])
		if c.edit != nil {
			c.edit(pod)
		}
	}
	index, err := w.Index(world.Recognisers(tb))
	if err != nil {
		tb.Fatal(err)
	}
	fleet := topology.NewFleet(w.Nodes)
	judge := &consolidation.Judge{
		Fleet:   fleet,
		Classes: w.Snapshot,
		Volume:  index.Volume,
		Policy: func(db *group.Database, _ *v1.Pod) policy.Effective {
			return policy.Resolve(nil, c.policy, db.Operator(), nil)
		},
		HasRoom: func(_ *v1.Pod, name string) bool {
			node, _ := fleet.Index(name)
			return !slices.Contains(c.full, node)
		},
	}
	db := index.Resolve(index.Keys()[0], nil, fleet)
	staying := judge.Staying(db)
	var reasons []consolidation.Reason
	for _, member := range db.Members {
		reasons = append(reasons, staying[member])
	}
	return reasons
}

func TestWhichMembersMustStay(t *testing.T) {
	type reasons = []consolidation.Reason
	const data, stuck, waited = consolidation.LocalData, consolidation.NoWayBack, consolidation.HasWaited
	three := []int{0, 1, 2}
	abc := []string{"a", "b", "c"}
	oneZone := []string{"a", "a", "a"}
	withSpare := []string{"a", "a", "a", "a"}
	apart := func(pod *v1.Pod) {
		pod.Spec.Affinity = &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{
				{TopologyKey: v1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels}},
			},
		}}
	}
	apartFromItself := func(pod *v1.Pod) {
		pod.Labels = map[string]string{"component": pod.Name}
		apart(pod)
	}
	returned := func(pod *v1.Pod) {
		pod.Status.Conditions = append(pod.Status.Conditions, demand.Answer{State: demand.Returned}.Condition())
	}
	byZone := berth.Placement{Levels: []berth.LabelKey{v1.LabelTopologyZone}}
	preferred := berth.Placement{Enforcement: berth.EnforcementPreferred}
	for name, c := range map[string]struct {
		cluster
		want reasons
	}{
		"local volumes":               {cluster{zones: withSpare, members: three, volumes: local}, reasons{data, data, data}},
		"local, whatever the policy":  {cluster{zones: abc, members: three, volumes: local, policy: preferred}, reasons{data, data, data}},
		"alone in a volume's zone":    {cluster{zones: abc, members: three, volumes: zonal}, reasons{"", "", ""}},
		"the same after a wait":       {cluster{zones: abc, members: three, volumes: zonal, edit: returned}, reasons{"", "", ""}},
		"in one zone":                 {cluster{zones: oneZone, members: three, volumes: zonal}, reasons{stuck, stuck, stuck}},
		"two in one zone":             {cluster{zones: []string{"a", "a", "b"}, members: three, volumes: zonal}, reasons{stuck, stuck, ""}},
		"one spare node is one's way": {cluster{zones: withSpare, members: three, volumes: zonal}, reasons{"", stuck, stuck}},
		"a full one is nobody's":      {cluster{zones: withSpare, members: three, volumes: zonal, full: []int{3}}, reasons{stuck, stuck, stuck}},
		"nor after a wait": {
			cluster{zones: withSpare, members: three, volumes: zonal, edit: returned}, reasons{waited, waited, waited},
		},
		"a spare zone is one's way, whatever the levels": {
			cluster{zones: []string{"a", "b", "c", "d", "d"}, members: three, volumes: network, policy: byZone}, reasons{"", stuck, stuck},
		},
		"kept apart by their own": {cluster{zones: oneZone, members: three, volumes: zonal, edit: apart}, reasons{"", "", ""}},
		"by a rule that misses its siblings": {
			cluster{zones: oneZone, members: three, volumes: zonal, edit: apartFromItself}, reasons{stuck, stuck, stuck},
		},
		"no caps":                   {cluster{zones: oneZone, members: three, volumes: zonal, policy: preferred}, reasons{"", "", ""}},
		"volumes that any zone has": {cluster{zones: abc, members: three, volumes: network}, reasons{stuck, stuck, stuck}},
		"with a spare in one's zone": {
			cluster{zones: []string{"a", "b", "c", "b"}, members: three, volumes: network}, reasons{stuck, "", stuck},
		},
	} {
		if got := c.staying(t); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// fullest returns the most members in one zone, and on one node.
func fullest(zones []string, nodes []int) (inZone, onNode int) {
	byZone, byNode := map[string]int{}, map[int]int{}
	for _, node := range nodes {
		byZone[zones[node]]++
		byNode[node]++
	}
	return slices.Max(slices.Collect(maps.Values(byZone))), slices.Max(slices.Collect(maps.Values(byNode)))
}

// An autoscaler removes any nodes whose members may go and fit elsewhere. The oracle tries every place for those members.
func TestMembersThatMayBeEvictedTogetherCanAllComeBackWithinTheCaps(t *testing.T) {
	evictions := 0
	for seed := range uint64(1500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		c := cluster{volumes: network, members: make([]int, 3+2*rng.IntN(2))}
		isZonal := rng.IntN(2) == 0
		if isZonal {
			c.volumes = zonal
		}
		zoneCount := 1 + rng.IntN(3)
		for node := range len(c.members) + rng.IntN(3) {
			c.zones = append(c.zones, string(rune('a'+node%zoneCount)))
			if rng.IntN(4) == 0 {
				c.full = append(c.full, node)
			}
		}
		for i := range c.members {
			c.members[i] = i
		}
		reasons := c.staying(t)
		var evicted []int
		for i, reason := range reasons {
			if reason == "" && rng.IntN(3) > 0 {
				evicted = append(evicted, i)
			}
		}

		zoneCap, nodeCap := fullest(c.zones, c.members)
		target := (len(c.members) - 1) / 2
		var fitsByStock, fitsByCaps bool
		layout := slices.Clone(c.members)
		var try func(rest []int)
		try = func(rest []int) {
			if len(rest) == 0 {
				inZone, onNode := fullest(c.zones, layout)
				fitsByStock = true
				fitsByCaps = fitsByCaps || (inZone <= max(zoneCap, target) && onNode <= max(nodeCap, target))
				return
			}
			for node, zone := range c.zones {
				isReached := !isZonal || zone == c.zones[c.members[rest[0]]]
				if isReached && !slices.Contains(evicted, node) && !slices.Contains(c.full, node) {
					layout[rest[0]] = node
					try(rest[1:])
				}
			}
		}
		try(evicted)
		if fitsByStock && !fitsByCaps {
			t.Fatalf("seed %d: members %v may be evicted from %+v, and could not come back", seed, evicted, c)
		}
		if fitsByStock && len(evicted) > 0 {
			evictions++
		}
	}
	if evictions < 100 {
		t.Errorf("only %d cases had an eviction", evictions)
	}
}

func BenchmarkALargeDatabase(b *testing.B) {
	c := cluster{volumes: zonal, members: make([]int, 1000)}
	for node := range 5000 {
		c.zones = append(c.zones, string(rune('a'+node%3)))
	}
	for i := range c.members {
		c.members[i] = i
	}
	for b.Loop() {
		c.staying(b)
	}
}
