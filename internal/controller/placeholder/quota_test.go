package placeholder

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/fixture"
)

// limit gives the namespace a quota whose status says that it is used up, as it does just after a pod has gone.
func (w *world) limit(name v1.ResourceName, amount string, scopes ...v1.ResourceQuotaScope) {
	hard := v1.ResourceList{name: resource.MustParse(amount)}
	w.Create(&v1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "limit"},
		Spec:       v1.ResourceQuotaSpec{Hard: hard, Scopes: scopes},
		Status:     v1.ResourceQuotaStatus{Hard: hard, Used: hard},
	})
}

func TestPodsAndPlaceholdersTogetherStayWithinTheQuota(t *testing.T) {
	// Each case begins with db-0 away, and two members of 2 CPUs running.
	for name, tc := range map[string]struct {
		change func(w *world)
		want   []string
	}{
		"the member fits exactly": {change: func(w *world) { w.limit(v1.ResourceRequestsCPU, "6") }, want: []string{"db-0"}},
		"another pod spends its share": {
			change: func(w *world) {
				w.limit(v1.ResourceRequestsCPU, "6")
				w.Create(fixture.Pod("other", "1"))
			},
		},
		"its next pod pays for it": {
			change: func(w *world) {
				w.limit(v1.ResourceRequestsCPU, "6")
				w.Create(w.nextPod())
			},
			want: []string{"db-0"},
		},
		"only the newer of two fits": {
			change: func(w *world) {
				w.Delete(w.pods[1])
				w.limit(v1.ResourceCPU, "5")
			},
			want: []string{"db-1"},
		},
		"it comes before members without data": {
			change: func(w *world) {
				w.beginStart()
				w.limit(v1.ResourceRequestsCPU, "10")
			},
			want: []string{"db-0", "new-0", "new-1"},
		},
		"the quota is for other pods": {
			change: func(w *world) { w.limit(v1.ResourceRequestsCPU, "0", v1.ResourceQuotaScopeTerminating) },
			want:   []string{"db-0"},
		},
		"the quota is for another resource": {change: func(w *world) { w.limit(v1.ResourceMemory, "0") }, want: []string{"db-0"}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.startLeader()
				w.Delete(w.pods[0])
				controllertest.Advance(2 * groups.NamespaceDelay)

				tc.change(w)
				controllertest.Advance(2 * groups.NamespaceDelay)

				w.wantSeats("under the quota", tc.want...)
				if events := w.Events(eventSeatNotKept); len(tc.want) == 0 && len(events) != 1 {
					w.t.Errorf("the events are %+v, want one", events)
				}
			})
		})
	}
}
