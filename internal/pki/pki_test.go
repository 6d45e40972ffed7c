package pki

import (
	"bytes"
	"crypto/x509"
	"net"
	"slices"
	"strings"
	"testing"
	"time"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serving(names ...string) Request {
	return Request{DNSNames: names, Usages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, Lifetime: 90 * 24 * time.Hour}
}

func verify(pair *Pair, bundle []byte, name string, at time.Time) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	_, err := pair.Certificate.Verify(x509.VerifyOptions{Roots: roots, DNSName: name, CurrentTime: at})
	return err
}

func TestACertificateIsGoodOnlyForItsNamesUnderItsCA(t *testing.T) {
	authority, namesake := must(NewAuthority("shop", start)), must(NewAuthority("shop", start))
	long := strings.Repeat("a", 63) + ".shop.svc"
	request := serving(long, "*.db.shop.svc")
	request.IPAddresses = []net.IP{net.ParseIP("10.0.0.7")}
	pair := must(authority.Issue(request, start))

	for name, want := range map[string]bool{long: true, "0.db.shop.svc": true, "10.0.0.7": true, "db.shop.svc": false} {
		if err := verify(pair, authority.CertificatePEM, name, start); (err == nil) != want {
			t.Errorf("for %s: %v", name, err)
		}
	}
	if verify(pair, namesake.CertificatePEM, long, start) == nil || namesake.Signed(pair) || !authority.Signed(pair) {
		t.Error("the certificate is not its own CA's alone")
	}
	if name := pair.Certificate.Subject.CommonName; name != "" {
		t.Errorf("the common name is %q, which is too long", name)
	}
	if _, err := ParseAuthority(pair.CertificatePEM, pair.KeyPEM); err == nil {
		t.Error("the certificate passes for a CA")
	}
	if _, err := ParsePair(pair.CertificatePEM, authority.KeyPEM); err == nil {
		t.Error("the certificate is read with another key")
	}
}

func TestACAWhoseSignatureNobodyWouldAcceptIsNotRead(t *testing.T) {
	for usage, want := range map[x509.KeyUsage]bool{0: true, x509.KeyUsageCertSign: true, x509.KeyUsageDigitalSignature: false} {
		stored := must(newPair(&x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: usage}, nil))
		if _, err := ParseAuthority(stored.CertificatePEM, stored.KeyPEM); (err == nil) != want {
			t.Errorf("with the key usage %b: %v", usage, err)
		}
	}
}

func TestACertificateLastsWhatWasAskedAndNoLongerThanItsCA(t *testing.T) {
	authority := must(NewAuthority("shop", start))
	for _, lifetime := range []time.Duration{10 * time.Second, 61 * time.Second, time.Hour, 2160 * time.Hour, 43800 * time.Hour} {
		now := start.Add(999 * time.Millisecond)
		pair := must(authority.Issue(Request{CommonName: "db", Lifetime: lifetime}, now))
		if pair.Lifetime() != lifetime || !pair.IsValidAt(now) || !pair.IssuedAt().Equal(start) {
			t.Errorf("for %s it lasts from %s to %s", lifetime, pair.Certificate.NotBefore, pair.Certificate.NotAfter)
		}
		if left := pair.Certificate.NotAfter.Sub(pair.After(2, 3)); (left - lifetime/3).Abs() > time.Second {
			t.Errorf("after two thirds of %s, %s are left", lifetime, left)
		}
	}

	end := authority.Certificate.NotAfter
	if late := must(authority.Issue(serving("db"), end.Add(-24*time.Hour))); !late.Certificate.NotAfter.Equal(end) {
		t.Errorf("a certificate ends at %s, and its CA at %s", late.Certificate.NotAfter, end)
	}
}

func TestARequestIsMetOnlyByItsOwnNames(t *testing.T) {
	pair := must(must(NewAuthority("shop", start)).Issue(serving("a", "b", "c"), start))
	for name, tc := range map[string]struct {
		change func(*Request)
		want   bool
	}{
		"the same":          {change: func(*Request) {}, want: true},
		"another order":     {change: func(r *Request) { r.DNSNames = []string{"a", "c", "b", "c"} }, want: true},
		"one name fewer":    {change: func(r *Request) { r.DNSNames = r.DNSNames[:2] }},
		"one name more":     {change: func(r *Request) { r.DNSNames = append(r.DNSNames, "d") }},
		"an address":        {change: func(r *Request) { r.IPAddresses = []net.IP{net.IPv6loopback} }},
		"another subject":   {change: func(r *Request) { r.CommonName = "b" }},
		"for a client, too": {change: func(r *Request) { r.Usages = append(r.Usages, x509.ExtKeyUsageClientAuth) }},
	} {
		request := serving("a", "b", "c")
		tc.change(&request)
		if got := request.IsMetBy(pair); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestABundleHasTheNewCAFirstAndEachOnce(t *testing.T) {
	a, b, c := must(NewAuthority("a", start)), must(NewAuthority("b", start)), must(NewAuthority("c", start))
	one := Bundle{b.Certificate, c.Certificate}.Beside(a)
	other := ParseBundle(slices.Concat(c.CertificatePEM, a.CertificatePEM, b.CertificatePEM, c.CertificatePEM)).Beside(a)
	if !bytes.Equal(one, other) || !bytes.HasPrefix(one, a.CertificatePEM) || len(ParseBundle(one)) != 3 {
		t.Errorf("got\n%s\nand\n%s", one, other)
	}
}
