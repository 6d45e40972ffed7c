package controller

import (
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
)

// Home says where and how the controller makes pods of its own, which never run.
type Home struct {
	// Namespace is Berth's own. A pod elsewhere is never taken for one of these, so a tenant cannot forge one.
	Namespace string
	// Image is never pulled, but admission may have a view on it.
	Image string
	// Owners take the pods with them when they are deleted.
	Owners []metav1.OwnerReference
}

const labelComponent = "app.kubernetes.io/component"

// InertPod returns a pod that a gate keeps from ever being scheduled. It meets the restricted Pod Security level. component
// says what it is for, and names its gate too.
func (h Home) InertPod(component, name string, requests v1.ResourceList, priorityClass string) *v1.Pod {
	// A pod of a system class would use up the quota that Berth's own pods need.
	if strings.HasPrefix(priorityClass, "system-") {
		priorityClass = ""
	}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       h.Namespace,
			Name:            name,
			Labels:          map[string]string{"app.kubernetes.io/name": "berth", labelComponent: component},
			OwnerReferences: h.Owners,
		},
		Spec: v1.PodSpec{
			SchedulerName:                v1.DefaultSchedulerName,
			SchedulingGates:              []v1.PodSchedulingGate{{Name: "berth.dev/" + component}},
			PriorityClassName:            priorityClass,
			AutomountServiceAccountToken: new(false),
			SecurityContext: &v1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				SeccompProfile: &v1.SeccompProfile{Type: v1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []v1.Container{{
				Name:      component,
				Image:     h.Image,
				Resources: resourcesFor(requests),
				SecurityContext: &v1.SecurityContext{
					AllowPrivilegeEscalation: new(false),
					Capabilities:             &v1.Capabilities{Drop: []v1.Capability{"ALL"}},
				},
			}},
		},
	}
}

// resourcesFor sets limits only where the API server demands them: for huge pages and extended resources.
func resourcesFor(requests v1.ResourceList) v1.ResourceRequirements {
	limits := v1.ResourceList{}
	for resource, amount := range requests {
		if !v1helper.IsOvercommitAllowed(resource) {
			limits[resource] = amount
		}
	}
	return v1.ResourceRequirements{Requests: requests, Limits: limits}
}

// The components that inert pods are.
const (
	Placeholder = "seat"
	StandIn     = "stand-in"
)

// Is reports whether a pod is an inert one of a component.
func (h Home) Is(component string, pod *v1.Pod) bool {
	return pod.Namespace == h.Namespace && pod.Labels["app.kubernetes.io/name"] == "berth" && pod.Labels[labelComponent] == component
}
