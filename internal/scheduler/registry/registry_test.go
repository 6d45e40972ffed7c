package registry_test

import (
	"context"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	clienttesting "k8s.io/client-go/testing"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/scheduler/registry"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/pkg/plugins/placement"
	"berth.dev/berth/pkg/plugins/preemption"
	"berth.dev/berth/pkg/plugins/queuesort"
	"berth.dev/berth/pkg/plugins/seats"
	"berth.dev/berth/pkg/plugins/volumes"
)

// thirdParty is how another project compiles the plugins into its own scheduler.
func thirdParty() frameworkruntime.Registry {
	return frameworkruntime.Registry{
		placement.Name:  placement.New,
		queuesort.Name:  queuesort.New,
		volumes.Name:    volumes.New,
		seats.Name:      seats.New,
		preemption.Name: preemption.New,
	}
}

func TestTheRegistryHasThePluginsThatAreExported(t *testing.T) {
	t.Parallel()
	got := sets.KeySet(registry.New(&state.Provider{}))
	if want := sets.KeySet(thirdParty()); !got.Equal(want) {
		t.Errorf("it has %v, want %v", sets.List(got), sets.List(want))
	}
}

func TestTheExportedPluginsShareTheStateOfTheirOwnScheduler(t *testing.T) {
	t.Parallel()
	set := fixture.StatefulSet("db", 3, "3", "6Gi")
	start := func() *rig.Rig {
		return rig.Start(t, rig.Config{
			Nodes:   fixture.Nodes("a", "b", "c"),
			Disk:    "10Gi",
			Objects: []runtime.Object{set},
			Plugins: thirdParty(),
		})
	}
	r := start()
	other := start()
	r.Try(r.AddMember(set, 0))

	// BerthPlacement has given out seats, whose CPU and disk two other plugins must keep.
	if refusers := r.Try(r.Add(fixture.Pod("wants-cpu", "2"))).Diagnosis.UnschedulablePlugins; !refusers.Has(seats.Name) {
		t.Errorf("a pod that needs a seat's CPU is refused by %v, want %s", refusers, seats.Name)
	}
	wantsDisk, claims := fixture.Member(fixture.StatefulSet("wants-disk", 1, "1", "6Gi"), 0)
	wantsDisk.OwnerReferences = nil
	if refusers := r.Try(r.Add(wantsDisk, claims...)).Diagnosis.UnschedulablePlugins; !refusers.Has(volumes.Name) {
		t.Errorf("a pod that needs a seat's disk is refused by %v, want %s", refusers, volumes.Name)
	}

	if attempt := other.Try(other.Add(fixture.Pod("wants-cpu", "2"))); attempt.Node == "" {
		t.Errorf("another scheduler in the process keeps the seats too: %+v", attempt.Diagnosis)
	}
}

func TestTheExportedPreemptionNotesItsVictimsInTheSharedState(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Config{Nodes: fixture.Nodes("a"), Plugins: thirdParty()})
	victim := r.Fill(fixture.NodeName(0))
	pod := fixture.Pod("preemptor", "1")
	pod.Spec.Priority = new(int32(1))
	_, status := r.PostFilter(r.Try(r.Add(pod)))
	if !r.State.Evictions.Doomed(victim) {
		t.Errorf("the victim is not noted; PostFilter said %v", status)
	}
}

func TestTheExportedPluginsBindAMember(t *testing.T) {
	t.Parallel()
	set := fixture.StatefulSet("db", 3, "1")
	r := rig.Start(t, rig.Config{Nodes: fixture.Nodes("a", "a", "b", "c"), Objects: []runtime.Object{set}, Plugins: thirdParty()})
	r.RunMember(set, 1, fixture.NodeName(0))
	r.RunMember(set, 2, fixture.NodeName(2))
	// The stock scores would prefer the empty node of zone a.
	r.Run(fixture.Pod("neighbour", "3"), fixture.NodeName(3))
	r.Scheduler.SchedulingQueue.Add(r.Context(), r.AddMember(set, 0))
	r.Scheduler.ScheduleOne(r.Context())

	var node string
	isBound := func(context.Context) (bool, error) {
		for _, action := range r.Client.Actions() {
			if action.GetSubresource() == "binding" {
				node = action.(clienttesting.CreateAction).GetObject().(*v1.Binding).Target.Name
			}
		}
		return node != "", nil
	}
	err := wait.PollUntilContextTimeout(t.Context(), time.Millisecond, wait.ForeverTestTimeout, true, isBound)
	if want := fixture.NodeName(3); node != want {
		t.Errorf("it is bound to %q (error: %v), want %s, the node of the third zone", node, err, want)
	}
}
