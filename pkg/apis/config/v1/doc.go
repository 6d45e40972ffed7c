// Package v1 holds the arguments of Berth's plugins, as they appear under pluginConfig in a KubeSchedulerConfiguration.
// Importing it registers them with the scheduler, which then decodes them strictly and fills in their defaults.
//
// +kubebuilder:object:generate=true
// +kubebuilder:skip
package v1
