package certificate

import (
	"crypto/x509"
	"time"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/pki"
)

// The CA's keys in the Secret.
const (
	authorityKey        = "ca.crt"
	authorityPrivateKey = "ca.key"
)

// Issuer makes and checks what is in the Secret.
type Issuer struct {
	// AuthorityName is the CA's, and DNSName the servers'.
	AuthorityName string
	DNSName       string
	// Lifetime is how long a certificate lasts.
	Lifetime time.Duration
}

func (i Issuer) request() pki.Request {
	return pki.Request{DNSNames: []string{i.DNSName}, Usages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, Lifetime: i.Lifetime}
}

// hasLastingAuthority reports whether the CA, with its key, is good for a whole certificate more.
func (i Issuer) hasLastingAuthority(secret *v1.Secret, now time.Time) bool {
	authority, err := authorityIn(secret)
	return err == nil && authority.IsValidAt(now.Add(i.Lifetime))
}

// renewalOf returns when a certificate has half a lifetime left.
func (i Issuer) renewalOf(pair *pki.Pair) time.Time {
	return pair.Certificate.NotAfter.Add(-i.Lifetime / 2)
}

// hasLastingCertificate reports whether the certificate is the CA's, is for the servers, and is not yet due for renewal.
func (i Issuer) hasLastingCertificate(secret *v1.Secret, now time.Time) bool {
	pair, isSigned := signedByAuthority(secret)
	return isSigned && i.request().IsMetBy(pair) && pair.IsValidAt(now) && now.Before(i.renewalOf(pair))
}

// newAuthority leaves the certificate, which the servers go on presenting.
func (i Issuer) newAuthority(secret *v1.Secret, now time.Time) error {
	authority, err := pki.NewAuthority(i.AuthorityName, now)
	if err != nil {
		return err
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	secret.Data[authorityKey] = authority.CertificatePEM
	secret.Data[authorityPrivateKey] = authority.KeyPEM
	return nil
}

func (i Issuer) newCertificate(secret *v1.Secret, now time.Time) error {
	authority, err := authorityIn(secret)
	if err != nil {
		return err
	}
	pair, err := authority.Issue(i.request(), now)
	if err != nil {
		return err
	}
	secret.Data[v1.TLSCertKey] = pair.CertificatePEM
	secret.Data[v1.TLSPrivateKeyKey] = pair.KeyPEM
	return nil
}

func authorityIn(secret *v1.Secret) (*pki.Authority, error) {
	return pki.ParseAuthority(secret.Data[authorityKey], secret.Data[authorityPrivateKey])
}

func pairIn(secret *v1.Secret) (*pki.Pair, error) {
	return pki.ParsePair(secret.Data[v1.TLSCertKey], secret.Data[v1.TLSPrivateKeyKey])
}

// signedByAuthority returns the Secret's certificate, and whether its CA has signed that.
func signedByAuthority(secret *v1.Secret) (pair *pki.Pair, isSigned bool) {
	authority, authorityErr := authorityIn(secret)
	pair, pairErr := pairIn(secret)
	if authorityErr != nil || pairErr != nil {
		return nil, false
	}
	return pair, authority.Signed(pair)
}
