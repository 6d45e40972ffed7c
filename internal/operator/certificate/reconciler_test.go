package certificate

import (
	"bytes"
	"crypto"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/pki"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestACertificateIsRenewedAtTwoThirdsWithNoWriteBefore(t *testing.T) {
	for _, lifetime := range []time.Duration{12 * time.Second, time.Hour, defaultLifetime} {
		w := newWorld(t)
		w.add("db", lasting(lifetime))
		wait := w.settle()
		first, status, writes := w.secret("db"), w.certificate("db").Status, w.writes

		for w.writes == writes && w.clock.Now().Before(status.NotAfter.Time) {
			w.clock.Step(wait)
			wait = w.settle()
		}

		if left := status.NotAfter.Sub(w.clock.Now()); left != lifetime/3 || !w.clock.Now().Equal(status.RenewalTime.Time) {
			t.Errorf("the next write came with %s of %s left, and the status had it at %s", left, lifetime, status.RenewalTime)
		}
		second := w.secret("db")
		if bytes.Equal(first.Data[corev1.TLSPrivateKeyKey], second.Data[corev1.TLSPrivateKeyKey]) {
			t.Error("the key is the same")
		}
		w.must(w.accepts(first, second, "db"))
	}
}

func TestASecretIsMendedWhateverHasHappenedToIt(t *testing.T) {
	edit := func(change func(*corev1.Secret)) func(*world) { return func(w *world) { w.editSecret("db", change) } }
	respec := func(change func(*berth.CertificateSpec)) func(*world) {
		return func(w *world) { w.editSpec("db", change) }
	}
	for name, tc := range map[string]struct {
		happen     func(*world)
		wantIssued bool
	}{
		"it is deleted":      {happen: func(w *world) { w.deleteSecret("db") }, wantIssued: true},
		"it is emptied":      {happen: edit(func(s *corev1.Secret) { s.Data = nil }), wantIssued: true},
		"its key is garbage": {happen: edit(func(s *corev1.Secret) { s.Data[corev1.TLSPrivateKeyKey] = []byte("x") }), wantIssued: true},
		"it has another's key": {wantIssued: true, happen: func(w *world) {
			w.editSecret("db", func(s *corev1.Secret) {
				s.Data[corev1.TLSPrivateKeyKey] = w.secret("app").Data[corev1.TLSPrivateKeyKey]
			})
		}},
		"it has another's pair": {wantIssued: true, happen: func(w *world) {
			w.editSecret("db", func(s *corev1.Secret) { s.Data = w.secret("app").Data })
		}},
		"it has a stranger's pair and CA": {wantIssued: true, happen: func(w *world) {
			stranger := newWorld(w.t)
			stranger.add("db")
			stranger.settle()
			w.editSecret("db", func(s *corev1.Secret) { s.Data = stranger.secret("db").Data })
		}},
		"it has expired":        {happen: func(w *world) { w.clock.Step(defaultLifetime) }, wantIssued: true},
		"the spec gains a name": {happen: respec(func(s *berth.CertificateSpec) { s.IPAddresses = []berth.IPAddress{"::1"} }), wantIssued: true},
		"the duration changes":  {happen: respec(lasting(24 * time.Hour)), wantIssued: true},

		"ca.crt is lost":     {happen: edit(func(s *corev1.Secret) { delete(s.Data, keyAuthority) })},
		"its labels go":      {happen: edit(func(s *corev1.Secret) { s.Labels, s.Annotations = nil, nil })},
		"its owner goes":     {happen: edit(func(s *corev1.Secret) { s.OwnerReferences = nil })},
		"its owner is older": {happen: edit(func(s *corev1.Secret) { s.OwnerReferences[0].UID = "before-the-restore" })},
		"the CA's label goes": {happen: func(w *world) {
			w.editSecret(berth.AuthoritySecretName, func(s *corev1.Secret) { s.Labels, s.Annotations = nil, nil })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.add("db")
			w.add("app")
			w.settle()
			before := w.secret("db")

			tc.happen(w)
			w.settle()

			after := w.secret("db")
			w.must(w.accepts(before, after, "db"))
			w.wantReasons("db", reasonValid, reasonCurrent)
			if isIssued := !bytes.Equal(before.Data[corev1.TLSCertKey], after.Data[corev1.TLSCertKey]); isIssued != tc.wantIssued {
				t.Errorf("a certificate was issued: %t", isIssued)
			}
			if !bytes.Equal(before.Data[keyAuthority], after.Data[keyAuthority]) {
				t.Error("ca.crt has changed")
			}
			before.ResourceVersion = after.ResourceVersion
			if diff := cmp.Diff(before.ObjectMeta, after.ObjectMeta); diff != "" {
				t.Errorf("(-before +after):\n%s", diff)
			}
		})
	}
}

func TestSomebodyElsesSecretIsLeftAlone(t *testing.T) {
	ownedBy := func(apiVersion, name string) []metav1.OwnerReference {
		return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: "other", Controller: new(true)}}
	}
	for name, tc := range map[string]struct {
		secret     string
		owners     []metav1.OwnerReference
		wantReason string
	}{
		"made by hand":          {secret: "db", wantReason: reasonSecretTaken},
		"cert-manager's":        {secret: "db", owners: ownedBy("cert-manager.io/v1", "db"), wantReason: reasonSecretTaken},
		"another Certificate's": {secret: "db", owners: ownedBy(berth.GroupVersion.String(), "old"), wantReason: reasonSecretTaken},
		"with the CA's name":    {secret: berth.AuthoritySecretName, wantReason: reasonNoAuthority},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			foreign := &corev1.Secret{ObjectMeta: named(tc.secret), Type: corev1.SecretTypeTLS, Data: map[string][]byte{"tls.key": {1}}}
			foreign.OwnerReferences = tc.owners
			w.must(w.user.Create(t.Context(), foreign))
			w.add("db")

			wait := w.settle()

			w.wantReasons("db", tc.wantReason, tc.wantReason)
			if w.secret(tc.secret).ResourceVersion != foreign.ResourceVersion {
				t.Error("it was written")
			}
			w.deleteSecret(tc.secret)
			w.clock.Step(wait)
			w.settle()
			w.wantReasons("db", reasonValid, reasonCurrent)
			if wait > time.Minute {
				t.Errorf("that it had gone was seen after %s", wait)
			}
		})
	}
}

func TestOfTwoCertificatesWithOneSecretTheFirstKeepsIt(t *testing.T) {
	w := newWorld(t)
	w.add("db")
	w.add("second", func(spec *berth.CertificateSpec) { spec.SecretName = "db" })
	w.settle()
	w.wantReasons("db", reasonValid, reasonCurrent)
	w.wantReasons("second", reasonSecretTaken, reasonSecretTaken)
	w.must(w.accepts(w.secret("db"), w.secret("db"), "db"))
}

func TestASecretThatCannotBeWrittenHoldsUpNoOther(t *testing.T) {
	w := newWorld(t)
	w.add("a-stuck")
	w.add("db")
	w.settle()
	w.refuses = func(object client.Object) bool {
		_, isSecret := object.(*corev1.Secret)
		return isSecret && object.GetName() == "a-stuck"
	}

	w.clock.Step(defaultLifetime * 3 / 4)
	w.settle()
	w.wantReasons("a-stuck", reasonValid, reasonWriteRefused)
	w.wantReasons("db", reasonValid, reasonCurrent)

	// It cannot learn of a new CA, so the other waits for as long as it can.
	w.deleteSecret(berth.AuthoritySecretName)
	w.settle()
	w.clock.Step(defaultLifetime * 3 / 4)
	w.settle()
	w.wantReasons("a-stuck", reasonWriteRefused, reasonWriteRefused)
	w.wantReasons("db", reasonValid, reasonAwaitingTrust)

	w.clock.Step(defaultLifetime / 6)
	w.settle()
	w.wantReasons("db", reasonValid, reasonCurrent)
}

func TestALeakedCAIsDroppedAtOnceOnRequest(t *testing.T) {
	w := newWorld(t)
	w.add("db")
	w.settle()
	leaked := w.secret("db")
	w.editSecret(berth.AuthoritySecretName, func(s *corev1.Secret) { delete(s.Data, keyAuthorityPrivate) })
	w.settle()
	w.must(w.accepts(w.secret("db"), leaked, "db"))

	w.editSecret(berth.AuthoritySecretName, func(s *corev1.Secret) { delete(s.Data, keyRetired) })
	w.settle()

	w.must(w.accepts(w.secret("db"), w.secret("db"), "db"))
	if w.accepts(w.secret("db"), leaked, "db") == nil {
		t.Error("the old CA is still trusted")
	}
}

func TestTheCAOfAnotherNamespaceIsNotTakenForALostOne(t *testing.T) {
	w := newWorld(t)
	w.add("db")
	w.settle()
	stranger, err := pki.NewAuthority("other", w.clock.Now())
	w.must(err)
	w.editSecret("db", func(s *corev1.Secret) {
		s.Data[keyAuthority] = slices.Concat(s.Data[keyAuthority], stranger.CertificatePEM)
	})
	w.deleteSecret(berth.AuthoritySecretName)
	w.settle()
	if bundle := w.secret("db").Data[keyAuthority]; bytes.Contains(bundle, stranger.CertificatePEM) || len(pki.ParseBundle(bundle)) != 2 {
		t.Errorf("ca.crt is\n%s", bundle)
	}
}

func TestACopyOfAnotherNamespacesCAIsNeitherUsedNorTrusted(t *testing.T) {
	w := newWorld(t)
	original, err := pki.NewAuthority("production", w.clock.Now())
	w.must(err)
	restored := newAuthoritySecret(namespace)
	trust{authority: original}.storeIn(restored)
	w.must(w.user.Create(t.Context(), restored))
	w.add("db")

	w.settle()

	w.must(w.accepts(w.secret("db"), w.secret("db"), "db"))
	if bytes.Contains(w.secret("db").Data[keyAuthority], original.CertificatePEM) {
		t.Error("the other namespace's CA is trusted")
	}
}

func TestACAThatSomebodyHasBroughtIsLeftAlone(t *testing.T) {
	for _, name := range []string{"corp", namespace} {
		w := newWorld(t)
		keyPEM, err := keyutil.MakeEllipticPrivateKeyPEM()
		w.must(err)
		key, err := keyutil.ParsePrivateKeyPEM(keyPEM)
		w.must(err)
		ca, err := cert.NewSelfSignedCACert(cert.Config{CommonName: name}, key.(crypto.Signer))
		w.must(err)
		brought := newAuthoritySecret(namespace)
		brought.Data = map[string][]byte{keyAuthority: pki.Bundle{ca}.PEM(), keyAuthorityPrivate: keyPEM}
		w.must(w.user.Create(t.Context(), brought))
		w.add("db")

		w.settle()

		w.wantReasons("db", reasonNoAuthority, reasonNoAuthority)
		if w.secret(berth.AuthoritySecretName).ResourceVersion != brought.ResourceVersion {
			t.Errorf("the CA %s was written", name)
		}
	}
}

func TestDeletingIsAdvisedOnlyForASecretThatNoWriteCanMend(t *testing.T) {
	for name, tc := range map[string]struct {
		stored *corev1.Secret
		want   bool
	}{
		"none":         {},
		"a usual one":  {stored: &corev1.Secret{Type: corev1.SecretTypeTLS}},
		"immutable":    {stored: &corev1.Secret{Type: corev1.SecretTypeTLS, Immutable: new(true)}, want: true},
		"another type": {stored: &corev1.Secret{Type: corev1.SecretTypeOpaque}, want: true},
	} {
		if message := writeObstacle(tc.stored, errRefused).message; strings.Contains(message, "delete") != tc.want {
			t.Errorf("%s: the message is %q", name, message)
		}
	}
}

func TestACAThatCannotBeReplacedSignsToItsEndWithoutALoop(t *testing.T) {
	w := newWorld(t)
	w.add("db")
	w.settle()
	end := w.certificate("db").Status.AuthorityNotAfter.Time
	w.refuses = func(object client.Object) bool { return object.GetName() == berth.AuthoritySecretName }
	for _, left := range []time.Duration{300 * 24 * time.Hour, 24 * time.Hour, time.Minute} {
		w.clock.SetTime(end.Add(-left))
		w.settle()
		w.wantReasons("db", reasonValid, reasonNoAuthority)
	}
	w.clock.SetTime(end)
	w.settle()
	w.wantReasons("db", reasonNoAuthority, reasonNoAuthority)
}
