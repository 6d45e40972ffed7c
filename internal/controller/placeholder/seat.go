package placeholder

import (
	"encoding/json"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/room"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// seat is the room that one pod had, or that a member was promised. Its exported fields are a placeholder's annotation, so
// that a controller that takes over needs nothing else. The scheduler reads some of them, as a [room.Holder].
type seat struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"source"`
	Group     string `json:"group"`
	Member    string `json:"member"`
	Pod       string `json:"pod"`
	// UID is that of the pod, or the promise's ID. It names the placeholder, so neither ever has two.
	UID  types.UID `json:"uid"`
	Node string    `json:"node"`
	// Claims are the pod's own. The seat follows them, whatever the member's labels become. A promised seat has none.
	Claims []string `json:"claims,omitempty"`
	// Set is the StatefulSet that owned the pod, if any.
	Set      string `json:"set,omitempty"`
	Promised bool   `json:"promised,omitempty"`
	// Move is the MemberMove whose successor it is promised to, if any.
	Move string `json:"move,omitempty"`
	// Absent is false while the pod is terminating.
	Absent bool `json:"absent"`
	// Expires is zero while the clock is stopped, and Remaining is then what is left.
	Expires   time.Time       `json:"expires,omitzero"`
	Remaining metav1.Duration `json:"remaining,omitzero"`

	requests v1.ResourceList
	// priorityClass and scheduler are the pod's. A placeholder does not record the scheduler.
	priorityClass string
	scheduler     string
	// placeholder is nil until it exists. It belongs to the cache, and must be copied before it is changed.
	placeholder *v1.Pod
	// move is the one that Move names, and belongs to the cache too. It is nil once that no longer has the promise.
	move *berth.MemberMove
}

// newSeat returns the seat of a member's pod that a node has admitted.
func newSeat(id group.Identity, pod *v1.Pod, expires time.Time) *seat {
	s := &seat{
		Namespace:     id.Key.Namespace,
		Kind:          id.Key.Kind,
		Group:         id.Key.Name,
		Member:        id.Member,
		Pod:           pod.Name,
		UID:           pod.UID,
		Node:          pod.Spec.NodeName,
		Expires:       expires.UTC(),
		requests:      room.Admitted(pod),
		priorityClass: pod.Spec.PriorityClassName,
		scheduler:     pod.Spec.SchedulerName,
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == group.KindStatefulSet {
		s.Set = owner.Name
	}
	return s
}

// seatOf reads a placeholder. One whose annotation is damaged is the seat of nobody, and so is removed.
func seatOf(placeholder *v1.Pod) *seat {
	s := &seat{}
	if err := json.Unmarshal([]byte(placeholder.Annotations[seatKey]), s); err != nil {
		s = &seat{}
	}
	s.placeholder = placeholder
	s.requests = placeholder.Spec.Containers[0].Resources.Requests
	s.priorityClass = placeholder.Spec.PriorityClassName
	return s
}

func (s *seat) annotation() string {
	encoded, _ := json.Marshal(s) // Its fields always encode.
	return string(encoded)
}

func (s *seat) key() group.Key { return group.Key{Namespace: s.Namespace, Kind: s.Kind, Name: s.Group} }

// claimKeys returns the namespace/name of each claim.
func (s *seat) claimKeys() []string {
	keys := make([]string, len(s.Claims))
	for i, name := range s.Claims {
		keys[i] = s.Namespace + "/" + name
	}
	return keys
}

// podName names the pod that left, for the log.
func (s *seat) podName() klog.ObjectRef { return klog.KRef(s.Namespace, s.Pod) }

// advance runs the seat's clock, and reports whether it has run out. A pod that terminates and its absence each get the
// whole timeout, so that a slow shutdown does not use up the seat, and an endless one does not keep it.
//
// With a timeout of 10 minutes, a pod that is gone at minute 2 has its seat until minute 12. If its node is cordoned from
// minute 5 to minute 60, the 7 minutes that were left run until minute 67.
func (s *seat) advance(now time.Time, timeout time.Duration, absent, stopped bool) (expired bool) {
	if absent && !s.Absent {
		s.Absent = true
		s.start(now, timeout)
	}
	switch {
	case s.running() && !now.Before(s.Expires):
		return true
	case s.running() && stopped:
		s.stop(now)
	case !s.running() && !stopped:
		s.start(now, s.Remaining.Duration)
	}
	return false
}

// running reports whether time counts against the seat.
func (s *seat) running() bool { return !s.Expires.IsZero() }

func (s *seat) start(now time.Time, remaining time.Duration) {
	s.Expires = now.Add(remaining)
	s.Remaining.Duration = 0
}

func (s *seat) stop(now time.Time) {
	s.Remaining.Duration = s.Expires.Sub(now)
	s.Expires = time.Time{}
}
