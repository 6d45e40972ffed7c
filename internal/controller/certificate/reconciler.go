package certificate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/pki"
)

const (
	// longestSettling is how long a new CA is trusted before it signs. An API server sees it within a watch's delay.
	longestSettling = 5 * time.Second
	// longestOverlap is how long an old CA is trusted after the new one has signed. A kubelet takes up to 90 seconds.
	longestOverlap = 10 * time.Minute
	// longestWait is the most by which a renewal is late.
	longestWait = time.Hour
)

// Reconciler keeps the certificate.
type Reconciler struct {
	// Writer is not held to the lease, and Reader has no cache.
	Writer client.Writer
	Reader client.Reader
	Clock  clock.PassiveClock

	Secret types.NamespacedName
	Issuer Issuer
	// Trusting are the objects that tell the API server which CAs to trust.
	Trusting []Truster
	// Renewal is told when the stored certificate is due.
	Renewal *prometheus.GaugeVec

	// published is the last CA that this replica has seen in all of Trusting, and publishedAt is when it first did.
	published   []byte
	publishedAt time.Time
}

// Both waits shrink with a short lifetime, so that they end well before the certificate does.
func (r *Reconciler) settling() time.Duration { return min(longestSettling, r.Issuer.Lifetime/10) }
func (r *Reconciler) overlap() time.Duration  { return min(longestOverlap, r.Issuer.Lifetime/4) }

// Reconcile takes whichever steps are due.
func (r *Reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	wait, err := r.step(ctx)
	if apierrors.IsConflict(err) {
		// Another replica has taken the step, and its write brings this one back.
		return reconcile.Result{RequeueAfter: r.settling()}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: wait}, nil
}

// step returns how long it is until the next.
func (r *Reconciler) step(ctx context.Context) (time.Duration, error) {
	// The Secret is read last, so that no CA in the others is newer than its own.
	trusting, err := r.readTrusting(ctx)
	if err != nil {
		return 0, err
	}
	secret, err := r.readSecret(ctx)
	if secret == nil {
		return 0, err
	}
	r.observe(secret)
	now := r.Clock.Now()
	if !r.Issuer.hasLastingAuthority(secret, now) {
		if err := r.store(ctx, secret, r.Issuer.newAuthority, "Made a CA"); err != nil {
			return 0, err
		}
	}

	authority, err := authorityIn(secret)
	if err != nil {
		return 0, err
	}
	pair, isSigned := signedByAuthority(secret)
	others := trustedBy(trusting).Without(authority)
	if isSigned && !now.Before(pair.IssuedAt().Add(r.overlap())) {
		others = nil
	}
	publishErr := r.publish(ctx, trusting, authority, others)

	isChangeover := len(others) > 0 && !isSigned
	if isChangeover && publishErr != nil {
		return 0, publishErr
	}
	unsettled := r.publishedAt.Add(r.settling()).Sub(now)
	if isChangeover && unsettled > 0 {
		return unsettled, nil
	}

	var renewErr error
	if !r.Issuer.hasLastingCertificate(secret, now) {
		renewErr = r.store(ctx, secret, r.Issuer.newCertificate, "Issued a certificate")
	}
	wait := min(longestWait, r.Issuer.Lifetime/20)
	if len(others) > 0 {
		wait = r.settling()
	}
	return wait, errors.Join(publishErr, renewErr)
}

// readSecret returns nil if there is none, or it is being deleted. It lists, since the controller may not get Secrets.
func (r *Reconciler) readSecret(ctx context.Context) (*v1.Secret, error) {
	var list v1.SecretList
	if err := r.Reader.List(ctx, &list, client.InNamespace(r.Secret.Namespace), named(r.Secret.Name)); err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", r.Secret, err)
	}
	if len(list.Items) == 0 || list.Items[0].DeletionTimestamp != nil {
		klog.FromContext(ctx).Info("Issuing no certificate", "secret", r.Secret, "reason", "the Secret is missing; install the chart again")
		return nil, nil //nolint:nilnil // Its creation brings the next pass.
	}
	return &list.Items[0], nil
}

func named(name string) client.ListOption { return client.MatchingFields{"metadata.name": name} }

// store has fill change the Secret, and writes it.
func (r *Reconciler) store(ctx context.Context, secret *v1.Secret, fill func(*v1.Secret, time.Time) error, done string) error {
	if err := fill(secret, r.Clock.Now()); err != nil {
		return err
	}
	if err := r.Writer.Update(ctx, secret); err != nil {
		return fmt.Errorf("writing Secret %s: %w", r.Secret, err)
	}
	klog.FromContext(ctx).Info(done, "secret", klog.KObj(secret), "reason", "there was none that lasts")
	return nil
}

// publish has each object trust the CA and the others. One that cannot be written holds up no other.
func (r *Reconciler) publish(ctx context.Context, trusting []trust, authority *pki.Authority, others pki.Bundle) error {
	bundle := others.Beside(authority)
	var errs []error
	for _, t := range trusting {
		if !t.setBundle(bundle) {
			continue
		}
		if err := r.Writer.Update(ctx, t.object); err != nil {
			errs = append(errs, fmt.Errorf("giving the CA to %s %s: %w", t.object.GetKind(), t.object.GetName(), err))
			continue
		}
		klog.FromContext(ctx).V(2).Info("Wrote the trusted CAs", "kind", t.object.GetKind(), "withOldCA", len(others) > 0)
	}
	if len(errs) == 0 && !bytes.Equal(r.published, authority.CertificatePEM) {
		r.published = authority.CertificatePEM
		r.publishedAt = r.Clock.Now()
	}
	return errors.Join(errs...)
}
