package integration

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/observe"
)

// awaitBudgets waits until Berth's budgets have these minimums, and the disruption controller has seen them.
func (w *world) awaitBudgets(minAvailable ...int) (budgets []policyv1.PodDisruptionBudget) {
	w.t.Helper()
	w.eventually(fmt.Sprint("Berth's budgets ask for ", minAvailable), func() bool {
		list, err := w.Client.PolicyV1().PodDisruptionBudgets(w.namespace).
			List(w.ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=berth-controller"})
		w.must(err)
		budgets = list.Items
		return slices.EqualFunc(budgets, minAvailable, func(b policyv1.PodDisruptionBudget, want int) bool {
			return b.Spec.MinAvailable.IntValue() == want && b.Status.ObservedGeneration == b.Generation
		})
	})
	return budgets
}

func TestConcurrentEvictionsLeaveTheQuorum(t *testing.T) {
	w := newControlledWorld(t)
	w.addZones(zones{"a": 2, "b": 2, "c": 2})
	w.applyPolicy("db", "disruptionBudget: true")
	w.statefulSet("db", 5, parallel, slowToStop)
	members := w.awaitRunning("db", 5)
	w.eventually("the budget counts five members", func() bool { return w.awaitBudgets(3)[0].Status.CurrentHealthy == 5 })

	errs := make([]error, len(members))
	var evictions sync.WaitGroup
	for i, pod := range members {
		evictions.Go(func() {
			errs[i] = w.Client.CoreV1().RESTClient().Post().Namespace(w.namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
				MaxRetries(0).Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: pod.Name}}).Do(w.ctx).Error()
		})
	}
	evictions.Wait()
	if refused := observe.Only(errs, apierrors.IsTooManyRequests); len(refused) != 3 {
		t.Errorf("the evictions gave %v, want three refused", errs)
	}
	w.wantUnevicted(3, members...)
}

func TestABudgetFollowsTheDeclaredSizeAndThePolicy(t *testing.T) {
	w := newControlledWorld(t)
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.applyPolicy("db", "disruptionBudget: true")
	w.statefulSet("db", 3)
	budget := w.awaitBudgets(2)[0]
	if !metav1.IsControlledBy(&budget, w.getPolicy("db")) || len(budget.Finalizers) > 0 {
		t.Errorf("the budget has the owners %v and the finalizers %v", budget.OwnerReferences, budget.Finalizers)
	}
	w.awaitRunning("db", 3)

	w.denyCreation("db-3")
	w.scale("db", 5)
	w.awaitBudgets(3)
	w.must(w.Client.PolicyV1().PodDisruptionBudgets(w.namespace).Delete(w.ctx, budget.Name, metav1.DeleteOptions{}))
	w.awaitBudgets(3)
	w.runKubectl("label", "pdb", budget.Name, "-n", w.namespace, "app.kubernetes.io/managed-by-")
	w.awaitBudgets(3)

	w.scale("db", 2)
	w.awaitCondition("db", "DisruptionBudgets", metav1.ConditionFalse, "WouldBlockDrains", "2 of its 2 members")
	w.awaitBudgets()
	w.applyPolicy("db", "disruptionBudget: true, quorum: AnyCopy")
	w.awaitBudgets(1)
	w.applyPolicy("db", "quorum: AnyCopy")
	w.awaitBudgets()
}

func TestABudgetMakesWayForAnother(t *testing.T) {
	w := newControlledWorld(t)
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.applyPolicy("db", "disruptionBudget: true")
	w.statefulSet("db", 3, parallel)
	w.awaitBudgets(2)

	w.must(w.Apply(w.ctx, w.namespace,
		[]byte("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: mine}, spec: {maxUnavailable: 1, selector: {}}}")))
	w.awaitCondition("db", "DisruptionBudgets", metav1.ConditionFalse, "CoveredByAnother", "mine")
	w.awaitBudgets()

	w.must(w.Client.PolicyV1().PodDisruptionBudgets(w.namespace).Delete(w.ctx, "mine", metav1.DeleteOptions{}))
	w.awaitBudgets(2)
	w.awaitCondition("db", "DisruptionBudgets", metav1.ConditionTrue, "Kept")
}

func TestAnOperatorsBudgetCountsNoLookAlike(t *testing.T) {
	w := newControlledWorld(t)
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.declare(cnpgCluster, "db", "", "instances: 2")
	w.pod("pooler", withLabels("cnpg.io/cluster=db cnpg.io/podRole=pooler"))
	w.cnpgInstance("db-1")
	w.cnpgInstance("db-2")
	w.awaitRunning("", 3)
	w.applyPolicy("db", "disruptionBudget: true")
	if status := w.awaitBudgets(1)[0].Status; status.CurrentHealthy != 2 {
		t.Errorf("the budget counts %d pods, want the 2 instances", status.CurrentHealthy)
	}
}
