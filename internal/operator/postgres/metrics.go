package postgres

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/operator"
	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The label of the namespace is not called namespace, which a scrape sets to the operator's own.
var (
	readyMetric = operator.Metric("berth_postgres_ready",
		"1 if a PostgresCluster takes writes, and else 0. It has no series until it has had a primary.", "postgres_namespace", "postgres")
	healthyMetric = operator.Metric("berth_postgres_healthy",
		"1 if each of its instances is the primary or streams from that, and else 0.", "postgres_namespace", "postgres")
	upToDateMetric = operator.Metric("berth_postgres_up_to_date",
		"1 if its spec is in force, and else 0.", "postgres_namespace", "postgres")
	lagMetric = operator.Metric("berth_postgres_replication_lag_bytes",
		"The WAL that a standby has yet to receive. It is off by what is written in two seconds.", "postgres_namespace", "postgres", "standby")
	failoversMetric = operator.Metric("berth_postgres_failovers_total",
		"The changes of primary that the operator has seen, and had not asked for.", "postgres_namespace", "postgres")
)

// collector reads the clusters' status and their pods at each scrape, so a series ends with its object.
func (r *Reconciler) collector(pods client.Reader) operator.Collector {
	return func(ctx context.Context, out chan<- prometheus.Metric) error {
		var clusters berth.PostgresClusterList
		if err := r.Client.List(ctx, &clusters); err != nil {
			return err
		}
		for _, c := range clusters.Items {
			holds := func(conditionType string) bool { return meta.IsStatusConditionTrue(c.Status.Conditions, conditionType) }
			if c.Status.Primary != "" {
				out <- operator.Flag(readyMetric, holds(berth.ConditionReady), c.Namespace, c.Name)
			}
			out <- operator.Flag(healthyMetric, holds(berth.ConditionHealthy), c.Namespace, c.Name)
			out <- operator.Flag(upToDateMetric, holds(berth.ConditionUpToDate), c.Namespace, c.Name)
			out <- prometheus.MustNewConstMetric(failoversMetric, prometheus.CounterValue, float64(c.Status.Failovers), c.Namespace, c.Name)

			var own corev1.PodList
			if err := pods.List(ctx, &own, client.InNamespace(c.Namespace), client.MatchingLabels(selectorOf(&c))); err != nil {
				return err
			}
			for standby, lag := range lagsOf(c.Status.Primary, own.Items) {
				out <- prometheus.MustNewConstMetric(lagMetric, prometheus.GaugeValue, float64(lag), c.Namespace, c.Name, standby)
			}
		}
		return nil
	}
}

// lagsOf leaves out a standby that has not said where it is.
func lagsOf(primary string, pods []corev1.Pod) map[string]int64 {
	positions := map[string]int64{}
	for i := range pods {
		positions[pods[i].Name] = patroni.StatusOf(&pods[i]).Position
	}
	lags := map[string]int64{}
	for name, position := range positions {
		if name != primary && position > 0 && positions[primary] > 0 {
			lags[name] = max(0, positions[primary]-position)
		}
	}
	return lags
}
