package app

import (
	"time"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	statusapi "berth.dev/berth/pkg/apis/status/v1alpha1"
)

const (
	secretName        = program + "-tls"
	authorityLifetime = 10 * 365 * 24 * time.Hour
)

// +kubebuilder:rbac:roleName=issuer,groups="",resources=secrets,verbs=list;watch,namespace=berth-system
// +kubebuilder:rbac:roleName=issuer,groups="",resources=secrets,resourceNames=berth-controller-tls,verbs=update,namespace=berth-system

// addIssuer keeps a certificate in the Secret, and renews it halfway through its life. The kubelet mounts it.
func (o *options) addIssuer(mgr manager.Manager) error {
	return rotator.AddRotator(mgr, &rotator.CertRotator{
		SecretKey:              types.NamespacedName{Namespace: o.namespace, Name: secretName},
		CertDir:                o.certDir,
		CAName:                 program + "-ca",
		CAOrganization:         "Berth",
		DNSName:                program + "." + o.namespace + ".svc",
		CaCertDuration:         authorityLifetime,
		ServerCertDuration:     o.certificateLifetime,
		LookaheadInterval:      o.certificateLifetime / 2,
		RotationCheckFrequency: o.certificateLifetime / 20,
		Webhooks:               o.trustingObjects(),
		FieldOwner:             program,
		IsReady:                make(chan struct{}),
	})
}

// +kubebuilder:rbac:roleName=issuer-for-webhooks,groups=admissionregistration.k8s.io,resources=mutatingwebhookconfigurations;validatingwebhookconfigurations,verbs=list;watch
// +kubebuilder:rbac:roleName=issuer-for-webhooks,groups=admissionregistration.k8s.io,resources=mutatingwebhookconfigurations;validatingwebhookconfigurations,resourceNames=berth-controller,verbs=update
// +kubebuilder:rbac:roleName=issuer-for-api,groups=apiregistration.k8s.io,resources=apiservices,verbs=list;watch
// +kubebuilder:rbac:roleName=issuer-for-api,groups=apiregistration.k8s.io,resources=apiservices,resourceNames=v1alpha1.status.berth.dev,verbs=update

// trustingObjects returns the objects that tell the API server which CA to trust when it calls the servers.
func (o *options) trustingObjects() []rotator.WebhookInfo {
	var trusting []rotator.WebhookInfo
	if o.webhookAddress != "" {
		trusting = append(trusting,
			rotator.WebhookInfo{Name: program, Type: rotator.Mutating},
			rotator.WebhookInfo{Name: program, Type: rotator.Validating})
	}
	if o.apiAddress != "" {
		apiService := statusapi.GroupVersion.Version + "." + statusapi.GroupVersion.Group
		trusting = append(trusting, rotator.WebhookInfo{Name: apiService, Type: rotator.APIService})
	}
	return trusting
}
