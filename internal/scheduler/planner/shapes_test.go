package planner_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/scheduler/planner"
	"berth.dev/berth/internal/scheduler/planner/probe"
)

func TestMembersShareAShapeOnlyIfTheFiltersTreatThemAlike(t *testing.T) {
	t.Parallel()
	type member struct {
		pod   *v1.PodSpec
		claim *v1.PersistentVolumeClaimSpec
	}
	requests := func(name v1.ResourceName, amount string) func(member) {
		return func(m member) { m.pod.Containers[0].Resources.Requests[name] = resource.MustParse(amount) }
	}
	onFirstNode := &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: fixture.OnNodes(fixture.NodeName(0))}
	spread := v1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: v1.LabelHostname, WhenUnsatisfiable: v1.DoNotSchedule}
	tests := []struct {
		differsIn string
		change    func(member)
		wantSame  bool
	}{
		{differsIn: "nothing", change: func(member) {}, wantSame: true},
		{differsIn: "its host name", change: func(m member) { m.pod.Hostname = "other" }, wantSame: true},
		{differsIn: "CPU", change: requests(v1.ResourceCPU, "2")},
		{differsIn: "memory", change: requests(v1.ResourceMemory, "1Gi")},
		{differsIn: "an extended resource", change: requests("example.com/gpu", "1")},
		{differsIn: "its node selector", change: func(m member) { m.pod.NodeSelector = map[string]string{v1.LabelTopologyZone: "a"} }},
		{differsIn: "affinity", change: func(m member) { m.pod.Affinity = &v1.Affinity{NodeAffinity: onFirstNode} }},
		{differsIn: "tolerations", change: func(m member) { m.pod.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}} }},
		{differsIn: "spread", change: func(m member) { m.pod.TopologySpreadConstraints = []v1.TopologySpreadConstraint{spread} }},
		{differsIn: "priority", change: func(m member) { m.pod.Priority = new(int32(1)) }},
		{differsIn: "its right to preempt", change: func(m member) { m.pod.PreemptionPolicy = new(v1.PreemptNever) }},
		{differsIn: "host ports", change: func(m member) { m.pod.Containers[0].Ports = []v1.ContainerPort{{HostPort: 5432}} }},
		{differsIn: "storage class", change: func(m member) { m.claim.StorageClassName = new("other") }},
		{differsIn: "disk size", change: func(m member) { m.claim.Resources.Requests[v1.ResourceStorage] = resource.MustParse("2Gi") }},
		{differsIn: "access modes", change: func(m member) { m.claim.AccessModes[0] = v1.ReadWriteOncePod }},
	}

	// Member 0 is as the template has it, and member i+1 has the change of test i.
	set := fixture.StatefulSet("db", int32(len(tests)+1), "1", "1Gi")
	r := rig.Start(t, rig.Config{Nodes: fixture.Nodes("a", "b", "c"), Disk: "10Gi", Objects: []runtime.Object{set}})
	for i, test := range tests {
		pod, claims := fixture.Member(set, i+1)
		test.change(member{pod: &pod.Spec, claim: &claims[0].Spec})
		r.Add(pod, claims...)
	}
	profile, err := probe.NewProfile(r.Context(), r.Profile, r.State)
	if err != nil {
		t.Fatal(err)
	}
	candidate := r.Begin(r.AddMember(set, 0))
	view := candidate.Join()
	p := &planner.Planner{
		State:     r.State,
		Candidate: candidate,
		View:      view,
		Prober:    profile.Begin(candidate, view.Fleet, r.Nodes()),
		Alone:     true,
	}
	p.Decide(r.Context())

	for i, test := range tests {
		shapes := p.ShapesOf(0, i+1)
		if same := shapes[0] == shapes[i+1]; same != test.wantSame {
			t.Errorf("a member that differs in %s has the same shape: %t, want %t", test.differsIn, same, test.wantSame)
		}
	}
}
