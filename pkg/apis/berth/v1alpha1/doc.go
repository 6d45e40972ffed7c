// Package v1alpha1 holds the berth.dev API: the resources PlacementPolicy, MemberMove, ServiceScaffold and Certificate, and
// the labels and annotations that Berth reads.
//
// +kubebuilder:object:generate=true
// +groupName=berth.dev
package v1alpha1
