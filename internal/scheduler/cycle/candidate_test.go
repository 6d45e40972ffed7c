package cycle_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/scheduler/cycle"
)

func TestThePluginsOfACycleShareOneCandidate(t *testing.T) {
	t.Parallel()
	set := fixture.StatefulSet("db", 3, "1", "1Gi", "1Gi")
	r := rig.Start(t, rig.Config{Objects: []runtime.Object{set}})
	pod, claims := fixture.Member(set, 0)
	r.Add(pod, claims[0])

	cycleState := framework.NewCycleState()
	if cycle.In(cycleState) != nil {
		t.Error("a new cycle has a candidate")
	}
	first, err := cycle.Begin(r.Context(), r.State, cycleState, pod)
	if err != nil {
		t.Fatal(err)
	}
	second, err := cycle.Begin(r.Context(), r.State, cycleState, pod)
	if err != nil || second != first || cycle.In(cycleState.Clone()) != first {
		t.Errorf("a second plugin, or a dry run of preemption, gets another candidate (error: %v)", err)
	}
	if !first.IsMember() || !first.Incomplete || len(first.Storage.Claims) != 1 {
		t.Errorf("the candidate is %+v, want a member with one of its two claims", first)
	}
}

func TestOnlyAPodThatWillWaitIsCheckedAgain(t *testing.T) {
	t.Parallel()
	unbound := &v1.PersistentVolumeClaim{}
	bound := &v1.PersistentVolumeClaim{Spec: v1.PersistentVolumeClaimSpec{VolumeName: "pv"}}
	for name, test := range map[string]struct {
		claims      []*v1.PersistentVolumeClaim
		devices     []v1.PodResourceClaim
		partOfStart bool
		want        bool
	}{
		"a plain pod":              {},
		"a pod with its volume":    {claims: []*v1.PersistentVolumeClaim{bound}},
		"a pod that needs one":     {claims: []*v1.PersistentVolumeClaim{bound, unbound}, want: true},
		"a pod that needs devices": {devices: []v1.PodResourceClaim{{}}, want: true},
		"a member of a new group":  {partOfStart: true, want: true},
	} {
		candidate := &cycle.Candidate{PartOfStart: test.partOfStart}
		candidate.Pod = &v1.Pod{Spec: v1.PodSpec{ResourceClaims: test.devices}}
		candidate.Storage.Claims = test.claims
		_, status := candidate.RecheckPreFlight()
		if checked := !status.IsSkip(); checked != test.want {
			t.Errorf("%s is checked again: %t, want %t", name, checked, test.want)
		}
	}
}
