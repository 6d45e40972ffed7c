package check

import (
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"berth.dev/berth/internal/source/snapshot"
)

func TestASchedulerThatShowsNoLeaseIsJudgedByItsPods(t *testing.T) {
	const hosted = "gke.io/optimize-utilization-scheduler"
	now := time.Now()
	waiting := func(scheduler string, age time.Duration) *v1.Pod {
		return &v1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "pod", CreationTimestamp: metav1.NewTime(now.Add(-age))},
			Spec:       v1.PodSpec{SchedulerName: scheduler},
		}
	}
	placed := func(scheduler string, age time.Duration) *v1.Pod {
		pod := waiting(scheduler, age)
		pod.Spec.NodeName = "n1"
		pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionTrue, LastTransitionTime: pod.CreationTimestamp}}
		return pod
	}
	for name, tc := range map[string]struct {
		pods []*v1.Pod
		want Status
	}{
		"a hosted one with old pods":           {[]*v1.Pod{placed(hosted, 48*time.Hour)}, OK},
		"a hosted one with a new pod":          {[]*v1.Pod{waiting(hosted, time.Second)}, OK},
		"a hosted one that does not answer":    {[]*v1.Pod{waiting(hosted, time.Minute)}, Failed},
		"a profile that has just placed a pod": {[]*v1.Pod{placed("packing", time.Minute), waiting("packing", time.Second)}, OK},
		"a profile that is slow":               {[]*v1.Pod{placed("packing", time.Minute), waiting("packing", time.Minute)}, Warning},
		"a profile that has stopped":           {[]*v1.Pod{placed("packing", 30*time.Minute), waiting("packing", 20*time.Minute)}, Failed},
		"one that may have been uninstalled":   {[]*v1.Pod{placed("packing", 48*time.Hour)}, Warning},
		"Berth, which should have a lease":     {[]*v1.Pod{placed("berth", time.Minute)}, Warning},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := &snapshot.Snapshot{Pods: tc.pods, Server: &version.Info{Major: "1", Minor: "37"}}
			findings := Run(cluster, Options{Schedulers: []string{"berth"}, Lease: "berth", Now: now}).Findings
			got := findings[slices.IndexFunc(findings, func(f Finding) bool { return f.Check == "schedulers" })]
			if got.Status != tc.want {
				t.Errorf("got %+v, want %s", got, tc.want)
			}
		})
	}
}
