package notes

import (
	"cmp"
	"errors"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"berth.dev/berth/internal/kube/watch"
	"berth.dev/berth/internal/model/group"
)

// idleLifetime is how long a note may make no member before it is erased. A restart of the scheduler begins it anew.
const idleLifetime = 24 * time.Hour

// Watch has notes queued for Run, and keeps them true between bindings. Call it once, before the informers start.
//
// Berth makes notes only for its own pods, and otherwise only changes those that exist.
func (n *Notes) Watch(factory informers.SharedInformerFactory) error {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](firstRetry, time.Minute)
	n.queue = workqueue.NewTypedRateLimitingQueue(backoff)
	core := factory.Core().V1()
	claims, pods, sets := core.PersistentVolumeClaims().Informer(), core.Pods().Informer(), factory.Apps().V1().StatefulSets().Informer()
	n.synced = []cache.InformerSynced{
		claims.HasSynced, pods.HasSynced, sets.HasSynced, core.PersistentVolumes().Informer().HasSynced, core.Nodes().Informer().HasSynced,
	}
	_, claimsErr := claims.AddEventHandler(watch.Handler(n.claimChanged))
	_, labelsErr := pods.AddEventHandler(watch.Handler(n.podChanged))
	_, sizesErr := pods.AddEventHandler(watch.Handler(n.podResized))
	_, setsErr := sets.AddEventHandler(watch.Handler(n.SetChanged))
	return errors.Join(claimsErr, labelsErr, sizesErr, setsErr)
}

// claimChanged ends a draft that has served, or queues one whose claim has become bound.
func (n *Notes) claimChanged(before, after *v1.PersistentVolumeClaim) {
	name := cache.MetaObjectToName(cmp.Or(after, before))
	due, _ := n.settle(name)
	wasBound := before != nil && before.Status.Phase == v1.ClaimBound
	if due != nil && !wasBound {
		n.queue.Add(name)
	}
}

// podChanged follows a placed pod whose new labels give it another identity, or none.
func (n *Notes) podChanged(before, after *v1.Pod) {
	if before == nil || after == nil || after.Spec.NodeName == "" || maps.Equal(before.Labels, after.Labels) {
		return
	}
	was, _ := n.objects.Identify(before)
	id, isMember := n.objects.Identify(after)
	if id == was {
		return
	}
	claims, _ := n.objects.ClaimsOf(after)
	for _, claim := range claims {
		note, found := n.objects.NoteOn(claim)
		if !found {
			continue
		}
		if !isMember {
			n.draft(claim, "")
			continue
		}
		note.Kind = id.Key.Kind
		note.Name = id.Key.Name
		note.Member = id.Member
		note.Groups = id.Groups
		note.Pool = n.objects.Recognisers.Named(id.Key.Kind).Pool(after.Labels)
		n.draft(claim, note.String())
	}
}

// SetChanged notes the last size of a StatefulSet that is being deleted without its pods. The notes have the size at each
// member's last binding, and it may have been scaled since.
func (n *Notes) SetChanged(before, after *appsv1.StatefulSet) {
	set := cmp.Or(after, before)
	last := group.NewSetNote(set)
	if !group.Orphaning(set) || last.Replicas > group.MaxMembers {
		return
	}
	for _, ordinal := range last.Ordinals().List() {
		for t := range set.Spec.VolumeClaimTemplates {
			name := group.TemplateClaimName(&set.Spec.VolumeClaimTemplates[t], group.PodName(set, ordinal))
			claim := n.objects.Claim(set.Namespace, name)
			if claim == nil {
				continue
			}
			if note, found := n.objects.NoteOn(claim); found {
				note.Set = last
				n.draft(claim, note.String())
			}
		}
	}
}

// eraseIdle erases the notes that have made no member at any call within idleLifetime.
func (n *Notes) eraseIdle() {
	now := n.clock.Now()
	idleSince := map[types.UID]time.Time{}
	for _, claim := range n.objects.IdleNotes(n.objects.Fleet()) {
		since := cmp.Or(n.idleSince[claim.UID], now)
		idleSince[claim.UID] = since
		if now.Sub(since) >= idleLifetime {
			n.draft(claim, "")
		}
	}
	n.idleSince = idleSince
}
