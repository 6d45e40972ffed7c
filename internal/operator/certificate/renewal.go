package certificate

import (
	"cmp"
	"time"

	"berth.dev/berth/internal/pki"
)

// mountingTime is how long a new CA takes to reach the pods. A kubelet takes up to 90 seconds to mount it, and a program some
// more to read it.
const mountingTime = 10 * time.Minute

// issuance says when a Secret is to get its next certificate.
type issuance struct {
	at time.Time
	// cause completes "Issued a certificate, since ...".
	cause string
	// awaitsTrust is set if it would be now, but for a new CA that some pod may not trust yet.
	awaitsTrust bool
}

func renewalTime(pair *pki.Pair) time.Time { return pair.After(2, 3) }

// nextIssuance decides for a Secret that the Certificate owns, or that does not exist.
func nextIssuance(l *leaf, t trust, now time.Time) issuance {
	pair := l.pair()
	switch {
	case l.secret == nil:
		return issuance{at: now, cause: "there was no Secret"}
	case pair == nil:
		return issuance{at: now, cause: "the Secret had no certificate with its key"}
	case !pair.IsValidAt(now):
		return issuance{at: now, cause: "the last one was out of date"}
	case t.authority.Signed(pair):
		return replacementOf(pair, l.request, t.authority, now)
	case t.retired.SignerOf(pair) == nil:
		return issuance{at: now, cause: "the last one was not signed by a CA of the namespace"}
	}
	next := issuance{at: handoverTime(pair, l.request, t), cause: "the CA was replaced"}
	next.awaitsTrust = now.Before(next.at)
	return next
}

// handoverTime returns when the new CA is to replace a valid certificate of a retired one.
func handoverTime(pair *pki.Pair, request pki.Request, t trust) time.Time {
	// People need longer than kubelets: they may have copies of ca.crt to renew, and programs to restart.
	notice := pair.Lifetime() / 6
	last := pair.After(9, 10)

	at := last
	switch {
	case !request.IsMetBy(pair) || pair.Lifetime() != request.Lifetime:
		// Somebody is waiting for another certificate.
		at = cmp.Or(t.publishedAt, t.authority.IssuedAt()).Add(min(notice, mountingTime))
	case !t.publishedAt.IsZero():
		at = t.publishedAt.Add(notice)
	}
	if last.Before(at) {
		return last
	}
	return at
}

// replacementOf decides for a valid certificate of the current CA.
func replacementOf(pair *pki.Pair, request pki.Request, authority *pki.Authority, now time.Time) issuance {
	endsWithAuthority := pair.Certificate.NotAfter.Equal(authority.Certificate.NotAfter)
	wasCutShort := endsWithAuthority && pair.Lifetime() < request.Lifetime
	switch {
	case !request.IsMetBy(pair):
		return issuance{at: now, cause: "the last one had other names than the spec"}
	case pair.Lifetime() != request.Lifetime && !wasCutShort:
		return issuance{at: now, cause: "the last one had another duration than the spec"}
	case endsWithAuthority:
		// This CA can sign none that lasts longer.
		return issuance{at: pair.Certificate.NotAfter, cause: "the last one had expired"}
	}
	return issuance{at: renewalTime(pair), cause: "two thirds of the last one's life had gone"}
}
