package planner_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// filterCounter is a plugin that counts the nodes which get past the stock filters.
type filterCounter struct{ runs atomic.Int64 }

func (*filterCounter) Name() string { return "FilterCounter" }

func (c *filterCounter) Filter(context.Context, fwk.CycleState, *v1.Pod, fwk.NodeInfo) *fwk.Status {
	c.runs.Add(1)
	return nil
}

// addSized adds the pods of a new group, with the given CPU each.
func addSized(r *rig.Rig, priority int32, cpus ...string) (pods []*v1.Pod) {
	for i, cpu := range cpus {
		pod := fixture.Pod(fmt.Sprint("db-", i), cpu)
		pod.Labels = map[string]string{berth.LabelGroup: "db"}
		pod.Spec.Priority = &priority
		pods = append(pods, r.Add(pod))
	}
	return pods
}

func TestARefusalIsWorkedOutOnceForAGroup(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		members, nodesPerZone int
		differ                bool
		priority              int32
	}{
		"300 members on 48 nodes":  {members: 300, nodesPerZone: 16},
		"members that all differ":  {members: 20, nodesPerZone: 1, differ: true},
		"members that may preempt": {members: 20, nodesPerZone: 1, differ: true, priority: 1000},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			counter := &filterCounter{}
			set := fixture.StatefulSet("db", int32(c.members), "3", "1Gi")
			set.Spec.Template.Spec.Priority = &c.priority
			r := rig.Start(t, rig.Config{
				Nodes: nodesPerZone(c.nodesPerZone), Disk: "10Gi", Objects: []runtime.Object{set}, Extra: rig.Plugin(counter),
			})
			r.Run(fixture.Pod("victim", "100m"), fixture.NodeName(0))
			var pods []*v1.Pod
			for i := range c.members {
				pod, claims := fixture.Member(set, i)
				if c.differ {
					pod.Spec.Containers[0].Resources.Requests[v1.ResourceCPU] = resource.MustParse(fmt.Sprint(3000+i, "m"))
				}
				pods = append(pods, r.Add(pod, claims...))
			}

			plans := 0
			for _, pod := range pods {
				before := counter.runs.Load()
				attempt := r.Try(pod)
				if !attempt.Decision.CannotStart() {
					t.Fatalf("%s got node %q and refusal %+v", pod.Name, attempt.Node, attempt.Decision.Refusal)
				}
				if counter.runs.Load() > before {
					plans++
				}
			}
			// The second is that of the member which the refusal names.
			if plans != 2 {
				t.Errorf("%d members have planned the group, want 2", plans)
			}
		})
	}
}

func TestNoMemberRepeatsARefusalWhoseAuthorHasBeenWoken(t *testing.T) {
	g := newTrio(t, berth.StartAll, fixture.Nodes("a", "b", "c"))
	second := g.AddMember(g.set, 1)
	g.block(fixture.NodeName(2))
	g.Try(g.first)
	if !g.Try(second).Decision.Repeated {
		t.Error("db-1 has not repeated the refusal of db-0")
	}

	g.block(fixture.NodeName(1))
	g.State.Waker.Forget(g.first.UID)
	wantCannotStart(t, g.Try(second), 1)
}

func TestAMemberThatFitsNowhereDoesNotSpeakForSiblingsThatCouldPreempt(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Config{Nodes: nodesPerZone(1), Policy: berth.Placement{Start: berth.StartQuorum}})
	for node := range 3 {
		r.Fill(fixture.NodeName(node))
	}
	pods := addSized(r, 10, "3", "3", "100")
	wantCannotStart(t, r.Try(pods[2]), 0)
	r.Try(pods[1])
	wantPlannedSeats(t, r, 2)
}
