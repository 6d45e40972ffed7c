package demand

import (
	"encoding/json"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

const (
	// ConditionWanted is the condition of a pod that holds a [Request].
	ConditionWanted v1.PodConditionType = "berth.dev/NodeWanted"
	// MostListed bounds each list in a request. A larger group asks again as its members are placed.
	MostListed = 64

	// Lease is in Berth's namespace. It is renewed for as long as a controller acts on requests.
	Lease = "berth-node-requests"
	// LeaseAutoscaler is that lease's annotation for the autoscaler that a user has named. It is empty if none was.
	LeaseAutoscaler = "berth.dev/autoscaler"
	// LeaseDuration outlasts a change of the controller's leader, during which members should stay hidden.
	LeaseDuration = time.Minute
)

// Request is what the scheduler asks for on behalf of a pod that it has refused.
type Request struct {
	// Wants has the pod's own member or, if Start is true, each member that its group lacks a node for. It is empty for a
	// pod whose sibling asks for the whole group.
	Wants []Want `json:"wants,omitempty"`
	Start bool   `json:"start,omitempty"`
	// Planned are the nodes on which the other members of such a group fit, one entry for each. They must still be there
	// when the new ones have come.
	Planned []string `json:"planned,omitempty"`
	// Taken are nodes that have come lately, and whose room has gone to another pod.
	Taken []string `json:"taken,omitempty"`
	// Placed is [CountPlaced] as the scheduler saw it. Once more are, the request is outdated, and about to be replaced.
	Placed int `json:"placed,omitempty"`
	// At is when the request last changed.
	At time.Time `json:"-"`
}

// Want is one member's need of a new node.
type Want struct {
	Member string `json:"member"`
	// Pod is the pod that gives the stand-in its size and its own constraints. If Absent is true the member has none, and
	// this is a sibling's.
	Pod    string `json:"pod"`
	Absent bool   `json:"absent,omitempty"`
	// Unlike is set if no sibling's pod is like the member's will be.
	Unlike *Template `json:"unlike,omitempty"`
	// Returns is true if it needs no new volume, so that its last pod may have been evicted by the autoscaler itself.
	Returns bool `json:"returns,omitempty"`

	// Requires are what its volumes, their classes and the caps ask of the node. All must be met.
	Requires []Selector `json:"requires,omitempty"`
	// Avoid are zones that may be allowed, but have a sibling.
	Avoid []string `json:"avoid,omitempty"`
	// Spread is nil if the caps do not limit how many members can get their nodes at once.
	Spread *Spread `json:"spread,omitempty"`
}

// Template is what counts of a member's pod template. Its tolerations do not, since no admission has checked them.
type Template struct {
	Requests v1.ResourceList `json:"requests,omitempty"`
	// Selects is its node selector and its required node affinity.
	Selects Selector `json:"selects"`
}

// Condition returns the request as a pod's condition. Equal requests have equal messages.
func (r Request) Condition() v1.PodCondition {
	encoded, _ := json.Marshal(r) // Its fields always encode.
	return v1.PodCondition{
		Type:               ConditionWanted,
		Status:             v1.ConditionTrue,
		Reason:             "NoRoom",
		Message:            string(encoded),
		LastTransitionTime: metav1.NewTime(r.At),
	}
}

// RequestOn returns the request on a pod. One that is damaged or too long does not count.
func RequestOn(pod *v1.Pod) (r Request, found bool) {
	_, condition := podutil.GetPodCondition(&pod.Status, ConditionWanted)
	if condition == nil {
		return Request{}, false
	}
	r, found = ParseRequest(condition.Message)
	r.At = condition.LastTransitionTime.Time
	return r, found
}

// ParseRequest is [RequestOn] for the message of the condition.
func ParseRequest(message string) (r Request, ok bool) {
	err := json.Unmarshal([]byte(message), &r)
	if err != nil || max(len(r.Wants), len(r.Planned), len(r.Taken)) > MostListed || slices.ContainsFunc(r.Wants, isDamaged) {
		return Request{}, false
	}
	return r, true
}

func isDamaged(want Want) bool {
	s := want.Spread
	return s != nil && (min(s.Unnamed, s.Cap) < 0 || max(s.Unnamed, len(s.Open)) > MostListed || s.Cap > highestCap)
}
