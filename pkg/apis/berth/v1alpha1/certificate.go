package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// AuthoritySecretName is the Secret in which berth-operator keeps a namespace's CA.
	AuthoritySecretName = "berth-ca"
	// AnnotationCertificate on a Secret names the Certificate that may write it.
	AnnotationCertificate = "berth.dev/certificate"

	// ConditionReady is true of a Certificate whose Secret is fit to use, and of a ServiceScaffold whose parts are all in place.
	ConditionReady = "Ready"
	// ConditionUpToDate is true of a Certificate for which nothing is due.
	ConditionUpToDate = "UpToDate"
)

// DNSName is a host name, whose first label may be *.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:XValidation:rule="self.matches('^([*][.])?[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$')",message="must be a host name in lower case, such as db.shop.svc or *.db.shop.svc, with no scheme, port or final dot"
// +kubebuilder:validation:XValidation:rule="!self.matches('^[0-9.]+$')",message="is an address, which goes in spec.ipAddresses"
type DNSName string

// IPAddress is one of IPv4 or IPv6.
// +kubebuilder:validation:MaxLength=45
// +kubebuilder:validation:XValidation:rule="isIP(self)",message="must be an IP address, such as 10.0.0.7 or fd00::7, with no mask or port"
type IPAddress string

// CertificateSpec says which names a certificate has, and where it goes.
// +kubebuilder:validation:XValidation:rule="size(self.?dnsNames.orValue([])) > 0 || size(self.?ipAddresses.orValue([])) > 0 || (has(self.commonName) && size(self.commonName) > 0)",message="needs a name, such as db.shop.svc, unless spec.ipAddresses or spec.commonName is set",fieldPath=".dnsNames"
type CertificateSpec struct {
	// secretName is the Secret to keep, in the same namespace. It has the type kubernetes.io/tls, and the keys tls.crt, tls.key
	// and ca.crt. It cannot be changed.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="!format.dns1123Subdomain().validate(self).hasValue()",message="must be the name of a Secret, in lower-case letters, digits, dashes and dots"
	// +kubebuilder:validation:XValidation:rule="self != 'berth-ca'",message="must not be berth-ca, which holds the namespace's CA"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed, since pods would go on mounting a Secret that is no longer renewed; create another Certificate"
	SecretName string `json:"secretName"`

	// dnsNames are up to 100 host names by which clients call the server. The first label of one may be *.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	DNSNames []DNSName `json:"dnsNames,omitempty"`

	// ipAddresses are up to 100 addresses by which they do.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	IPAddresses []IPAddress `json:"ipAddresses,omitempty"`

	// commonName is the subject's name, which some servers take for the user name of a client. The default is the first of
	// dnsNames, unless that has over 64 characters.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^[ -~]*$')",message="must be in printable ASCII"
	CommonName string `json:"commonName,omitempty"`

	// duration is how long each certificate lasts. It is renewed after two thirds of that. The default is 2160h, which is 90
	// days. Below 15m, a kubelet may not have mounted the next one in time.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,9}s|[0-9]{1,7}m([0-9]{1,7}s)?|[0-9]{1,5}h([0-9]{1,5}m)?([0-9]{1,5}s)?)$') && duration(self) >= duration('10s') && duration(self) <= duration('43800h')",message="must be a duration from 10s to 43800h in whole hours, minutes and seconds, such as 2160h for 90 days"
	Duration *metav1.Duration `json:"duration,omitempty"`
}

// CertificateStatus describes the certificate that is in the Secret.
type CertificateStatus struct {
	// observedGeneration is the generation of the spec that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// renewalTime is when the certificate is due to be renewed.
	// +optional
	RenewalTime *metav1.Time `json:"renewalTime,omitempty"`

	// notAfter is when it expires.
	// +optional
	NotAfter *metav1.Time `json:"notAfter,omitempty"`

	// authorityNotAfter is when the namespace's CA expires. It is replaced a year before.
	// +optional
	AuthorityNotAfter *metav1.Time `json:"authorityNotAfter,omitempty"`

	// conditions are Ready, which says that the Secret has a valid certificate with the spec's names, and UpToDate, which
	// says that no renewal or other write is due.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Certificate has berth-operator keep a TLS certificate in a Secret, for traffic inside the cluster. A CA of the namespace's
// own signs it, and it serves both servers and clients.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=berth,shortName=bcert
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Secret",type=string,JSONPath=`.spec.secretName`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="UpToDate")].reason`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.status.notAfter`
// +kubebuilder:printcolumn:name="Renewal",type=string,JSONPath=`.status.renewalTime`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="UpToDate")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Certificate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says which names the certificate has, and where it goes. dnsNames and secretName are enough.
	// +required
	Spec CertificateSpec `json:"spec"`

	// status describes the certificate that is in the Secret. It is absent unless berth-operator runs.
	// +optional
	Status CertificateStatus `json:"status,omitzero"`
}

// CertificateList is a list of Certificate objects.
// +kubebuilder:object:root=true
type CertificateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Certificate `json:"items"`
}
