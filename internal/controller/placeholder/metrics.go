package placeholder

import (
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// registerMetrics is for every replica. Each counts all the placeholders that are in its cache.
func (r *Reconciler) registerMetrics() error {
	options := prometheus.GaugeOpts{
		Name: "berth_placeholders",
		Help: "Placeholder pods that keep a member's room from the default scheduler.",
	}
	count := func() float64 { return float64(len(r.placeholders(byTenant, metav1.NamespaceAll))) }
	return r.Metrics.Register(prometheus.NewGaugeFunc(options, count))
}
