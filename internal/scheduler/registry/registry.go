// Package registry owns the list of Berth's plugins, for each program that builds a scheduler.
package registry

import (
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"berth.dev/berth/pkg/plugins/placement"
	"berth.dev/berth/pkg/plugins/preemption"
	"berth.dev/berth/pkg/plugins/seats"
	"berth.dev/berth/pkg/plugins/volumes"
)

// Registry returns Berth's plugins.
func Registry() frameworkruntime.Registry {
	return frameworkruntime.Registry{
		placement.Name: placement.New, volumes.Name: volumes.New, seats.Name: seats.New, preemption.Name: preemption.New,
	}
}
