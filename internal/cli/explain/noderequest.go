package explain

import (
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/demand"
)

// NodeRequest is what Berth's controller has done to get a pending pod a new node.
type NodeRequest struct {
	State demand.State `json:"state"`
	// Message says which autoscaler has been asked, and where, or else why none is.
	Message string `json:"message"`
	// Since is when a node was first asked for. It is absent if none has been.
	Since *metav1.Time `json:"since,omitempty"`
}

// nodeRequestOf reads the pod's own status, so a tenant learns as much as an administrator. It is nil if nothing is asked for.
func nodeRequestOf(pod *v1.Pod) *NodeRequest {
	answer := demand.AnswerOn(pod)
	_, isWanted := demand.RequestOn(pod)
	if !isWanted || answer.State == "" || answer.State == demand.Withdrawn || pod.Spec.NodeName != "" {
		return nil
	}
	request := &NodeRequest{State: answer.State, Message: answer.Message}
	if !answer.Since.IsZero() {
		request.Since = new(metav1.NewTime(answer.Since))
	}
	return request
}

// line words a request, which may be nil.
func (r *NodeRequest) line() string {
	switch {
	case r == nil:
		return ""
	case r.Since == nil:
		return r.Message
	default:
		return r.Message + " (since " + r.Since.UTC().Format(time.DateTime) + " UTC)"
	}
}
