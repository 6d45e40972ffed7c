// Package v1 holds the arguments of Berth's plugins, as they appear under pluginConfig in a KubeSchedulerConfiguration.
// The package scheme, beside it, registers them with the scheduler.
//
// +kubebuilder:object:generate=true
// +kubebuilder:skip
package v1
