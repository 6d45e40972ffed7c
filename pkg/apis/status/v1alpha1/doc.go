// Package v1alpha1 holds the status.berth.dev API, which berth-controller computes for each request and never stores.
//
// +kubebuilder:object:generate=true
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=dev.berth.status.v1alpha1
// +groupName=status.berth.dev
package v1alpha1
