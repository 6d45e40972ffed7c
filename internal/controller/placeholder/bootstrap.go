package placeholder

import (
	"time"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
)

// A pod that is deleted terminates first, which leaves time to make its placeholder. A bootstrap pod gives no such notice: its
// room is free the moment that it succeeds, and the member's own pod comes only after that. So its seat begins when it is
// admitted, with the clock stopped, and an earlier seat of the member lasts until then.

// beganToBootstrap notes the departure that a bootstrap pod has ahead of it.
func (o *podObserver) beganToBootstrap(id group.Identity, pod *v1.Pod, expires time.Time) {
	o.departed(o.seatLeftBy(id, pod, expires), "the pod bootstraps, and will end without notice")
}

// stays reports whether a pod is one that takes over its member's seat, which a bootstrap pod does not. The pod may be nil.
func (r *Reconciler) stays(pod *v1.Pod) bool { return pod != nil && !r.bootstraps(pod) }

// isAhead reports whether a seat's pod is a bootstrap pod that still runs, so that the room is taken twice.
func (r *Reconciler) isAhead(s *seat) bool {
	pod := r.Groups.Index.Pod(s.Namespace, s.Pod)
	runs := admitted(pod) && pod.UID == s.UID && pod.DeletionTimestamp == nil
	return runs && r.bootstraps(pod)
}

// bootstraps derives the pod's database, whose policy may name bootstrap labels, only for the few pods that can end by themselves.
func (r *Reconciler) bootstraps(pod *v1.Pod) bool {
	index := r.Groups.Index
	if index.Recognisers.Bootstraps(&pod.ObjectMeta) {
		return true
	}
	if !group.RunsToAnEnd(pod) {
		return false
	}
	id, isMember := index.Identify(pod)
	return isMember && index.Bootstraps(r.Groups.Database(id.Key), pod)
}
