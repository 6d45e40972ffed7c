// Package placeholder keeps the room of a pinned member from the default scheduler while the member is away. That
// scheduler counts a pod of its own that is nominated to a node, even one that a gate keeps from ever being scheduled.
package placeholder

import (
	"encoding/json"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"

	"berth.dev/berth/internal/model/group"
)

// seatKey names a placeholder's annotation, its scheduling gate, and a label that no node has.
const seatKey = "berth.dev/seat"

var placeholderLabels = labels.Set{"app.kubernetes.io/name": "berth", "app.kubernetes.io/component": "seat"}

// seat is the room that one pod had. Its exported fields are a placeholder's annotation, so that a controller that takes
// over needs nothing else.
type seat struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"source"`
	Group     string `json:"group"`
	Member    string `json:"member"`
	Pod       string `json:"pod"`
	// UID is that of the pod. It names the placeholder, so one pod never leaves two.
	UID  types.UID `json:"uid"`
	Node string    `json:"node"`
	// Absent is false while the pod is terminating.
	Absent bool `json:"absent"`
	// Expires is zero while the clock is stopped, and Remaining is then what is left.
	Expires   time.Time       `json:"expires,omitzero"`
	Remaining metav1.Duration `json:"remaining,omitzero"`

	requests      v1.ResourceList
	priorityClass string
	scheduler     string
	// placeholder is nil until it exists.
	placeholder *v1.Pod
}

func (s *seat) key() group.Key { return group.Key{Namespace: s.Namespace, Kind: s.Kind, Name: s.Group} }

// advance runs the seat's clock, and reports whether it has run out. A pod that terminates and its absence each get the
// whole timeout, so that a slow shutdown does not use up the seat, and an endless one does not keep it.
func (s *seat) advance(now time.Time, timeout time.Duration, absent, stopped bool) (expired bool) {
	if absent && !s.Absent {
		s.Absent, s.Expires, s.Remaining.Duration = true, now.Add(timeout), 0
	}
	switch running := !s.Expires.IsZero(); {
	case running && !now.Before(s.Expires):
		return true
	case running && stopped:
		s.Expires, s.Remaining.Duration = time.Time{}, s.Expires.Sub(now)
	case !running && !stopped:
		s.Expires, s.Remaining.Duration = now.Add(s.Remaining.Duration), 0
	}
	return false
}

func (s *seat) annotation() string {
	encoded, _ := json.Marshal(s) // Its fields always encode.
	return string(encoded)
}

// seatOf reads a placeholder. One whose annotation is damaged is the seat of nobody, and so is removed.
func seatOf(placeholder *v1.Pod) *seat {
	s := &seat{}
	if json.Unmarshal([]byte(placeholder.Annotations[seatKey]), s) != nil {
		s = &seat{}
	}
	s.placeholder, s.requests = placeholder, placeholder.Spec.Containers[0].Resources.Requests
	return s
}

// Options say where and how placeholders are made.
type Options struct {
	Namespace string
	// Image is never pulled, but admission may have a view on it.
	Image string
	// Owners take the placeholders with them when they are deleted.
	Owners []metav1.OwnerReference
}

// newPlaceholder returns a pod that meets the restricted Pod Security level, and has nothing of the tenant's but its size
// and its priority.
func (o *Options) newPlaceholder(s *seat) *v1.Pod {
	resources := v1.ResourceRequirements{Requests: s.requests, Limits: v1.ResourceList{}}
	for name, amount := range s.requests {
		if !v1helper.IsOvercommitAllowed(name) {
			resources.Limits[name] = amount
		}
	}
	class := s.priorityClass
	if strings.HasPrefix(class, "system-") {
		class = "" // It would use up the quota that Berth's own pods need, and such a member preempts its way back.
	}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: o.Namespace, Name: "seat-" + string(s.UID), Labels: labels.Merge(placeholderLabels, nil),
			Annotations: map[string]string{seatKey: s.annotation()}, OwnerReferences: o.Owners,
		},
		Spec: v1.PodSpec{
			SchedulerName:                v1.DefaultSchedulerName,
			SchedulingGates:              []v1.PodSchedulingGate{{Name: seatKey}},
			NodeSelector:                 map[string]string{seatKey: "never-runs"},
			PriorityClassName:            class,
			AutomountServiceAccountToken: new(false),
			SecurityContext: &v1.PodSecurityContext{
				RunAsNonRoot: new(true), SeccompProfile: &v1.SeccompProfile{Type: v1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []v1.Container{{
				Name: "seat", Image: o.Image, Resources: resources,
				SecurityContext: &v1.SecurityContext{
					AllowPrivilegeEscalation: new(false), Capabilities: &v1.Capabilities{Drop: []v1.Capability{"ALL"}},
				},
			}},
		},
	}
}
