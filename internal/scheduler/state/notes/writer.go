package notes

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/group"
)

const (
	workers      = 4
	writeTimeout = 10 * time.Second
	// A failed write is tried again after firstRetry, and then after twice as long each time: for about 100 s in all.
	firstRetry  = 100 * time.Millisecond
	mostRetries = 10
	// idleCheck is how often idle notes are looked for.
	idleCheck = 10 * time.Minute
)

// Run writes notes from when leading is closed, or at once if it is nil, until ctx ends. Call Watch first.
func (n *Notes) Run(ctx context.Context, client kubernetes.Interface, leading <-chan struct{}) {
	defer n.queue.ShutDown()
	if leading != nil {
		select {
		case <-leading:
		case <-ctx.Done():
			return
		}
	}
	for range workers {
		go n.work(ctx, client)
	}
	if !cache.WaitForCacheSync(ctx.Done(), n.synced...) {
		return
	}
	n.noteRunning(ctx)

	ticker := time.NewTicker(idleCheck)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			n.eraseIdle()
		case <-ctx.Done():
			return
		}
	}
}

func (n *Notes) work(ctx context.Context, client kubernetes.Interface) {
	for {
		name, shutDown := n.queue.Get()
		if shutDown {
			return
		}
		n.write(ctx, client, name)
		n.queue.Done(name)
	}
}

// write writes what is due for a claim and its volume, and queues it again if that fails.
func (n *Notes) write(ctx context.Context, client kubernetes.Interface, name cache.ObjectName) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	forVolume := n.dueForVolume(name)
	claimErr := n.writeClaim(ctx, client, name)
	volumeErr := n.writeVolume(ctx, client, name, forVolume)
	err := errors.Join(claimErr, volumeErr)
	willRetry := err != nil && n.queue.NumRequeues(name) < mostRetries
	if volumeErr == nil || !willRetry {
		n.doneWithVolume(name, forVolume)
	}
	if willRetry {
		n.queue.AddRateLimited(name)
		return
	}
	n.queue.Forget(name)
	if err != nil {
		klog.FromContext(ctx).Error(err, "Could not note a member on its claim or its volume", "claim", name)
	}
}

// writeClaim updates the informer's version of a claim, so it fails rather than undo a change that Berth has not seen.
func (n *Notes) writeClaim(ctx context.Context, client kubernetes.Interface, name cache.ObjectName) error {
	claim, draft := n.settle(name)
	if claim == nil {
		return nil
	}
	claim = claim.DeepCopy()
	note := draft.Annotations[group.NoteKey]
	if note != "" {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, group.NoteKey, note)
	} else {
		delete(claim.Annotations, group.NoteKey)
	}
	_, err := client.CoreV1().PersistentVolumeClaims(claim.Namespace).Update(ctx, claim, metav1.UpdateOptions{})
	if err != nil {
		return err
	}
	n.wrote(name, writtenNote{version: claim.ResourceVersion, note: note})
	return nil
}

// writeVolume writes notes, which may be nil, on the volume of a claim.
func (n *Notes) writeVolume(ctx context.Context, client kubernetes.Interface, name cache.ObjectName, notes *volumeNotes) error {
	claim := n.objects.Claim(name.Namespace, name.Name)
	if notes == nil || claim == nil || claim.UID != notes.admitted.Claim {
		return nil
	}
	// A tenant can name any volume in a claim, but cannot make the volume name the claim.
	pv := n.objects.Volume(claim.Spec.VolumeName)
	if pv == nil || pv.Spec.ClaimRef == nil || pv.Spec.ClaimRef.UID != claim.UID {
		return nil
	}
	annotations := labels.Merge(pv.Annotations, notes.annotationsFor(pv))
	if labels.Equals(annotations, pv.Annotations) {
		return nil
	}
	pv = pv.DeepCopy()
	pv.Annotations = annotations
	_, err := client.CoreV1().PersistentVolumes().Update(ctx, pv, metav1.UpdateOptions{})
	return err
}
