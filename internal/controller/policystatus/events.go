package policystatus

import (
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"berth.dev/berth/internal/model/disruption"
)

// The Events are about a budget's owner, which is there even when the budget is not. They name the budget without its UID,
// so one that is deleted and made again in a loop has at most one Event of each reason.
const (
	eventBudgetCreated = "BudgetCreated"
	eventBudgetDeleted = "BudgetDeleted"
	eventBudgetRefused = "FailedToWriteBudget"

	actionWrite  = "WriteBudget"
	actionDelete = "DeleteBudget"
)

func (r *Reconciler) recordCreated(d *disruption.Decision) {
	r.Recorder.Eventf(ownerReference(d.Budget), budgetReference(d.Budget), v1.EventTypeNormal, eventBudgetCreated, actionWrite,
		"Created PodDisruptionBudget %s for group %s", d.Budget.Name, d.Group.Name)
}

func (r *Reconciler) recordDeleted(budget *policyv1.PodDisruptionBudget) {
	r.Recorder.Eventf(ownerReference(budget), budgetReference(budget), v1.EventTypeNormal, eventBudgetDeleted, actionDelete,
		"Deleted PodDisruptionBudget %s", budget.Name)
}

// recordRefused shortens the message, since the API server refuses an Event whose note has over 1,024 bytes.
func (r *Reconciler) recordRefused(d *disruption.Decision) {
	r.Recorder.Eventf(ownerReference(d.Budget), budgetReference(d.Budget), v1.EventTypeWarning, eventBudgetRefused, actionWrite,
		"%.800s", d.Message)
}

func budgetReference(budget *policyv1.PodDisruptionBudget) *v1.ObjectReference {
	return &v1.ObjectReference{
		APIVersion: policyv1.SchemeGroupVersion.String(),
		Kind:       "PodDisruptionBudget",
		Namespace:  budget.Namespace,
		Name:       budget.Name,
	}
}

// ownerReference refers to a budget's first owner, or to the budget itself if it has none.
func ownerReference(budget *policyv1.PodDisruptionBudget) *v1.ObjectReference {
	if len(budget.OwnerReferences) == 0 {
		return budgetReference(budget)
	}
	owner := budget.OwnerReferences[0]
	return &v1.ObjectReference{
		APIVersion: owner.APIVersion,
		Kind:       owner.Kind,
		Namespace:  budget.Namespace,
		Name:       owner.Name,
		UID:        owner.UID,
	}
}
