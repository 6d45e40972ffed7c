package app

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"berth.dev/berth/internal/controller/certificate"
	statusapi "berth.dev/berth/pkg/apis/status/v1alpha1"
)

const secretName = program + "-tls"

// addIssuer keeps a certificate in the Secret, and renews it halfway through its life. The kubelet mounts it.
func (o *options) addIssuer(mgr manager.Manager) error {
	reconciler := &certificate.Reconciler{
		Writer: client.WithFieldOwner(mgr.GetClient(), program),
		Reader: mgr.GetAPIReader(),
		Clock:  clock.RealClock{},
		Secret: types.NamespacedName{Namespace: o.namespace, Name: secretName},
		Issuer: certificate.Issuer{
			AuthorityName: program + "-ca",
			DNSName:       program + "." + o.namespace + ".svc",
			Lifetime:      o.certificateLifetime,
		},
		Trusting: o.trustingObjects(),
		Renewal:  certificate.NewRenewalGauge(),
	}
	if err := metrics.Registry.Register(reconciler.Renewal); err != nil {
		return err
	}
	return reconciler.SetupWithManager(mgr)
}

// trustingObjects returns the objects that tell the API server which CA to trust when it calls the servers.
func (o *options) trustingObjects() []certificate.Truster {
	var trusting []certificate.Truster
	if o.webhookAddress != "" {
		trusting = append(trusting,
			certificate.Truster{Kind: certificate.MutatingWebhooks, Name: program},
			certificate.Truster{Kind: certificate.ValidatingWebhooks, Name: program})
	}
	if o.apiAddress != "" {
		apiService := statusapi.GroupVersion.Version + "." + statusapi.GroupVersion.Group
		trusting = append(trusting, certificate.Truster{Kind: certificate.APIService, Name: apiService})
	}
	return trusting
}
