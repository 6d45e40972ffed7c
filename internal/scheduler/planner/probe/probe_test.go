package probe_test

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/scheduler/planner/probe"
)

// probing is one cycle's probing of a member, as the planner would begin it. Node i of fixture.Nodes has index i.
type probing struct {
	problem *problem.Problem
	prober  *probe.Prober
	subject *probe.Probe
	query   probe.Query
}

func begin(t *testing.T, r *rig.Rig, pod *v1.Pod) *probing {
	t.Helper()
	profile, err := probe.NewProfile(r.Context(), r.Profile, r.State)
	if err != nil {
		t.Fatal(err)
	}
	candidate := r.Begin(pod)
	view := candidate.Join()
	p := &probing{
		problem: problem.New(view.Database, r.State.Profiles.Policy(view.Database, pod), view.Fleet, r.State.Objects),
		prober:  profile.Begin(candidate, view.Fleet, r.Nodes()),
	}
	p.subject = p.prober.Subject(r.Context())
	p.query = probe.Query{
		Ranking: survival.New(p.problem.Survival).Rank(p.problem.Subject),
		Tree:    p.problem.Survival.Tree,
		Tally:   refusal.Tally{},
	}
	t.Cleanup(func() {
		if err := p.prober.Err(); err != nil {
			t.Errorf("a plugin failed in a probe: %v", err)
		}
	})
	return p
}

// choices returns the nodes that the subject can take, best first.
func (p *probing) choices(r *rig.Rig) []int {
	var nodes []int
	for choice := range p.subject.Choices(r.Context(), p.query) {
		nodes = append(nodes, choice.Node)
	}
	return nodes
}

func TestEveryProbeSeesAPickUntilItIsUndone(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		cpu, disk string
		hostPort  int32
	}{
		"its CPU":       {cpu: "3", disk: "1Gi"},
		"its disk":      {cpu: "1", disk: "6Gi"},
		"its host port": {cpu: "1", disk: "1Gi", hostPort: 5432},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			set := fixture.StatefulSet("db", 3, test.cpu, test.disk)
			set.Spec.Template.Spec.Containers[0].Ports = []v1.ContainerPort{{HostPort: test.hostPort, Protocol: v1.ProtocolTCP}}
			r := rig.Start(t, rig.Config{Nodes: fixture.Nodes("a", "b"), Disk: "10Gi", Objects: []runtime.Object{set}})
			ctx := r.Context()
			pod := r.AddMember(set, 0)
			p := begin(t, r, pod)

			earlier := p.prober.Sibling(ctx, p.problem.Models[1])
			p.subject.Place(ctx, pod, probe.Choice{Node: 0})
			later := p.prober.Sibling(ctx, p.problem.Models[2])
			fits := func(node int) []bool {
				return []bool{earlier.Filter(ctx, node).IsSuccess(), later.Filter(ctx, node).IsSuccess()}
			}
			if slices.Contains(fits(0), true) || slices.Contains(fits(1), false) {
				t.Errorf("the siblings fit the picked node: %v, and the other: %v; want only the other", fits(0), fits(1))
			}
			for _, info := range r.Nodes() {
				if len(info.GetPods()) > 0 {
					t.Errorf("the pick is on node %s of the scheduler's snapshot", info.Node().Name)
				}
			}

			p.prober.Undo(ctx)
			if slices.Contains(fits(0), false) {
				t.Errorf("after Undo the siblings fit the node: %v, want both", fits(0))
			}
		})
	}
}
