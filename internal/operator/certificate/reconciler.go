package certificate

import (
	"bytes"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/operator"
)

// longestWait bounds the harm of a clock that jumps, or a machine that is suspended.
const longestWait = time.Hour

// Reconciler keeps the Certificates of a namespace.
type Reconciler struct {
	operator.Dependencies
}

// pass is one reconciliation of a namespace.
type pass struct {
	*Reconciler
	now time.Time
	// next is when the next pass is due.
	next time.Time

	// leaves are oldest first. Of two Certificates that name one Secret, the older thus gets it.
	leaves []*leaf
	// authoritySecret has no resource version until it is stored.
	authoritySecret *corev1.Secret
}

// Reconcile takes whichever steps are due. The request's name is the namespace.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p := &pass{Reconciler: r, now: r.Clock.Now()}
	p.next = p.now.Add(longestWait)
	if err := p.read(ctx, request.Name); err != nil {
		return reconcile.Result{}, err
	}
	if len(p.leaves) == 0 {
		return reconcile.Result{}, nil
	}

	authorityErr := p.keepAuthority(ctx)
	if operator.IsRace(authorityErr) {
		return reconcile.Result{RequeueAfter: operator.RaceWait}, nil
	}
	t := p.storedTrust()
	if t.isKnown && checkOwnership(p.authoritySecret) == nil {
		p.keepSecrets(ctx, t)
		published, err := p.notePublication(ctx, t)
		authorityErr = errors.Join(authorityErr, err)
		p.planIssuances(published)
	} else {
		t.authority = nil
	}
	for _, l := range p.leaves {
		if l.obstacle == nil && authorityErr != nil {
			l.obstacle = &obstacle{reason: reasonNoAuthority, message: authorityErr.Error()}
		}
		p.report(ctx, l, t.authority)
	}
	if authorityErr != nil {
		p.retry(authorityErr)
	}
	return reconcile.Result{RequeueAfter: max(p.next.Sub(r.Clock.Now()), operator.RaceWait)}, nil
}

func (p *pass) storedTrust() trust { return trustIn(p.authoritySecret, p.leaves, p.now) }

func (p *pass) comeBackAt(at time.Time) {
	if at.Before(p.next) {
		p.next = at
	}
}

// retry is in place of a failed pass, whose growing backoff would make the namespace's other renewals late.
func (p *pass) retry(err error) {
	if operator.IsRace(err) {
		p.comeBackAt(p.now)
	}
	p.comeBackAt(p.now.Add(operator.RetryWait))
}

// keepAuthority makes the CA, replaces it, and drops those that are retired, each when it is due.
func (p *pass) keepAuthority(ctx context.Context) error {
	if err := checkOwnership(p.authoritySecret); err != nil {
		return err
	}
	before := p.storedTrust()
	t, err := advanceTrust(before, p.authoritySecret, p.leaves, p.now)
	if err != nil {
		return err
	}
	if err := p.storeTrust(ctx, t); err != nil {
		return err
	}
	if !before.isKnown || before.authority != t.authority {
		p.recordNewAuthority(ctx, t)
	}
	p.comeBackAt(t.nextChange())
	return nil
}

// notePublication ends step 2 of a replacement, once every Secret has the new CA. It returns what is then stored, also if it fails.
func (p *pass) notePublication(ctx context.Context, t trust) (trust, error) {
	if len(t.retired) == 0 || !t.publishedAt.IsZero() {
		return t, nil
	}
	bundle := t.bundle()
	for _, l := range p.leaves {
		if l.isOwned() && !bytes.Equal(l.secret.Data[keyAuthority], bundle) {
			return t, nil
		}
	}
	published := t
	published.publishedAt = p.Clock.Now()
	err := p.storeTrust(ctx, published)
	if operator.IsRace(err) {
		p.retry(err)
		return t, nil
	}
	if err != nil {
		return t, err
	}
	return published, nil
}

// planIssuances has a pass come when a Secret is next due, and notes those that wait for a new CA to be trusted.
func (p *pass) planIssuances(t trust) {
	for _, l := range p.leaves {
		if l.obstacle != nil {
			continue
		}
		next := nextIssuance(l, t, p.now)
		if next.awaitsTrust {
			l.obstacle = trustObstacle(t, next)
		}
		p.comeBackAt(next.at)
	}
}

func (p *pass) storeTrust(ctx context.Context, t trust) error {
	wanted := p.authoritySecret.DeepCopy()
	t.storeIn(wanted)
	if err := p.Store(ctx, p.authoritySecret, wanted); err != nil {
		return err
	}
	p.authoritySecret = wanted
	return nil
}

func (p *pass) keepSecrets(ctx context.Context, t trust) {
	written := map[string]*corev1.Secret{}
	for _, l := range p.leaves {
		name := l.certificate.Spec.SecretName
		if written[name] != nil {
			l.secret = written[name]
		}
		if l.isTaken() {
			l.obstacle = takenObstacle(l)
			p.comeBackAt(p.now.Add(operator.RetryWait))
			continue
		}
		err := p.keepSecret(ctx, l, t)
		if err != nil {
			l.obstacle = writeObstacle(l.secret, err)
			p.retry(err)
		}
		written[name] = l.secret
	}
}

// keepSecret gives a Secret the namespace's bundle, and a new certificate if that is due, in one write.
func (p *pass) keepSecret(ctx context.Context, l *leaf, t trust) error {
	wanted := l.wantedSecret(t.bundle())
	next := nextIssuance(l, t, p.now)
	isDue := !p.now.Before(next.at)
	if isDue {
		pair, err := t.authority.Issue(l.request, p.Clock.Now())
		if err != nil {
			return err
		}
		wanted.Data[corev1.TLSCertKey] = pair.CertificatePEM
		wanted.Data[corev1.TLSPrivateKeyKey] = pair.KeyPEM
	}
	if err := p.Store(ctx, l.secret, wanted); err != nil {
		return err
	}
	l.secret = wanted
	if isDue {
		p.now = p.Clock.Now() // A long pass may have begun before the new certificate does.
		p.recordIssued(ctx, l, next.cause)
	}
	return nil
}
