package scaffold

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	"berth.dev/berth/internal/operator"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var readyMetric = operator.Metric("berth_scaffold_ready", "1 if all the parts of a ServiceScaffold are in place, and else 0.", "scaffold")

func (r *Reconciler) collect(ctx context.Context, out chan<- prometheus.Metric) error {
	var list berth.ServiceScaffoldList
	if err := r.Client.List(ctx, &list); err != nil {
		return err
	}
	for _, scaffold := range list.Items {
		out <- operator.Flag(readyMetric, meta.IsStatusConditionTrue(scaffold.Status.Conditions, berth.ConditionReady), scaffold.Name)
	}
	return nil
}
