package certificate

import (
	"github.com/prometheus/client_golang/prometheus"
	v1 "k8s.io/api/core/v1"
)

// NewRenewalGauge returns a gauge for [Reconciler.Renewal]. It has no series until there is a certificate.
func NewRenewalGauge() *prometheus.GaugeVec {
	return prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "berth_controller_certificate_renewal_timestamp_seconds",
		Help: "When the certificate of the webhooks and the API is due for renewal, if Berth issues it.",
	}, nil)
}

func (r *Reconciler) observe(secret *v1.Secret) {
	pair, err := pairIn(secret)
	if err == nil {
		r.Renewal.WithLabelValues().Set(float64(r.Issuer.renewalOf(pair).Unix()))
	}
}
