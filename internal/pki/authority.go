package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"slices"
	"time"
)

// AuthorityLifetime is how long a CA lasts.
const AuthorityLifetime = 10 * 365 * 24 * time.Hour

// organization is in the subject of each CA that is made here.
const organization = "Berth"

// Authority is a CA that can sign.
type Authority struct{ *Pair }

// NewAuthority makes a CA. It can sign no other CA.
func NewAuthority(name string, now time.Time) (*Authority, error) {
	// Some libraries look for a signer by its name alone. The time keeps a CA apart from the one that it replaces.
	subject := pkix.Name{Organization: []string{organization}, CommonName: name, SerialNumber: now.UTC().Format("20060102-150405")}
	template := &x509.Certificate{
		Subject:               subject,
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	template.NotBefore, template.NotAfter = validity(now, AuthorityLifetime)
	pair, err := newPair(template, nil)
	if err != nil {
		return nil, err
	}
	return &Authority{Pair: pair}, nil
}

// ParseAuthority reads a stored CA, which may have expired.
func ParseAuthority(certificatePEM, keyPEM []byte) (*Authority, error) {
	pair, err := ParsePair(certificatePEM, keyPEM)
	if err != nil {
		return nil, err
	}
	usage := pair.Certificate.KeyUsage
	maySign := usage == 0 || usage&x509.KeyUsageCertSign != 0
	if !pair.Certificate.IsCA || !maySign {
		return nil, errors.New("the certificate is not that of a CA which may sign others")
	}
	return &Authority{Pair: pair}, nil
}

// IsBerths reports whether the CA says that it was made by [NewAuthority].
func (a *Authority) IsBerths() bool {
	return slices.Contains(a.Certificate.Subject.Organization, organization)
}

// Issue signs a certificate for a new key. It ends with the CA, if that is sooner than the request asks.
func (a *Authority) Issue(request Request, now time.Time) (*Pair, error) {
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: request.commonName()},
		DNSNames:              request.DNSNames,
		IPAddresses:           request.IPAddresses,
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           request.Usages,
		BasicConstraintsValid: true,
	}
	template.NotBefore, template.NotAfter = validity(now, request.Lifetime)
	if template.NotAfter.After(a.Certificate.NotAfter) {
		template.NotAfter = a.Certificate.NotAfter
	}
	return newPair(template, a.Pair)
}

// Signed reports whether the pair's certificate is this CA's work.
func (a *Authority) Signed(pair *Pair) bool {
	return pair.Certificate.CheckSignatureFrom(a.Certificate) == nil
}
