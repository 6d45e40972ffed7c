package placeholder

import (
	"maps"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"

	"berth.dev/berth/internal/model/room"
)

// seatKey names a placeholder's annotation, its scheduling gate, and a label that no node has.
const seatKey = "berth.dev/seat"

var placeholderLabels = labels.Set{"app.kubernetes.io/name": "berth", "app.kubernetes.io/component": "seat"}

// Options say where and how placeholders are made.
type Options struct {
	// Namespace is Berth's own. A pod elsewhere is never taken for a placeholder, so a tenant cannot forge one.
	Namespace string
	// Image is never pulled, but admission may have a view on it.
	Image string
	// Owners take the placeholders with them when they are deleted.
	Owners []metav1.OwnerReference
}

// newPlaceholder returns a pod that meets the restricted Pod Security level, and has nothing of the tenant's but its size
// and its priority.
func (o *Options) newPlaceholder(s *seat) *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       o.Namespace,
			Name:            room.PlaceholderName(s.UID),
			Labels:          maps.Clone(placeholderLabels),
			Annotations:     map[string]string{seatKey: s.annotation()},
			OwnerReferences: o.Owners,
		},
		Spec: v1.PodSpec{
			SchedulerName:                v1.DefaultSchedulerName,
			SchedulingGates:              []v1.PodSchedulingGate{{Name: seatKey}},
			NodeSelector:                 map[string]string{seatKey: "never-runs"},
			PriorityClassName:            priorityClassFor(s),
			AutomountServiceAccountToken: new(false),
			SecurityContext: &v1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				SeccompProfile: &v1.SeccompProfile{Type: v1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []v1.Container{{
				Name:      "seat",
				Image:     o.Image,
				Resources: resourcesFor(s),
				SecurityContext: &v1.SecurityContext{
					AllowPrivilegeEscalation: new(false),
					Capabilities:             &v1.Capabilities{Drop: []v1.Capability{"ALL"}},
				},
			}},
		},
	}
}

// priorityClassFor returns the pod's class, unless that is a system class. Such a placeholder would use up the quota that
// Berth's own pods need, and its member preempts its way back.
func priorityClassFor(s *seat) string {
	if strings.HasPrefix(s.priorityClass, "system-") {
		return ""
	}
	return s.priorityClass
}

// resourcesFor sets limits only where the API server demands them: for huge pages and extended resources.
func resourcesFor(s *seat) v1.ResourceRequirements {
	limits := v1.ResourceList{}
	for resource, amount := range s.requests {
		if !v1helper.IsOvercommitAllowed(resource) {
			limits[resource] = amount
		}
	}
	return v1.ResourceRequirements{Requests: s.requests, Limits: limits}
}

func (o *Options) isPlaceholder(pod *v1.Pod) bool {
	return pod.Namespace == o.Namespace && placeholderLabels.AsSelectorPreValidated().Matches(labels.Set(pod.Labels))
}
