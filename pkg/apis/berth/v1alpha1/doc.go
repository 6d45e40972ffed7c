// Package v1alpha1 holds the berth.dev API: the PlacementPolicy and MemberMove resources, and the labels and annotations
// that Berth reads.
//
// +kubebuilder:object:generate=true
// +groupName=berth.dev
package v1alpha1
