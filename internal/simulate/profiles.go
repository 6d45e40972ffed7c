package simulate

import (
	"slices"
	"time"

	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"

	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Profiles are those of a loaded and defaulted scheduler configuration. There is at least one. Its extenders are left
// out, since they are services.
type Profiles []schedulerconfig.KubeSchedulerProfile

// For returns the profile for the pods that name a scheduler: that one, or else the first.
func (p Profiles) For(scheduler string) string {
	if slices.ContainsFunc(p, func(profile schedulerconfig.KubeSchedulerProfile) bool { return profile.SchedulerName == scheduler }) {
		return scheduler
	}
	return p[0].SchedulerName
}

func (p Profiles) seatTimeout() time.Duration {
	for _, profile := range p {
		for _, plugin := range profile.PluginConfig {
			if args, ok := plugin.Args.(*berthconfig.BerthPlacementArgs); ok && args.SeatTimeout != nil {
				return args.SeatTimeout.Duration
			}
		}
	}
	return 0
}
