// Package registry owns the list of Berth's plugins, for each program that builds a scheduler.
package registry

import (
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/pkg/plugins/placement"
	"berth.dev/berth/pkg/plugins/preemption"
	"berth.dev/berth/pkg/plugins/queuesort"
	"berth.dev/berth/pkg/plugins/seats"
	"berth.dev/berth/pkg/plugins/volumes"
)

// New returns Berth's plugins, which will share the state that the provider gives them.
func New(provider *state.Provider) frameworkruntime.Registry {
	return frameworkruntime.Registry{
		placement.Name:  placement.Factory(provider),
		queuesort.Name:  queuesort.Factory(provider),
		volumes.Name:    volumes.Factory(provider),
		seats.Name:      seats.Factory(provider),
		preemption.Name: preemption.Factory(provider),
	}
}
