package certificate

import (
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/operator"
	"berth.dev/berth/internal/pki"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The form of the CA's Secret. It has no owner, so that it outlasts the Certificates: clients elsewhere may have a copy of the CA.
const (
	// authorityType tells it from somebody else's Secret of that name. Unlike a label, it cannot be changed.
	authorityType corev1.SecretType = "berth.dev/ca"

	keyAuthority        = "ca.crt"
	keyAuthorityPrivate = "ca.key"
	keyRetired          = "retired.crt"

	// annotationSerial is that of the CA which the rest is about. It shows when somebody has stored another CA.
	annotationSerial       = "berth.dev/ca-serial"
	annotationPublishedAt  = "berth.dev/published-at"
	annotationRetiredUntil = "berth.dev/retired-until"
)

// trust is what a namespace's CA Secret holds.
type trust struct {
	// authority is nil if there is none that can sign.
	authority *pki.Authority
	// isKnown is false until the operator has noted the authority, and retired those before it.
	isKnown bool

	// retired are the earlier CAs, which are trusted until retiredUntil.
	retired      pki.Bundle
	retiredUntil time.Time
	// publishedAt is when the last Certificate's Secret got the authority. It is zero before that, and without retired CAs.
	publishedAt time.Time
}

// trustIn reads a CA's Secret. What is damaged counts as missing, and so does a CA that was copied from another namespace.
func trustIn(secret *corev1.Secret, leaves []*leaf, now time.Time) trust {
	t := trust{retired: pki.ParseBundle(secret.Data[keyRetired])}
	t.retiredUntil, _ = time.Parse(time.RFC3339, secret.Annotations[annotationRetiredUntil])
	t.publishedAt, _ = time.Parse(time.RFC3339, secret.Annotations[annotationPublishedAt])

	authority, err := pki.ParseAuthority(secret.Data[keyAuthority], secret.Data[keyAuthorityPrivate])
	if err == nil && isOf(secret.Namespace, authority.Certificate) && now.Before(authority.Certificate.NotAfter) {
		t.authority = authority
		t.isKnown = secret.Annotations[annotationSerial] == serialOf(authority)
	}
	if t.isKnown && t.isBehind(secret.Namespace, leaves) {
		// Only the Certificates' Secrets know what is trusted today.
		t.retired = nil
		t.isKnown = false
	}
	return t
}

// isBehind reports whether the CA's Secret has been restored from a backup: the Certificates' Secrets have gone on to a later
// CA, of which it knows nothing.
func (t trust) isBehind(namespace string, leaves []*leaf) bool {
	for _, l := range leaves {
		current := l.currentAuthority()
		if current == nil || !isOf(namespace, current) {
			continue
		}
		isLater := current.NotBefore.After(t.authority.Certificate.NotBefore)
		if isLater && !slices.ContainsFunc(t.retired, current.Equal) {
			return true
		}
	}
	return false
}

// checkOwnership refuses a Secret that is not the operator's to write. A key that somebody has brought may be their only copy.
func checkOwnership(secret *corev1.Secret) error {
	if secret.Type != authorityType {
		return fmt.Errorf("the name of the CA's Secret, %s, is taken by a Secret of the type %s; give that another name",
			secret.Name, secret.Type)
	}
	authority, err := pki.ParseAuthority(secret.Data[keyAuthority], secret.Data[keyAuthorityPrivate])
	if err == nil && !authority.IsBerths() {
		return fmt.Errorf("the CA in Secret %s was not made by Berth, and is left alone; keep it elsewhere and delete the Secret, "+
			"or use cert-manager to sign with a CA of your own", secret.Name)
	}
	return nil
}

// isOf reports whether a certificate is that of a CA which was made for a namespace.
func isOf(namespace string, c *x509.Certificate) bool {
	return c.IsCA && c.Subject.CommonName == namespace
}

func serialOf(authority *pki.Authority) string { return authority.Certificate.SerialNumber.Text(16) }

// storeIn is the inverse of trustIn.
func (t trust) storeIn(secret *corev1.Secret) {
	secret.Type = authorityType
	metav1.SetMetaDataLabel(&secret.ObjectMeta, operator.LabelManagedBy, operator.Program)
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationSerial, serialOf(t.authority))
	secret.Data = map[string][]byte{keyAuthority: t.authority.CertificatePEM, keyAuthorityPrivate: t.authority.KeyPEM}

	delete(secret.Annotations, annotationRetiredUntil)
	delete(secret.Annotations, annotationPublishedAt)
	if len(t.retired) == 0 {
		return
	}
	secret.Data[keyRetired] = t.retired.PEM()
	secret.Annotations[annotationRetiredUntil] = t.retiredUntil.UTC().Format(time.RFC3339)
	if !t.publishedAt.IsZero() {
		secret.Annotations[annotationPublishedAt] = t.publishedAt.UTC().Format(time.RFC3339Nano)
	}
}

// bundle is the ca.crt of every Certificate's Secret.
func (t trust) bundle() []byte { return t.retired.Beside(t.authority) }

func (t trust) replacementTime() time.Time { return t.authority.After(9, 10) }

// nextChange returns when time alone makes advanceTrust give something else.
func (t trust) nextChange() time.Time {
	if len(t.retired) > 0 && t.retiredUntil.Before(t.replacementTime()) {
		return t.retiredUntil
	}
	return t.replacementTime()
}

// advanceTrust returns what the CA's Secret should hold now, given t, which it does hold. It takes steps 1 and 4 of a replacement.
func advanceTrust(t trust, secret *corev1.Secret, leaves []*leaf, now time.Time) (trust, error) {
	if t.authority == nil || !now.Before(t.replacementTime()) {
		authority, err := pki.NewAuthority(secret.Namespace, now)
		if err != nil {
			return trust{}, err
		}
		t.authority = authority
		t.isKnown = false
	}
	if !t.isKnown {
		earlier := slices.Concat(t.retired, pki.ParseBundle(secret.Data[keyAuthority]), authoritiesIn(leaves))
		isForeign := func(c *x509.Certificate) bool { return !isOf(secret.Namespace, c) }
		t.retired = slices.DeleteFunc(earlier, isForeign).Without(t.authority)
		t.retiredUntil = time.Time{}
		t.publishedAt = time.Time{}
		t.isKnown = true
	}
	if t.retiredUntil.IsZero() {
		t.retiredUntil = lastExpiry(leaves, t.retired, now)
	}
	if !now.Before(t.retiredUntil) {
		t.retired = nil
	}
	return t, nil
}

// authoritiesIn returns the CAs that the Certificates' Secrets trust. Only they tell of a CA whose Secret is lost.
func authoritiesIn(leaves []*leaf) pki.Bundle {
	var found pki.Bundle
	for _, l := range leaves {
		if l.isOwned() {
			found = append(found, pki.ParseBundle(l.secret.Data[keyAuthority])...)
		}
	}
	return found
}

// lastExpiry returns a time by which every certificate that the retired CAs have signed has expired. A pod may still
// present one that its Secret has lost.
func lastExpiry(leaves []*leaf, retired pki.Bundle, now time.Time) time.Time {
	last := now
	for _, l := range leaves {
		expiry := now.Add(l.request.Lifetime)
		pair := l.pair()
		if pair != nil && retired.SignerOf(pair) != nil && pair.Certificate.NotAfter.After(expiry) {
			expiry = pair.Certificate.NotAfter
		}
		if expiry.After(last) {
			last = expiry
		}
	}
	return last.Truncate(time.Second)
}

func newAuthoritySecret(namespace string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: berth.AuthoritySecretName}, Type: authorityType}
}
