package certificate

import (
	"crypto/x509"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/operator"
	"berth.dev/berth/internal/pki"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	kind            = "Certificate"
	defaultLifetime = 90 * 24 * time.Hour
)

// leaf is a Certificate with its Secret.
type leaf struct {
	certificate *berth.Certificate
	request     pki.Request
	// secret is as it is stored, or nil if there is none. It may be somebody else's.
	secret *corev1.Secret
	// obstacle is what has kept this pass from doing all that is due, if anything has.
	obstacle *obstacle
}

// requestOf relies on the checks of the CRD.
func requestOf(spec berth.CertificateSpec) pki.Request {
	request := pki.Request{
		CommonName: spec.CommonName,
		Usages:     []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		Lifetime:   defaultLifetime,
	}
	if spec.Duration != nil {
		request.Lifetime = spec.Duration.Duration
	}
	for _, name := range spec.DNSNames {
		request.DNSNames = append(request.DNSNames, string(name))
	}
	for _, address := range spec.IPAddresses {
		request.IPAddresses = append(request.IPAddresses, net.ParseIP(string(address)))
	}
	return request
}

// isOwned reports whether there is a Secret that the Certificate may write. It goes by the name and not the UID, so that a
// Certificate which is restored from a backup finds its Secret.
func (l *leaf) isOwned() bool {
	if l.secret == nil {
		return false
	}
	owner := metav1.GetControllerOf(l.secret)
	if owner == nil {
		return l.secret.Annotations[berth.AnnotationCertificate] == l.certificate.Name
	}
	return owner.APIVersion == berth.GroupVersion.String() && owner.Kind == kind && owner.Name == l.certificate.Name
}

func (l *leaf) isTaken() bool { return l.secret != nil && !l.isOwned() }

// pair returns nil unless the Secret is the Certificate's, and has a certificate with its key.
func (l *leaf) pair() *pki.Pair {
	if !l.isOwned() {
		return nil
	}
	pair, _ := pki.ParsePair(l.secret.Data[corev1.TLSCertKey], l.secret.Data[corev1.TLSPrivateKeyKey])
	return pair
}

// currentAuthority returns the CA that was the namespace's when the Secret was last written, or nil. It is the first in ca.crt.
func (l *leaf) currentAuthority() *x509.Certificate {
	if !l.isOwned() {
		return nil
	}
	bundle := pki.ParseBundle(l.secret.Data[keyAuthority])
	if len(bundle) == 0 {
		return nil
	}
	return bundle[0]
}

// wantedSecret returns the Secret with the operator's marks and a bundle. It keeps the certificate, and what others have added.
func (l *leaf) wantedSecret(bundle []byte) *corev1.Secret {
	secret := l.secret.DeepCopy()
	if secret == nil {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: l.certificate.Namespace, Name: l.certificate.Spec.SecretName}}
	}
	secret.Type = corev1.SecretTypeTLS
	metav1.SetMetaDataLabel(&secret.ObjectMeta, operator.LabelManagedBy, operator.Program)
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, berth.AnnotationCertificate, l.certificate.Name)
	if !metav1.IsControlledBy(secret, l.certificate) {
		isController := func(owner metav1.OwnerReference) bool { return owner.Controller != nil && *owner.Controller }
		secret.OwnerReferences = append(slices.DeleteFunc(secret.OwnerReferences, isController), metav1.OwnerReference{
			APIVersion: berth.GroupVersion.String(),
			Kind:       kind,
			Name:       l.certificate.Name,
			UID:        l.certificate.UID,
			Controller: new(true),
		})
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	secret.Data[keyAuthority] = bundle
	return secret
}
