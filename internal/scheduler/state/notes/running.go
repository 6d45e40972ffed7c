package notes

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/room"
)

// A binding is not always followed by its notes: the scheduler may die first, or be of a version that wrote none. And a pod
// can be resized in place. So the notes of running members are brought up to date too.

// pace is how often noteRunning looks whether the queue has been worked off.
const pace = 10 * time.Millisecond

// Profiles say which pods are Berth's, and what governs them.
type Profiles interface {
	Serves(pod *v1.Pod) bool
	Levels(db *group.Database, pod *v1.Pod) []string
}

// noteRunning writes what is missing for all running members. It queues one database at a time, so that the notes of a new
// binding never wait behind those of the whole cluster.
func (n *Notes) noteRunning(ctx context.Context) {
	for _, key := range n.objects.Keys() {
		err := wait.PollUntilContextCancel(ctx, pace, true, func(context.Context) (bool, error) { return n.queue.Len() == 0, nil })
		if err != nil {
			return // The scheduler is stopping.
		}
		n.noteDatabase(key)
	}
}

func (n *Notes) noteDatabase(key group.Key) {
	db := n.objects.Resolve(key, nil, n.objects.Fleet())
	for _, member := range db.Members {
		if member.Pod == nil || !n.runsUnderBerth(member.Pod) {
			continue
		}
		n.noteClaims(key, member)
		if n.lacksNote(member.Pod, member.Claims) {
			n.Bound(member.Pod, member.Pod.Spec.NodeName, member.Claims, n.profiles.Levels(db, member.Pod))
		}
	}
}

// runsUnderBerth asks for the phase, since anyone can name a node in a pod, but only a kubelet admits it.
func (n *Notes) runsUnderBerth(pod *v1.Pod) bool {
	return pod.Status.Phase == v1.PodRunning && n.profiles.Serves(pod)
}

// lacksNote reports whether one of a pod's volumes does not say what the pod has now.
func (n *Notes) lacksNote(pod *v1.Pod, claims []*v1.PersistentVolumeClaim) bool {
	for _, claim := range claims {
		note, found := room.NoteOn(n.objects.Volume(claim.Spec.VolumeName), claim)
		if !found || !equality.Semantic.DeepEqual(note.Requests, room.Admitted(pod)) {
			return true
		}
	}
	return false
}

// podResized notes a resize that the node has granted. It takes any change of any pod.
func (n *Notes) podResized(before, after *v1.Pod) {
	// Only a pod whose spec has been edited can have been resized.
	if before == nil || after == nil || after.Generation < 2 || !n.runsUnderBerth(after) {
		return
	}
	id, isMember := n.objects.Identify(after)
	if isMember && !equality.Semantic.DeepEqual(room.Admitted(before), room.Admitted(after)) {
		n.noteDatabase(id.Key)
	}
}
