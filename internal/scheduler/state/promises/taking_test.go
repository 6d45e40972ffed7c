package promises

import (
	"fmt"
	"math/rand/v2"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/scheduler/state/filters"
)

const gpu = "example.com/gpu"

func withOneGPU(node *v1.Node) { node.Status.Allocatable[gpu] = resource.MustParse("1") }

func TestWhatAStrangerWouldTakeFromASeat(t *testing.T) {
	t.Parallel()
	const host = v1.LabelHostname
	for situation, c := range map[string]struct {
		member, stranger []edit
		args             config.NodeResourcesFitArgs
		want             v1.ResourceName
	}{
		"what is left":                 {stranger: []edit{cpu("3")}},
		"one thousandth of a CPU more": {stranger: []edit{cpu("3001m")}, want: v1.ResourceCPU},
		"the device":                   {member: []edit{asking(gpu, "1")}, stranger: []edit{asking(gpu, "1")}, want: gpu},
		"a device that is ignored": {
			member: []edit{asking(gpu, "1")}, stranger: []edit{asking(gpu, "1")},
			args: config.NodeResourcesFitArgs{IgnoredResources: []string{gpu}},
		},
		"a device whose group is ignored": {
			member: []edit{asking(gpu, "1")}, stranger: []edit{asking(gpu, "1")},
			args: config.NodeResourcesFitArgs{IgnoredResourceGroups: []string{"example.com"}},
		},
		"the host port":       {member: []edit{onHostPort}, stranger: []edit{onHostPort}, want: filters.HostPort},
		"a free host port":    {stranger: []edit{onHostPort}},
		"it avoids the seat":  {stranger: []edit{avoiding("a", host)}, want: filters.Distance},
		"the seat avoids it":  {member: []edit{avoiding("b", host)}, stranger: []edit{labelled("b")}, want: filters.Distance},
		"each avoids a third": {member: []edit{avoiding("c", host)}, stranger: []edit{labelled("b"), avoiding("c", host)}},
		"the seat avoids its like in its own namespace": {
			member: []edit{avoiding("b", host)}, stranger: []edit{labelled("b"), inNamespace("other")},
		},
		"the seat avoids its like in that namespace": {
			member: []edit{avoiding("b", host, "other")}, stranger: []edit{labelled("b"), inNamespace("other")}, want: filters.Distance,
		},
	} {
		t.Run(situation, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.useFilters(&c.args)
			r.editNode0(withOneGPU)
			r.settle("a", c.member...).leave()
			if got := r.takes(stranger(c.stranger...)); got != c.want {
				t.Errorf("it would take %q, want %q", got, c.want)
			}
		})
	}
}

func TestASeatKeepsNothingThatTheProfileDoesNotCheck(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.filters["berth"] = func() *filters.Set { return &filters.Set{} }
	r.settle("a", cpu("4"), onHostPort).leave()
	if got := r.takes(stranger(cpu("4"), onHostPort, avoiding("a", v1.LabelHostname))); got != "" {
		t.Errorf("it would take %q", got)
	}
}

// The node has 4 CPUs.
func TestGrowthTakesNobodysSeat(t *testing.T) {
	t.Parallel()
	for situation, c := range map[string]struct {
		// had is what both had. A neighbour without a pod is absent.
		had             string
		self, neighbour []edit
		filled          bool
		want            v1.ResourceName
	}{
		"into free room":                   {had: "1", self: []edit{cpu("3")}},
		"into an absent neighbour's seat":  {had: "2", self: []edit{cpu("3")}, want: v1.ResourceCPU},
		"into a pending neighbour's seat":  {had: "2", self: []edit{cpu("3")}, neighbour: []edit{cpu("2")}, want: v1.ResourceCPU},
		"none, on a node that has filled":  {had: "2", self: []edit{cpu("2")}, neighbour: []edit{cpu("2")}, filled: true},
		"in what the seat does not lack":   {had: "2", self: []edit{cpu("2"), asking(v1.ResourceMemory, "1Gi")}, filled: true},
		"of both, with room for one":       {had: "1500m", self: []edit{cpu("2500m")}, neighbour: []edit{cpu("2500m")}},
		"of both, with room for the other": {had: "1500m", self: []edit{cpu("3")}, neighbour: []edit{cpu("2")}, want: v1.ResourceCPU},
		"of both, with room for one alone": {had: "2", self: []edit{cpu("3")}, neighbour: []edit{cpu("3")}},
		"beside one that can never run":    {had: "2", self: []edit{cpu("3")}, neighbour: []edit{cpu("500")}},
		"by a port that both add":          {had: "1", self: []edit{onHostPort}, neighbour: []edit{onHostPort}},
		"by avoiding the neighbour": {
			had: "1", self: []edit{avoiding("b", v1.LabelHostname)}, neighbour: []edit{cpu("1")}, want: filters.Distance,
		},
	} {
		t.Run(situation, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			self := r.settle("a", cpu(c.had)).leave().comeBack(c.self...)
			neighbour := r.settle("b", cpu(c.had)).leave()
			if c.filled {
				r.fill(0)
			}
			if c.neighbour != nil {
				neighbour.comeBack(c.neighbour...)
				if got := r.takes(neighbour.newcomer()); got != "" {
					t.Errorf("the neighbour is refused for %q", got)
				}
			}
			if got := r.takes(self.newcomer()); got != c.want {
				t.Errorf("it would take %q, want %q", got, c.want)
			}
		})
	}
}

// Members that filled a node restart with any sizes, and are tried in any order.
func TestMembersThatDidNotGrowAllReturnAndNobodyWaitsForNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t)
		var waiting []*resident
		hasGrown := map[*resident]bool{}
		for i := range 4 {
			had, asks := 500+random.IntN(501), 500+random.IntN(1500)
			m := r.settle(fmt.Sprint("m", i), cpu(fmt.Sprint(had, "m"))).leave().comeBack(cpu(fmt.Sprint(asks, "m")))
			hasGrown[m] = asks > had
			waiting = append(waiting, m)
		}
		fits := func(m *resident) bool { return len(r.FiltersOf(m.pod()).Lacking(m.pod(), r.info(0))) == 0 }

		for range 4 {
			for _, i := range random.Perm(4) {
				if m := waiting[i]; m.pod().Spec.NodeName == "" && fits(m) && r.takes(m.newcomer()) == "" {
					bound := m.pod().DeepCopy()
					bound.Spec.NodeName = fixture.NodeName(0)
					m.store(bound, nil)
				}
			}
		}
		for _, m := range waiting {
			if m.pod().Spec.NodeName == "" && (!hasGrown[m] || fits(m)) {
				t.Errorf("seed %d: %s waits (grown: %t, fits: %t)", seed, m.set.Name, hasGrown[m], fits(m))
			}
		}
	}
}

func TestASeatClosesTheZoneThatItsMemberNeedsFree(t *testing.T) {
	t.Parallel()
	const zone = v1.LabelTopologyZone
	rivalInOther := stranger(labelled("b"), inNamespace("other"))
	for situation, c := range map[string]struct {
		arrange  func(*rig)
		stranger Newcomer
		want     bool
	}{
		"the member is there, and upstream sees it": {
			arrange: func(r *rig) { r.settle("a", avoiding("b", zone)) }, stranger: stranger(labelled("b")),
		},
		"the store has lost its pod, and no handler has run": {
			arrange:  func(r *rig) { r.must(r.objects.Pods.Delete(r.settle("a", avoiding("b", zone)).pod())) },
			stranger: stranger(labelled("b")), want: true,
		},
		"the stranger avoids it": {arrange: func(r *rig) { r.settle("a").leave() }, stranger: stranger(avoiding("a", zone)), want: true},
		"its volume is zonal": {
			arrange: func(r *rig) {
				r.storeNode(fixture.Nodes("a", "a")[1])
				r.objects.NodeChanged(nil, r.objects.Node(fixture.NodeName(1)))
				m := r.settle("a", avoiding("b", zone))
				m.volume.Spec.NodeAffinity.Required = fixture.OnNodes(fixture.NodeName(0), fixture.NodeName(1))
				m.changed()
				m.leave().wantKept(0)
			},
			stranger: stranger(labelled("b")), want: true,
		},
		"its volume reaches two zones": {
			arrange: func(r *rig) {
				m := r.settle("a", avoiding("b", zone))
				m.volume.Spec.NodeAffinity.Required = fixture.OnNodes(fixture.NodeName(0), fixture.NodeName(1))
				m.changed()
				m.leave()
			},
			stranger: stranger(labelled("b")),
		},
		"its pod can never fit": {
			arrange:  func(r *rig) { r.settle("a", avoiding("b", zone)).leave().comeBack(avoiding("b", zone), cpu("500")) },
			stranger: stranger(labelled("b")),
		},
		"it has expired": {
			arrange: func(r *rig) {
				r.settle("a", avoiding("b", zone)).leave()
				r.pass(seatTimeout)
			},
			stranger: stranger(labelled("b")),
		},
		"a term about another namespace that it has run with": {
			arrange: func(r *rig) {
				r.settle("a", avoiding("b", zone, "other")).leave().comeBack(avoiding("b", zone, "other"))
			},
			stranger: rivalInOther, want: true,
		},
		"a term about another namespace that it has just added": {
			arrange: func(r *rig) { r.settle("a").leave().comeBack(avoiding("b", zone, "other")) }, stranger: rivalInOther,
		},
	} {
		t.Run(situation, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			c.arrange(r)
			closed := r.Closed(c.stranger)
			if _, got := closed[Domain{Key: zone, Value: "a"}]; got != c.want || len(closed) > 1 {
				t.Errorf("closed are %v; want zone a closed: %t", closed, c.want)
			}
		})
	}
}
