package policystatus

import (
	"errors"
	"strings"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestARefusalOfABudgetNamesNoOtherNamespace(t *testing.T) {
	for name, refusal := range map[string]error{
		"by a role": apierrors.NewForbidden(policyv1.Resource("poddisruptionbudgets"), "",
			errors.New(`User "system:serviceaccount:foreign:berth-controller" cannot create it`)),
		"by a webhook": apierrors.NewInternalError(errors.New(`failed calling webhook: Post "https://guard.foreign.svc"`)),
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				p := w.createPolicy("all", withBudgets)
				w.RunGroup(shop, "db", w.spread...)
				w.FailWrites(func(object client.Object) error {
					if _, isBudget := object.(*policyv1.PodDisruptionBudget); isBudget {
						return refusal
					}
					return nil
				})
				w.startLeader("")

				w.wantCondition(p, berth.ConditionDisruptionBudgets, metav1.ConditionFalse, reasonRefused)
				w.Read(p)
				messages := []string{w.Events(eventBudgetRefused)[0].Note}
				for _, condition := range p.Status.Conditions {
					messages = append(messages, condition.Message)
				}
				if all := strings.Join(messages, "\n"); strings.Contains(all, "foreign") {
					w.t.Errorf("the tenant is told:\n%s", all)
				}
			})
		})
	}
}
