package certificate

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/pki"
)

const (
	lifetime = 90 * 24 * time.Hour
	dnsName  = "berth-controller.berth-system.svc"
	// The slowest API server and kubelet that the waits are for.
	watchDelay = 4 * time.Second
	mountDelay = 90 * time.Second
)

// world has an empty Secret and a webhook configuration.
type world struct {
	t        *testing.T
	client   client.Client
	clock    *clocktesting.FakeClock
	secret   *v1.Secret
	webhooks *admissionv1.MutatingWebhookConfiguration
	writes   int
	// refusal is the answer to a write of the webhook configuration.
	refusal error
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{
		t:      t,
		clock:  clocktesting.NewFakeClock(time.Now().Truncate(time.Second)),
		secret: &v1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "berth-system", Name: "tls"}},
		webhooks: &admissionv1.MutatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: "berth"},
			Webhooks:   []admissionv1.MutatingWebhook{{Name: "pods"}},
		},
	}
	byName := func(object client.Object) []string { return []string{object.GetName()} }
	w.client = fake.NewClientBuilder().WithObjects(w.secret, w.webhooks).
		WithIndex(w.secret, "metadata.name", byName).WithIndex(w.webhooks, "metadata.name", byName).
		WithInterceptorFuncs(interceptor.Funcs{Update: w.update}).Build()
	return w
}

func (w *world) update(ctx context.Context, store client.WithWatch, object client.Object, options ...client.UpdateOption) error {
	if object.GetName() == w.webhooks.Name && w.refusal != nil {
		return w.refusal
	}
	w.writes++
	return store.Update(ctx, object, options...)
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) newReplica() *Reconciler {
	return &Reconciler{
		Writer:   w.client,
		Reader:   w.client,
		Clock:    w.clock,
		Secret:   client.ObjectKeyFromObject(w.secret),
		Issuer:   Issuer{AuthorityName: "berth-ca", DNSName: dnsName, Lifetime: lifetime},
		Trusting: []Truster{{Kind: MutatingWebhooks, Name: w.webhooks.Name}},
		Renewal:  NewRenewalGauge(),
	}
}

// pass reconciles once, and reads the objects again.
func (w *world) pass(r *Reconciler) (wait time.Duration, err error) {
	w.t.Helper()
	result, err := r.Reconcile(w.t.Context(), reconcile.Request{})
	w.must(w.client.Get(w.t.Context(), client.ObjectKeyFromObject(w.secret), w.secret))
	w.must(w.client.Get(w.t.Context(), client.ObjectKeyFromObject(w.webhooks), w.webhooks))
	return result.RequeueAfter, err
}

func (w *world) mustPass(r *Reconciler) time.Duration {
	w.t.Helper()
	wait, err := w.pass(r)
	w.must(err)
	return wait
}

func (w *world) bundle() []byte      { return bytes.Clone(w.webhooks.Webhooks[0].ClientConfig.CABundle) }
func (w *world) certificate() []byte { return bytes.Clone(w.secret.Data[v1.TLSCertKey]) }

// verify checks a certificate as an API server with a bundle would.
func (w *world) verify(certificate, bundle []byte) error {
	parsed, certErr := cert.ParseCertsPEM(certificate)
	roots, rootsErr := cert.NewPoolFromBytes(bundle)
	if err := errors.Join(certErr, rootsErr); err != nil {
		return err
	}
	_, err := parsed[0].Verify(x509.VerifyOptions{DNSName: dnsName, Roots: roots, CurrentTime: w.clock.Now()})
	return err
}

func TestTheFirstCertificateComesAtOnceAndIsRenewedHalfway(t *testing.T) {
	w := newWorld(t)
	r := w.newReplica()
	w.mustPass(r)
	first, bundle, writes := w.certificate(), w.bundle(), w.writes
	w.must(w.verify(first, bundle))

	began := w.clock.Now()
	for bytes.Equal(w.certificate(), first) && w.clock.Since(began) < lifetime {
		w.clock.Step(w.mustPass(r))
	}

	if took := w.clock.Since(began); (took-lifetime/2).Abs() > longestWait || w.writes != writes+1 {
		t.Errorf("the renewal came after %s and %d writes, want about %s and 1", took, w.writes-writes, lifetime/2)
	}
	w.must(w.verify(w.certificate(), bundle))

	w.mustPass(r)
	due := time.Unix(int64(testutil.ToFloat64(r.Renewal)), 0)
	expiry := pki.ParseBundle(w.certificate())[0].NotAfter
	if want := expiry.Add(-lifetime / 2); !due.Equal(want) {
		t.Errorf("the metric has the next renewal at %s, want %s", due, want)
	}
}

// storeRSAKeys fills the Secret as an installed controller's may be, with RSA keys in PKCS #1. It returns the CA.
func (w *world) storeRSAKeys() []byte {
	w.t.Helper()
	newKey := func() (*rsa.PrivateKey, []byte) {
		key, err := rsa.GenerateKey(rand.Reader, 2048)
		w.must(err)
		encoded, err := keyutil.MarshalPrivateKeyToPEM(key)
		w.must(err)
		return key, encoded
	}
	began := w.clock.Now().Add(-time.Hour)
	caKey, caKeyPEM := newKey()
	ca, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "berth-ca", NotBefore: began}, caKey)
	w.must(err)

	key, keyPEM := newKey()
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: dnsName},
		DNSNames:    []string{dnsName},
		NotBefore:   began,
		NotAfter:    w.clock.Now().Add(lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, ca, key.Public(), caKey)
	w.must(err)

	w.secret.Data = map[string][]byte{
		authorityKey:        pki.Bundle{ca}.PEM(),
		authorityPrivateKey: caKeyPEM,
		v1.TLSCertKey:       pki.Bundle{{Raw: signed}}.PEM(),
		v1.TLSPrivateKeyKey: keyPEM,
	}
	w.must(w.client.Update(w.t.Context(), w.secret))
	return pki.Bundle{ca}.PEM()
}

func TestAStoredRSACertificateIsKeptUntilItIsDueAndItsCAGoesOnSigning(t *testing.T) {
	w := newWorld(t)
	authority := w.storeRSAKeys()
	stored, version := w.certificate(), w.secret.ResourceVersion
	r := w.newReplica()

	w.mustPass(r)
	if w.secret.ResourceVersion != version {
		t.Error("the Secret was written, though its certificate is good")
	}

	w.clock.Step(lifetime / 2)
	w.mustPass(r)
	if bytes.Equal(w.certificate(), stored) {
		t.Error("the certificate was not renewed")
	}
	w.must(w.verify(w.certificate(), authority))
	if !bytes.Equal(w.bundle(), authority) {
		t.Errorf("the API server trusts %d CAs, want the stored one alone", len(pki.ParseBundle(w.bundle())))
	}
}

// moment is what was stored at one time.
type moment struct{ certificate, bundle []byte }

func TestEveryCertificateThatMayBeMountedIsTrustedWhileTheCAIsReplaced(t *testing.T) {
	for name, cause := range map[string]func(w *world){
		"it is about to expire": func(w *world) {
			w.clock.Step(pki.AuthorityLifetime - lifetime - 2*time.Hour)
			w.mustPass(w.newReplica())
			w.clock.Step(2 * time.Hour)
		},
		"its key is removed": func(w *world) {
			delete(w.secret.Data, authorityPrivateKey)
			w.must(w.client.Update(w.t.Context(), w.secret))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.mustPass(w.newReplica())
			cause(w)
			w.wantSeamlessChangeover(moment{certificate: w.certificate(), bundle: w.bundle()})
		})
	}

	t.Run("the Secret is emptied", func(t *testing.T) {
		w := newWorld(t)
		w.mustPass(w.newReplica())
		before := moment{certificate: w.certificate(), bundle: w.bundle()}
		w.secret.Data = nil
		w.must(w.client.Update(t.Context(), w.secret))
		w.wantSeamlessChangeover(before)
	})
}

// wantSeamlessChangeover has two replicas take turns, a second apart. One of them is replaced after its first turn.
func (w *world) wantSeamlessChangeover(before moment) {
	w.t.Helper()
	replicas := []*Reconciler{w.newReplica(), w.newReplica()}
	history := []moment{before}
	ago := func(d time.Duration) moment { return history[max(0, len(history)-1-int(d.Seconds()))] }
	for second := range int((longestOverlap + 3*longestSettling).Seconds()) {
		w.mustPass(replicas[second%2])
		if second == 0 {
			replicas[0] = w.newReplica()
		}
		now := moment{certificate: w.certificate(), bundle: w.bundle()}
		if len(now.certificate) == 0 {
			now.certificate = before.certificate // A server keeps the last that it has read.
		}
		history = append(history, now)

		if err := w.verify(now.certificate, ago(watchDelay).bundle); err != nil {
			w.t.Fatalf("at second %d, a slow API server refuses a replica with a quick kubelet: %v", second, err)
		}
		if err := w.verify(ago(mountDelay).certificate, now.bundle); err != nil {
			w.t.Fatalf("at second %d, a quick API server refuses a replica with a slow kubelet: %v", second, err)
		}
		w.clock.Step(time.Second)
	}
	if w.verify(before.certificate, w.bundle()) == nil || !bytes.Equal(w.bundle(), w.secret.Data[authorityKey]) {
		w.t.Errorf("in the end %d CAs are trusted, want the new one alone", len(pki.ParseBundle(w.bundle())))
	}
}

func TestANewCASignsNothingUntilItIsTrusted(t *testing.T) {
	w := newWorld(t)
	r := w.newReplica()
	w.mustPass(r)
	old := w.certificate()
	delete(w.secret.Data, authorityPrivateKey)
	w.must(w.client.Update(t.Context(), w.secret))
	w.refusal = errors.New("forbidden")

	for range 2 {
		if _, err := w.pass(r); !errors.Is(err, w.refusal) || !bytes.Equal(w.certificate(), old) {
			t.Fatalf("the pass gave %v, want the refusal and the old certificate", err)
		}
		w.clock.Step(time.Hour)
	}

	w.refusal = nil
	w.clock.Step(w.mustPass(r))
	w.mustPass(r)
	w.must(w.verify(w.certificate(), w.secret.Data[authorityKey]))
	w.must(w.verify(old, w.bundle()))
}
