package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// longestBackdating allows for a peer whose clock is behind.
const longestBackdating = time.Hour

// Pair is a certificate and its private key.
type Pair struct {
	Certificate *x509.Certificate
	// CertificatePEM and KeyPEM are what is stored. A new key is in PKCS #8.
	CertificatePEM []byte
	KeyPEM         []byte

	key crypto.PrivateKey
}

// ParsePair reads a stored pair as a server would. It fails if the key is not the certificate's.
func ParsePair(certificatePEM, keyPEM []byte) (*Pair, error) {
	loaded, err := tls.X509KeyPair(certificatePEM, keyPEM)
	if err != nil {
		return nil, err
	}
	return &Pair{Certificate: loaded.Leaf, CertificatePEM: certificatePEM, KeyPEM: keyPEM, key: loaded.PrivateKey}, nil
}

// newPair makes a key, and a certificate for it. Without a signer, the key signs for itself.
func newPair(template *x509.Certificate, signer *Pair) (*Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if signer == nil {
		signer = &Pair{Certificate: template, key: key}
	}
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, signer.Certificate, key.Public(), signer.key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: keyutil.PrivateKeyBlockType, Bytes: keyDER})
	return ParsePair(encodeCertificate(certificateDER), keyPEM)
}

// Lifetime returns how long the certificate is valid in all.
func (p *Pair) Lifetime() time.Duration { return p.Certificate.NotAfter.Sub(p.Certificate.NotBefore) }

// After returns when a share of the certificate's life, such as 2 of 3 parts, has gone by. It is a whole second.
func (p *Pair) After(parts, of time.Duration) time.Time {
	share := p.Lifetime() / of * parts
	return p.Certificate.NotBefore.Add(share.Round(time.Second))
}

// IssuedAt returns when the certificate was made.
func (p *Pair) IssuedAt() time.Time { return p.Certificate.NotBefore.Add(backdating(p.Lifetime())) }

// IsValidAt reports whether a time is within the certificate's life.
func (p *Pair) IsValidAt(now time.Time) bool {
	return !now.Before(p.Certificate.NotBefore) && now.Before(p.Certificate.NotAfter)
}

// validity returns the bounds of a certificate that is made now. They are whole seconds, as in the certificate.
func validity(now time.Time, lifetime time.Duration) (notBefore, notAfter time.Time) {
	notBefore = now.Truncate(time.Second).Add(-backdating(lifetime))
	return notBefore, notBefore.Add(lifetime.Truncate(time.Second))
}

// backdating is part of the lifetime, so it is small beside that.
func backdating(lifetime time.Duration) time.Duration {
	return min(longestBackdating, lifetime/20).Truncate(time.Second)
}
