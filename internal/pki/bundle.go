package pki

import (
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/cert"
)

// Bundle is a set of CAs' certificates.
type Bundle []*x509.Certificate

// ParseBundle reads certificates in PEM. A bundle that is damaged has none.
func ParseBundle(bundlePEM []byte) Bundle {
	certificates, _ := cert.ParseCertsPEM(bundlePEM)
	return certificates
}

// PEM has each certificate once and in a fixed order, so that equal bundles are equal bytes.
func (b Bundle) PEM() []byte {
	blocks := sets.New[string]()
	for _, certificate := range b {
		blocks.Insert(string(encodeCertificate(certificate.Raw)))
	}
	return []byte(strings.Join(sets.List(blocks), ""))
}

// Without returns the other CAs.
func (b Bundle) Without(authority *Authority) Bundle {
	return slices.DeleteFunc(slices.Clone(b), authority.Certificate.Equal)
}

// SignerOf returns the CA that has signed a pair's certificate, or nil if none of these has.
func (b Bundle) SignerOf(pair *Pair) *x509.Certificate {
	for _, candidate := range b {
		if pair.Certificate.CheckSignatureFrom(candidate) == nil {
			return candidate
		}
	}
	return nil
}

// Beside returns, in PEM, the CA and then the bundle's others. It is what to trust while that CA replaces them.
func (b Bundle) Beside(authority *Authority) []byte {
	return slices.Concat(encodeCertificate(authority.Certificate.Raw), b.Without(authority).PEM())
}

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})
}
