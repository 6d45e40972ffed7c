package certificate

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/operator"
	"berth.dev/berth/internal/pki"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The reasons of the conditions.
const (
	reasonValid         = "Valid"
	reasonCurrent       = "Current"
	reasonAwaitingTrust = "AwaitingTrust"
	reasonSecretTaken   = "SecretTaken"
	reasonWriteRefused  = "WriteRefused"
	reasonNoAuthority   = "CAUnavailable"
)

// obstacle is why a Secret is not as it should be.
type obstacle struct {
	reason  string
	message string
	// isRace is set if the next pass, which comes at once, will know better.
	isRace bool
	// until is when the obstacle ends by itself, if that is known.
	until time.Time
}

func takenObstacle(l *leaf) *obstacle {
	whose := "was not made for this Certificate"
	if owner := metav1.GetControllerOf(l.secret); owner != nil {
		whose = fmt.Sprintf("belongs to %.63s %.253s", owner.Kind, owner.Name)
	}
	message := fmt.Sprintf("Secret %s %s, and is left alone; delete it, or create a Certificate with another spec.secretName",
		l.secret.Name, whose)
	return &obstacle{reason: reasonSecretTaken, message: message}
}

// writeObstacle advises deleting only a Secret that no write can mend. After any other refusal, a new one may be refused too.
func writeObstacle(stored *corev1.Secret, err error) *obstacle {
	message := fmt.Sprintf("%.700s", err)
	if stored != nil && (ptr.Deref(stored.Immutable, false) || stored.Type != corev1.SecretTypeTLS) {
		message += "; delete the Secret, and it is made again"
	}
	return &obstacle{reason: reasonWriteRefused, message: message, isRace: operator.IsRace(err)}
}

func trustObstacle(t trust, next issuance) *obstacle {
	message := "The CA has been replaced. Renew any copy of ca.crt before the new one signs this certificate, at " +
		next.at.UTC().Format(time.RFC3339)
	if t.publishedAt.IsZero() {
		message = "The CA has been replaced. Renew any copy of ca.crt. When the new one signs this certificate is settled " +
			"once the Secret of every Certificate in the namespace has it"
	}
	return &obstacle{reason: reasonAwaitingTrust, message: message, until: next.at}
}

// isFit reports whether a pod that mounts the Secret has what the spec asks for.
func (l *leaf) isFit(now time.Time) bool {
	pair := l.pair()
	if pair == nil {
		return false
	}
	isTrusted := pki.ParseBundle(l.secret.Data[keyAuthority]).SignerOf(pair) != nil
	return isTrusted && pair.IsValidAt(now) && l.request.IsMetBy(pair)
}

// statusOf describes what is stored. authority may be nil.
func statusOf(l *leaf, authority *pki.Authority, now time.Time) berth.CertificateStatus {
	status := berth.CertificateStatus{
		ObservedGeneration: l.certificate.Generation,
		Conditions:         l.certificate.Status.DeepCopy().Conditions,
	}
	if pair := l.pair(); pair != nil {
		status.RenewalTime = new(metav1.NewTime(renewalTime(pair)))
		status.NotAfter = new(metav1.NewTime(pair.Certificate.NotAfter))
	}
	if l.obstacle != nil && !l.obstacle.until.IsZero() {
		status.RenewalTime = new(metav1.NewTime(l.obstacle.until.Truncate(time.Second)))
	}
	if authority != nil {
		status.AuthorityNotAfter = new(metav1.NewTime(authority.Certificate.NotAfter))
	}

	set := func(conditionType string, is metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type:               conditionType,
			Status:             is,
			Reason:             reason,
			Message:            message,
			ObservedGeneration: l.certificate.Generation,
			LastTransitionTime: metav1.NewTime(now),
		})
	}
	if l.obstacle == nil || l.isFit(now) {
		set(berth.ConditionReady, metav1.ConditionTrue, reasonValid, "The Secret has a valid certificate with the spec's names")
	} else {
		set(berth.ConditionReady, metav1.ConditionFalse, l.obstacle.reason, l.obstacle.message)
	}
	if l.obstacle == nil {
		set(berth.ConditionUpToDate, metav1.ConditionTrue, reasonCurrent, "Nothing is due")
	} else {
		set(berth.ConditionUpToDate, metav1.ConditionFalse, l.obstacle.reason, l.obstacle.message)
	}
	return status
}

// report writes a Certificate's status if that has changed, and warns of a new obstacle.
func (p *pass) report(ctx context.Context, l *leaf, authority *pki.Authority) {
	if l.obstacle != nil && l.obstacle.isRace {
		return
	}
	before := l.certificate.Status
	l.certificate.Status = statusOf(l, authority, p.now)
	if equality.Semantic.DeepEqual(before, l.certificate.Status) {
		return
	}
	err := client.IgnoreNotFound(p.Client.Status().Update(ctx, l.certificate))
	if err != nil {
		if !operator.IsRace(err) {
			klog.FromContext(ctx).Error(err, "Writing a status", "certificate", klog.KObj(l.certificate))
		}
		p.retry(err)
		return
	}
	last := meta.FindStatusCondition(before.Conditions, berth.ConditionUpToDate)
	if l.obstacle != nil && l.obstacle.isNewsAfter(last) {
		p.recordObstacle(ctx, l)
	}
}

// isNewsAfter reports whether the obstacle is worth an Event. A deadline that has moved is, and another wording of a refusal is not.
func (o *obstacle) isNewsAfter(last *metav1.Condition) bool {
	if last == nil || last.Reason != o.reason {
		return true
	}
	return o.reason == reasonAwaitingTrust && last.Message != o.message
}
