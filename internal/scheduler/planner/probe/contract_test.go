package probe_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/scheduler/planner/probe"
)

// spy is a plugin that shows a test the pods that it is asked about.
type spy struct {
	preFilter func(*v1.Pod)
	filter    func(*v1.Pod)
}

func (*spy) Name() string                                 { return "Spy" }
func (*spy) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

func (s *spy) PreFilter(_ context.Context, _ fwk.CycleState, pod *v1.Pod, _ []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	if s.preFilter != nil {
		s.preFilter(pod)
	}
	return nil, nil
}

func (s *spy) Filter(_ context.Context, _ fwk.CycleState, pod *v1.Pod, _ fwk.NodeInfo) *fwk.Status {
	if s.filter != nil {
		s.filter(pod)
	}
	return nil
}

func TestUpstreamGivesAFactoryAHandleThatRunsPreFilters(t *testing.T) {
	t.Parallel()
	factory := func(_ context.Context, _ runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		if _, ok := handle.(probe.PreFilterRunner); !ok {
			t.Errorf("upstream gives a plugin's factory a %T, which lacks RunPreFilterPlugins. NewProfile in prober.go needs it", handle)
		}
		return &spy{}, nil
	}
	rig.New(t, rig.Config{Extra: frameworkruntime.Registry{"Spy": factory}})
}

func withHostPort(pod *v1.Pod) *v1.Pod {
	pod.Spec.Containers[0].Ports = []v1.ContainerPort{{HostPort: 5432, Protocol: v1.ProtocolTCP}}
	return pod
}

// The subject needs no host port, so NodePorts skips it. Its sibling needs one that is taken. Each must get its own answer.
func TestUpstreamRunsPreFiltersFromInsideAPreFilter(t *testing.T) {
	t.Parallel()
	plugin := &spy{}
	set := fixture.StatefulSet("db", 2, "1")
	r := rig.Start(t, rig.Config{Nodes: fixture.Nodes("a"), Objects: []runtime.Object{set}, Extra: rig.Plugin(plugin)})
	ctx := r.Context()
	r.Run(withHostPort(fixture.Pod("listener", "1")), fixture.NodeName(0))
	sibling, _ := fixture.Member(set, 1)
	r.Add(withHostPort(sibling))
	p := begin(t, r, r.AddMember(set, 0))

	outer := r.Add(fixture.Pod("outer", "1"))
	var ofSubject, ofSibling *fwk.Status
	plugin.preFilter = func(pod *v1.Pod) {
		if pod == outer {
			subjectProbe := p.prober.Subject(ctx)
			siblingProbe := p.prober.Sibling(ctx, p.problem.Models[1])
			ofSubject = subjectProbe.Filter(ctx, 0)
			ofSibling = siblingProbe.Filter(ctx, 0)
		}
	}
	node := r.Nodes()[0]
	ended := make(chan error, 1)
	go func() {
		cycleState := framework.NewCycleState()
		_, status, _ := r.Profile.RunPreFilterPlugins(ctx, cycleState, outer)
		ended <- errors.Join(status.AsError(), r.Profile.RunFilterPlugins(ctx, cycleState, outer, node).AsError())
	}()

	const dependent = "newProbe in probe.go calls RunPreFilterPlugins, on a fresh CycleState, from inside a PreFilter"
	select {
	case err := <-ended:
		if err != nil {
			t.Errorf("upstream lets an inner run of PreFilters spoil the outer one (%v). %s", err, dependent)
		}
	case <-time.After(wait.ForeverTestTimeout):
		t.Fatalf("upstream's RunPreFilterPlugins blocks when it is entered again. %s", dependent)
	}
	if !ofSubject.IsSuccess() || ofSibling.Plugin() != names.NodePorts {
		t.Errorf("upstream keeps a run of PreFilters elsewhere than in its CycleState: a pod without ports got %q, "+
			"and one whose port is taken %q. %s", ofSubject.Message(), ofSibling.Message(), dependent)
	}
}

func TestUpstreamDropsItsDefaultSpreadForAPodWithAHardConstraint(t *testing.T) {
	t.Parallel()
	var filteredWithConstraint atomic.Bool
	plugin := &spy{filter: func(pod *v1.Pod) {
		if len(pod.Spec.TopologySpreadConstraints) > 0 {
			filteredWithConstraint.Store(true)
		}
	}}
	set := fixture.StatefulSet("db", 3, "1")
	r := rig.Start(t, rig.Config{Nodes: fixture.Nodes("a", "b", "c"), Objects: []runtime.Object{set}, Extra: rig.Plugin(plugin)})
	r.RunMember(set, 1, fixture.NodeName(0))
	pod := r.AddMember(set, 0)

	// As in a probe, the PreFilters see the real pod, and only the scores see the other.
	isScoredForSpread := func(scored *v1.Pod) bool {
		ctx := r.Context()
		nodes := r.Nodes()
		cycleState := framework.NewCycleState()
		candidate := r.Begin(pod)
		candidate.Probe = true
		candidate.Write(cycleState)
		_, ofPreFilter, _ := r.Profile.RunPreFilterPlugins(ctx, cycleState, pod)
		ofPreScore := r.Profile.RunPreScorePlugins(ctx, cycleState, scored, nodes)
		scores, ofScore := r.Profile.RunScorePlugins(ctx, cycleState, scored, nodes)
		if err := errors.Join(ofPreFilter.AsError(), ofPreScore.AsError(), ofScore.AsError()); err != nil {
			t.Fatalf("upstream's scores reject the empty constraint of withoutDefaultSpread in score.go: %v", err)
		}
		return slices.ContainsFunc(scores[0].Scores, func(score fwk.PluginScore) bool { return score.Name == names.PodTopologySpread })
	}
	if !isScoredForSpread(pod) {
		t.Error("upstream gives a pod of a StatefulSet no default spread, so withoutDefaultSpread in score.go can go")
	}
	if isScoredForSpread(probe.WithoutDefaultSpread(pod)) {
		t.Error("upstream's PodTopologySpread scores a pod whose only constraint is a hard one, " +
			"so withoutDefaultSpread in score.go does not turn off the default spread and its pass over all nodes")
	}

	choices := begin(t, r, pod).choices(r)
	if len(choices) < 2 {
		t.Fatalf("the choices are %v, too few to have been scored", choices)
	}
	if filteredWithConstraint.Load() || len(pod.Spec.TopologySpreadConstraints) > 0 {
		t.Error("the empty constraint of withoutDefaultSpread in score.go has reached the filters, where no node would meet it")
	}
}

func TestUpstreamChoosesVictimsInBerthsOrderAndEvictsNobody(t *testing.T) {
	t.Parallel()
	// Upstream's own order would spare the pod of the higher priority, and evict the member.
	r, p := crowded(t, resident{app: "solo", cpu: "2", priority: 1}, resident{app: "web", cpu: "2", priority: 2})
	victims := namesOf(p.subject.Victims(r.Context(), 0))

	if len(victims) == 0 {
		t.Error("upstream's GetVictimsOnNode or SelectVictimsOnNode finds no victim outside a PostFilter, where victims.go calls them")
	} else if !slices.Equal(victims, []string{"web-0"}) {
		t.Errorf("upstream's SelectVictimsOnNode chose %v, and so does not spare pods in the order of the field MoreImportantVictim, "+
			"which newPreemption in victims.go sets", victims)
	}
	if p.subject.Filter(r.Context(), 0).IsSuccess() {
		t.Error("upstream's choice of victims has changed the snapshot, of which selectVictims in victims.go gives it only a copy")
	}
	for _, action := range r.Client.Actions() {
		if verb := action.GetVerb(); verb != "list" && verb != "watch" {
			t.Errorf("upstream's choice of victims calls the API (%v). victims.go uses it as a dry run", action)
		}
	}
}
