package room

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

const (
	// ConditionPromised is the condition of a pod that holds an [Announcement].
	ConditionPromised v1.PodConditionType = "berth.dev/RoomPromised"
	// MostPromises bounds one announcement. Each member announces again, so those of a larger group are covered in turn.
	MostPromises = 16
	// ControllerLease is in Berth's namespace. It is renewed for as long as a controller acts on announcements.
	ControllerLease = "berth-placeholders"
)

// Promise is room that the scheduler keeps on a node for a member that is not bound.
type Promise struct {
	Member string `json:"member"`
	// Pod is the name of the member's pod, as far as it is known. It may not exist yet.
	Pod           string          `json:"pod"`
	Node          string          `json:"node"`
	Requests      v1.ResourceList `json:"requests,omitempty"`
	PriorityClass string          `json:"priorityClass,omitempty"`
}

// ID is the same for equal promises to one database, whichever pod announces them. database is its key as a string.
func (p Promise) ID(database string) types.UID {
	encoded, _ := json.Marshal([]any{database, p}) // Its fields always encode.
	sum := sha256.Sum256(encoded)
	return types.UID(hex.EncodeToString(sum[:16]))
}

// PlaceholderName returns the name of the pod, in Berth's namespace, that keeps the room with an ID.
func PlaceholderName(id types.UID) string { return "seat-" + string(id) }

// Announcement is how the scheduler tells the controller of its promises to one database. It puts one on a member's pod
// before it asks for that pod's volumes.
type Announcement struct {
	Promises []Promise
	// Ended is true if the promises, which the pod announced before, no longer hold.
	Ended bool
	At    time.Time
}

// Condition returns the announcement as a pod's condition.
func (a Announcement) Condition() v1.PodCondition {
	encoded, _ := json.Marshal(a.Promises) // Their fields always encode.
	condition := v1.PodCondition{
		Type:               ConditionPromised,
		Status:             v1.ConditionTrue,
		Reason:             "Planned",
		Message:            string(encoded),
		LastTransitionTime: metav1.NewTime(a.At),
	}
	if a.Ended {
		condition.Status = v1.ConditionFalse
		condition.Reason = "Withdrawn"
	}
	return condition
}

// AnnouncedOn returns the announcement on a pod, which may be nil. One that is damaged or too long does not count.
func AnnouncedOn(pod *v1.Pod) (a Announcement, found bool) {
	if pod == nil {
		return Announcement{}, false
	}
	_, condition := podutil.GetPodCondition(&pod.Status, ConditionPromised)
	if condition == nil {
		return Announcement{}, false
	}
	err := json.Unmarshal([]byte(condition.Message), &a.Promises)
	if err != nil || len(a.Promises) > MostPromises {
		return Announcement{}, false
	}
	a.Ended = condition.Status != v1.ConditionTrue
	a.At = condition.LastTransitionTime.Time
	return a, true
}
