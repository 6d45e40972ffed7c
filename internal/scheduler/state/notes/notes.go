package notes

import (
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/room"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/source/objects"
)

// Notes are the notes that are still to be written. It is safe for concurrent use.
type Notes struct {
	// Home, if set, returns the home of a claim's volume once a pod is bound to a node, or "" for no note. Set it before Watch.
	Home func(claim *v1.PersistentVolumeClaim, pod *v1.Pod, node string) string

	objects  *objects.Cache
	profiles Profiles
	clock    clock.PassiveClock
	// queue has the claims that are due for a write, to themselves or to their volumes. It is nil until Watch.
	queue workqueue.TypedRateLimitingInterface[cache.ObjectName]
	// synced are the informers that the notes are derived from.
	synced []cache.InformerSynced

	// mu guards volumes, and every change of the drafts in objects.
	mu sync.Mutex
	// volumes are by the name of the claim.
	volumes map[cache.ObjectName]*volumeNotes
	// replaced has the version of a claim that a note was written over, until its draft ends. While the informer still shows
	// that version, another write could only conflict.
	replaced map[cache.ObjectName]writtenNote

	// idleSince is by the UID of the claim. Only eraseIdle uses it.
	idleSince map[types.UID]time.Time
}

// writtenNote is a note that has been written over one version of a claim.
type writtenNote struct{ version, note string }

// volumeNotes are the notes for the volume of one claim.
type volumeNotes struct {
	admitted room.Note
	// site is nil if the node is gone already.
	site group.Site
	// home is empty unless the volume follows its pod.
	home string
}

// annotationsFor returns what a volume should have. Only one with node affinity can outlive the Node that it names.
func (v *volumeNotes) annotationsFor(pv *v1.PersistentVolume) map[string]string {
	annotations := map[string]string{room.NoteKey: v.admitted.String()}
	if v.site != nil && topology.RequiredAffinity(pv) != nil {
		annotations[group.SiteKey] = v.site.String()
	}
	if v.home != "" {
		annotations[storage.HomeKey] = v.home
	}
	return annotations
}

// New returns Notes that are only drafted. See Watch and Run.
func New(objects *objects.Cache, profiles Profiles, clock clock.PassiveClock) *Notes {
	return &Notes{
		objects:  objects,
		profiles: profiles,
		clock:    clock,
		volumes:  map[cache.ObjectName]*volumeNotes{},
		replaced: map[cache.ObjectName]writtenNote{},
	}
}

// Binding notes the claims of a database's subject, which is being bound.
func (n *Notes) Binding(db *group.Database) { n.noteClaims(db.Key, db.Subject) }

func (n *Notes) noteClaims(key group.Key, member *group.Member) {
	for _, claim := range member.Claims {
		if note, needed := n.objects.NoteFor(key, member, claim); needed {
			n.draft(claim, note.String())
		}
	}
}

// Bound notes the volumes of a member's claims, once its pod has been bound to a node. levels are those of its policy.
func (n *Notes) Bound(pod *v1.Pod, nodeName string, claims []*v1.PersistentVolumeClaim, levels []string) {
	if n.queue == nil {
		return
	}
	var site group.Site
	if node := n.objects.Node(nodeName); node != nil {
		site = group.NewSite(node, levels)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, claim := range claims {
		if metav1.IsControlledBy(claim, pod) {
			continue // Its volume ends with the pod.
		}
		name := cache.MetaObjectToName(claim)
		n.volumes[name] = &volumeNotes{admitted: room.NewNote(pod, claim), site: site}
		if n.Home != nil {
			n.volumes[name].home = n.Home(claim, pod, nodeName)
		}
		n.queue.Add(name)
	}
}

// draft says what a claim's note should be. An empty one erases it.
func (n *Notes) draft(claim *v1.PersistentVolumeClaim, note string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	// The claim's own deletion removes a draft, so none may be made after that.
	stored := n.objects.Claim(claim.Namespace, claim.Name)
	if stored == nil || stored.UID != claim.UID {
		return
	}
	if n.objects.Draft(stored) == nil && stored.Annotations[group.NoteKey] == note {
		return
	}
	_ = n.objects.Drafts.Add(&v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{ // A store in memory does not fail.
		Namespace:   claim.Namespace,
		Name:        claim.Name,
		UID:         claim.UID,
		Annotations: map[string]string{group.NoteKey: note},
	}})
	if n.queue != nil {
		n.queue.Add(cache.MetaObjectToName(claim))
	}
}

// settle ends the draft for a claim that is gone, or that shows its note. It returns the claim and the draft if a write is due.
func (n *Notes) settle(name cache.ObjectName) (claim, draft *v1.PersistentVolumeClaim) {
	n.mu.Lock()
	defer n.mu.Unlock()
	stored, drafted, _ := n.objects.Drafts.GetByKey(name.String()) // A store in memory does not fail.
	if !drafted {
		return nil, nil
	}
	draft = stored.(*v1.PersistentVolumeClaim)
	claim = n.objects.Claim(name.Namespace, name.Name)
	isGone := claim == nil || claim.UID != draft.UID
	if isGone || claim.Annotations[group.NoteKey] == draft.Annotations[group.NoteKey] {
		_ = n.objects.Drafts.Delete(draft)
		delete(n.replaced, name)
		return nil, nil
	}
	last, written := n.replaced[name]
	isOnItsWay := written && last == writtenNote{version: claim.ResourceVersion, note: draft.Annotations[group.NoteKey]}
	if isOnItsWay || claim.Status.Phase != v1.ClaimBound {
		return nil, nil
	}
	return claim, draft
}

// wrote remembers a write to a claim, unless the informer has shown it already.
func (n *Notes) wrote(name cache.ObjectName, done writtenNote) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, drafted, _ := n.objects.Drafts.GetByKey(name.String()); drafted { // A store in memory does not fail.
		n.replaced[name] = done
	}
}

// dueForVolume returns the notes that are still to be written on a claim's volume, or nil.
func (n *Notes) dueForVolume(name cache.ObjectName) *volumeNotes {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.volumes[name]
}

// doneWithVolume forgets the given notes, but not any that a later binding has put in their place.
func (n *Notes) doneWithVolume(name cache.ObjectName, done *volumeNotes) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.volumes[name] == done {
		delete(n.volumes, name)
	}
}
