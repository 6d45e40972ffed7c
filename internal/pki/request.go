package pki

import (
	"crypto/x509"
	"net"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// longestCommonName is the limit of RFC 5280.
const longestCommonName = 64

// Request says what a certificate is to be good for.
type Request struct {
	// CommonName may be empty. It is then the first of DNSNames, if that is short enough.
	CommonName  string
	DNSNames    []string
	IPAddresses []net.IP
	Usages      []x509.ExtKeyUsage
	Lifetime    time.Duration
}

func (r Request) commonName() string {
	if r.CommonName == "" && len(r.DNSNames) > 0 && len(r.DNSNames[0]) <= longestCommonName {
		return r.DNSNames[0]
	}
	return r.CommonName
}

// IsMetBy reports whether a pair has the request's names and usages, and no others. It does not look at times.
func (r Request) IsMetBy(pair *Pair) bool {
	has := pair.Certificate
	return has.Subject.CommonName == r.commonName() &&
		sets.New(has.DNSNames...).Equal(sets.New(r.DNSNames...)) &&
		slices.EqualFunc(has.IPAddresses, r.IPAddresses, net.IP.Equal) &&
		slices.Equal(has.ExtKeyUsage, r.Usages)
}
