package noderequest

import (
	"context"

	v1 "k8s.io/api/core/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/controller"
)

// +kubebuilder:rbac:groups="",resources=resourcequotas,verbs=list;watch

// quotas keeps a tenant from getting nodes for pods that its ResourceQuotas would never admit. A member that has a pod has
// been charged already, so this is only about the others. It is for one pass.
type quotas struct {
	client    client.Client
	evaluator quota.Evaluator
	// promised has, by namespace, the model of each absent member that has a stand-in so far.
	promised map[string][]*v1.Pod
}

func (r *Reconciler) newQuotas() *quotas {
	return &quotas{client: r.Client, evaluator: core.NewPodEvaluator(nil, r.Clock), promised: map[string][]*v1.Pod{}}
}

// fits reports whether one more pod like the model would be admitted. It is false if the quotas cannot be read.
func (q *quotas) fits(ctx context.Context, model *v1.Pod) bool {
	var list v1.ResourceQuotaList
	if err := q.client.List(ctx, &list, client.InNamespace(model.Namespace)); err != nil {
		return false
	}
	for i := range list.Items {
		limit := &list.Items[i]
		own := quota.RemoveZeros(controller.QuotaUsage(q.evaluator, limit, model))
		promised := controller.QuotaUsage(q.evaluator, limit, q.promised[model.Namespace]...)
		total := quota.Add(limit.Status.Used, quota.Add(promised, own))
		fits, _ := quota.LessThanOrEqual(quota.Mask(total, quota.ResourceNames(own)), limit.Status.Hard)
		if !fits {
			return false
		}
	}
	return true
}

func (q *quotas) charge(s *standIn) {
	if s.Absent {
		q.promised[s.model.Namespace] = append(q.promised[s.model.Namespace], s.model)
	}
}
