package policystatus

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/controller/controllertest"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAPolicyKeepsTheDefaultsBudgetUntilItTurnsItOff(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.createPolicy("all", berth.Placement{Start: berth.StartAll})
		w.RunGroup(shop, "ours", w.spread...)
		for _, pod := range controllertest.GroupPods(shop, "theirs", w.spread...) {
			pod.Spec.SchedulerName = v1.DefaultSchedulerName
			w.Create(pod)
		}
		w.startLeader("defaultPolicy: {disruptionBudget: true}")
		w.wantBudgets("while the policy says nothing of them", 2)
		w.wantCondition(p, berth.ConditionDisruptionBudgets, metav1.ConditionTrue, "Kept")

		w.Edit(p, func() { p.Spec.DisruptionBudget = new(false) })
		settle()
		w.wantBudgets("once it turns them off")
	})
}
