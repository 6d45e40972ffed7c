package requeue

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/fixture"
)

func TestWhichEventsRetryAPod(t *testing.T) {
	t.Parallel()
	pod, _ := fixture.Member(fixture.StatefulSet("db", 1, "1", "1Gi"), 0)
	pod.Spec.Volumes = append(pod.Spec.Volumes,
		v1.Volume{Name: "scratch", VolumeSource: v1.VolumeSource{Ephemeral: &v1.EphemeralVolumeSource{}}})
	claim := func(namespace, name string) *v1.PersistentVolumeClaim {
		return &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	}
	volumeFor := func(namespace, name string) *v1.PersistentVolume {
		return fixture.Bind(claim(namespace, name), "node")
	}
	edited := func(edit func(*v1.Pod)) *v1.Pod {
		after := pod.DeepCopy()
		edit(after)
		return after
	}

	for name, test := range map[string]struct {
		hint          fwk.QueueingHintFn
		before, after any
		want, wantErr bool
	}{
		"its claim":                   {hint: OwnClaim, after: claim(pod.Namespace, "data0-db-0"), want: true},
		"its ephemeral claim":         {hint: OwnClaim, after: claim(pod.Namespace, "db-0-scratch"), want: true},
		"a sibling's claim":           {hint: OwnClaim, after: claim(pod.Namespace, "data0-db-1")},
		"a claim of the same name":    {hint: OwnClaim, after: claim("other", "data0-db-0")},
		"something that is no claim":  {hint: OwnClaim, after: pod, want: true, wantErr: true},
		"a free volume":               {hint: UsableVolume, after: &v1.PersistentVolume{}, want: true},
		"its volume":                  {hint: UsableVolume, after: volumeFor(pod.Namespace, "data0-db-0"), want: true},
		"a sibling's volume":          {hint: UsableVolume, after: volumeFor(pod.Namespace, "data0-db-1")},
		"another namespace's volume":  {hint: UsableVolume, after: volumeFor("other", "data0-db-0")},
		"something that is no volume": {hint: UsableVolume, after: pod, want: true, wantErr: true},

		"a new spec": {hint: Edited, before: pod, after: edited(func(p *v1.Pod) { p.Generation++ }), want: true},
		"a new label": {
			hint: Edited, before: pod, after: edited(func(p *v1.Pod) { p.Labels["new"] = "" }), want: true,
		},
		"a new annotation": {
			hint: Edited, before: pod, after: edited(func(p *v1.Pod) { p.Annotations = map[string]string{"new": ""} }), want: true,
		},
		"its device claims": {
			hint:   Edited,
			before: pod,
			after:  edited(func(p *v1.Pod) { p.Status.ResourceClaimStatuses = []v1.PodResourceClaimStatus{{}} }),
			want:   true,
		},
		"the condition of its own refusal": {
			hint:   Edited,
			before: pod,
			after:  edited(func(p *v1.Pod) { p.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled}} }),
		},
		"an edit without the earlier pod": {hint: Edited, after: pod, want: true},
	} {
		got, err := test.hint(klog.Background(), pod, test.before, test.after)
		if (got == fwk.Queue) != test.want || (err != nil) != test.wantErr {
			t.Errorf("%s: got %v and error %v, want a retry: %t, and an error: %t", name, got, err, test.want, test.wantErr)
		}
	}
}

func TestOnlyHardRulesThatAttractDependOnOtherPods(t *testing.T) {
	t.Parallel()
	required := []v1.PodAffinityTerm{{}}
	spread := func(action v1.UnsatisfiableConstraintAction) v1.PodSpec {
		return v1.PodSpec{TopologySpreadConstraints: []v1.TopologySpreadConstraint{{WhenUnsatisfiable: action}}}
	}
	for name, test := range map[string]struct {
		spec v1.PodSpec
		want bool
	}{
		"no rule":       {},
		"a hard spread": {spec: spread(v1.DoNotSchedule), want: true},
		"a soft spread": {spec: spread(v1.ScheduleAnyway)},
		"required affinity": {
			spec: v1.PodSpec{Affinity: &v1.Affinity{PodAffinity: &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}},
			want: true,
		},
		"preferred affinity": {spec: v1.PodSpec{Affinity: &v1.Affinity{
			PodAffinity: &v1.PodAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []v1.WeightedPodAffinityTerm{{}}},
		}}},
		"required anti-affinity": {spec: v1.PodSpec{Affinity: &v1.Affinity{
			PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required},
		}}},
	} {
		if got := DependsOnOtherPods(&v1.Pod{Spec: test.spec}); got != test.want {
			t.Errorf("%s: got %t, want %t", name, got, test.want)
		}
	}
}
