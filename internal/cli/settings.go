package cli

import (
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/klog/v2"
	scheduleroptions "k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"

	"berth.dev/berth/internal/policy"
	"berth.dev/berth/internal/profile"
	"berth.dev/berth/internal/recognise"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	config "berth.dev/berth/pkg/apis/config/v1"
)

// settings are the scheduler's configuration: that of --config, or else Berth's defaults.
type settings struct {
	configuration *schedulerconfig.KubeSchedulerConfiguration
	recognisers   recognise.Set
	// defaults has the defaultPolicy of each profile, by scheduler name.
	defaults map[string]berth.Placement
}

var installDefaults = sync.OnceFunc(profile.InstallDefaults)

func (o *options) settings() (*settings, error) {
	if o.loaded == nil {
		loaded, err := loadSettings(o.configFile)
		if err != nil {
			return nil, fmt.Errorf("--config %s: %w", o.configFile, err)
		}
		o.loaded = loaded
	}
	return o.loaded, nil
}

func loadSettings(file string) (s *settings, err error) {
	installDefaults()
	s = &settings{defaults: map[string]berth.Placement{}}
	if file == "" {
		s.configuration, err = latest.Default()
	} else {
		s.configuration, err = scheduleroptions.LoadConfigFromFile(klog.Background(), file)
	}
	if err != nil {
		return nil, err
	}
	var custom []config.Recogniser
	for _, p := range s.configuration.Profiles {
		s.defaults[p.SchedulerName] = berth.Placement{}
		for _, plugin := range p.PluginConfig {
			if args, ok := plugin.Args.(*config.BerthPlacementArgs); ok {
				if err := policy.Validate(field.NewPath("defaultPolicy"), args.DefaultPolicy).ToAggregate(); err != nil {
					return nil, err
				}
				s.defaults[p.SchedulerName], custom = args.DefaultPolicy, args.Recognisers
			}
		}
	}
	s.recognisers, err = recognise.New(field.NewPath("recognisers"), custom)
	return s, err
}

// defaultPolicy returns the defaultPolicy for the pods that name a scheduler. Another scheduler's pods are held to
// that of the first profile, which they would get if they were handed to Berth.
func (s *settings) defaultPolicy(scheduler string) berth.Placement {
	if placement, ok := s.defaults[scheduler]; ok {
		return placement
	}
	return s.defaults[s.configuration.Profiles[0].SchedulerName]
}
