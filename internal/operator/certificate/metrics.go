package certificate

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/operator"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The label of the namespace is not called namespace, which a scrape sets to the operator's own.
var (
	readyMetric = operator.Metric("berth_certificate_ready",
		"1 if a Certificate's Secret has a valid certificate with the spec's names, and else 0.", "certificate_namespace", "certificate")
	renewalMetric = operator.Metric("berth_certificate_renewal_timestamp_seconds",
		"When that certificate is due for renewal.", "certificate_namespace", "certificate")
	expiryMetric = operator.Metric("berth_certificate_expiration_timestamp_seconds",
		"When that certificate expires.", "certificate_namespace", "certificate")
	authorityExpiryMetric = operator.Metric("berth_certificate_ca_expiration_timestamp_seconds",
		"When the CA of a Certificate's namespace expires.", "certificate_namespace", "certificate")
	awaitingMetric = operator.Metric("berth_certificate_awaiting_trust",
		"1 if the CA has been replaced, and the new one is yet to sign this certificate, and else 0.", "certificate_namespace", "certificate")
)

// collect reads the Certificates' status at each scrape, so a series ends with its Certificate.
func (r *Reconciler) collect(ctx context.Context, out chan<- prometheus.Metric) error {
	var list berth.CertificateList
	if err := r.Client.List(ctx, &list); err != nil {
		return err
	}
	for _, c := range list.Items {
		out <- operator.Flag(readyMetric, meta.IsStatusConditionTrue(c.Status.Conditions, berth.ConditionReady), c.Namespace, c.Name)
		upToDate := meta.FindStatusCondition(c.Status.Conditions, berth.ConditionUpToDate)
		out <- operator.Flag(awaitingMetric, upToDate != nil && upToDate.Reason == reasonAwaitingTrust, c.Namespace, c.Name)
		for metric, at := range map[*prometheus.Desc]*metav1.Time{
			renewalMetric:         c.Status.RenewalTime,
			expiryMetric:          c.Status.NotAfter,
			authorityExpiryMetric: c.Status.AuthorityNotAfter,
		} {
			if at != nil {
				out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(at.Unix()), c.Namespace, c.Name)
			}
		}
	}
	return nil
}
