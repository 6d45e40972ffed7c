package certificate

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
)

// An obstacle's Event has the reason of its condition.
const (
	eventIssued            = "Issued"
	eventAuthorityCreated  = "CACreated"
	eventAuthorityReplaced = "CAReplaced"

	actionIssue = "Issue"
)

func (p *pass) recordIssued(ctx context.Context, l *leaf, cause string) {
	klog.FromContext(ctx).Info("Issued a certificate", "certificate", klog.KObj(l.certificate), "reason", cause)
	p.Recorder.Eventf(l.certificate, nil, corev1.EventTypeNormal, eventIssued, actionIssue,
		"Issued a certificate in Secret %s, since %s", l.secret.Name, cause)
}

func (p *pass) recordNewAuthority(ctx context.Context, t trust) {
	klog.FromContext(ctx).Info("A namespace has a new CA", "secret", klog.KObj(p.authoritySecret), "retired", len(t.retired) > 0)
	if len(t.retired) == 0 {
		p.Recorder.Eventf(p.authoritySecret, nil, corev1.EventTypeNormal, eventAuthorityCreated, actionIssue, "Made the namespace's CA")
		return
	}
	p.Recorder.Eventf(p.authoritySecret, nil, corev1.EventTypeNormal, eventAuthorityReplaced, actionIssue,
		"Replaced the namespace's CA. The old one is trusted until %s. Renew any copy of ca.crt that is kept elsewhere",
		t.retiredUntil.UTC().Format(time.RFC3339))
}

// recordObstacle shortens the message, since the API server refuses an Event whose note has over 1,024 bytes.
func (p *pass) recordObstacle(ctx context.Context, l *leaf) {
	eventType := corev1.EventTypeWarning
	if l.obstacle.reason == reasonAwaitingTrust {
		eventType = corev1.EventTypeNormal
	}
	klog.FromContext(ctx).Info("A certificate is not up to date", "certificate", klog.KObj(l.certificate), "reason", l.obstacle.message)
	p.Recorder.Eventf(l.certificate, nil, eventType, l.obstacle.reason, actionIssue, "%.800s", l.obstacle.message)
}
