package simulate

import (
	"time"

	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"

	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Profiles are those of a loaded and defaulted scheduler configuration. There is at least one. Its extenders are left
// out, since they are services.
type Profiles []schedulerconfig.KubeSchedulerProfile

// For returns the profile for the pods that name a scheduler: that one, or else the first.
func (p Profiles) For(scheduler string) string {
	for _, profile := range p {
		if profile.SchedulerName == scheduler {
			return scheduler
		}
	}
	return p[0].SchedulerName
}

// seatTimeout returns that of the first profile that has BerthPlacement, or 0 if none has.
func (p Profiles) seatTimeout() time.Duration {
	for _, profile := range p {
		for _, plugin := range profile.PluginConfig {
			args, isPlacement := plugin.Args.(*berthconfig.BerthPlacementArgs)
			if isPlacement && args.SeatTimeout != nil {
				return args.SeatTimeout.Duration
			}
		}
	}
	return 0
}
