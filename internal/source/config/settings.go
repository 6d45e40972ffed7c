// Package config reads the scheduler's configuration for the other programs, which must see groups as it does.
package config

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Settings are a scheduler's configuration.
type Settings struct {
	Configuration *schedulerconfig.KubeSchedulerConfiguration
	Recognisers   recognise.Set
	SeatTimeout   time.Duration
	// defaults has the defaultPolicy of each profile, by scheduler name.
	defaults map[string]berth.Placement
}

const emptyConfiguration = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration"

var installDefaults = sync.OnceFunc(InstallDefaults)

// FromFile reads the file of a --config flag. For an empty path it returns Berth's defaults.
func FromFile(path string) (s *Settings, err error) {
	text := []byte(emptyConfiguration)
	if path != "" {
		text, err = os.ReadFile(path) //nolint:gosec // The user names the file.
	}
	if err == nil {
		s, err = parse(text)
	}
	if err != nil {
		return nil, fmt.Errorf("--config %s: %w", path, err)
	}
	return s, nil
}

// Installed reads the configuration that Berth's chart has put in a namespace.
func Installed(ctx context.Context, server *rest.Config, namespace string) (*Settings, error) {
	client, err := corev1client.NewForConfig(server)
	if err != nil {
		return nil, err
	}
	const name = "berth-scheduler"
	installed, err := client.ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	s, err := parse([]byte(installed.Data["config.yaml"]))
	if err != nil {
		return nil, fmt.Errorf("ConfigMap %s/%s is not valid; correct it, or give a configuration with --config: %w", namespace, name, err)
	}
	return s, nil
}

func parse(text []byte) (*Settings, error) {
	installDefaults()
	object, kind, err := scheme.Codecs.UniversalDecoder().Decode(text, nil, nil)
	if err != nil {
		return nil, err
	}
	configuration, ok := object.(*schedulerconfig.KubeSchedulerConfiguration)
	if !ok {
		return nil, fmt.Errorf("it is a %s, and not a KubeSchedulerConfiguration", kind.Kind)
	}
	configuration.APIVersion = kind.GroupVersion().String() // Conversion clears it, and the scheduler wants it.
	s := &Settings{Configuration: configuration, defaults: map[string]berth.Placement{}}
	var custom []berthconfig.Recogniser
	for _, p := range s.Configuration.Profiles {
		s.defaults[p.SchedulerName] = berth.Placement{}
		for _, plugin := range p.PluginConfig {
			if args, ok := plugin.Args.(*berthconfig.BerthPlacementArgs); ok {
				if err := policy.Validate(field.NewPath("defaultPolicy"), args.DefaultPolicy).ToAggregate(); err != nil {
					return nil, err
				}
				s.defaults[p.SchedulerName], custom = args.DefaultPolicy, args.Recognisers
				s.SeatTimeout = args.SeatTimeout.Duration
			}
		}
	}
	s.Recognisers, err = recognise.New(field.NewPath("recognisers"), custom)
	return s, err
}

// DefaultPolicy returns the defaultPolicy for the pods that name a scheduler. Another scheduler's pods are held to
// that of the first profile, which they would get if they were handed to Berth.
func (s *Settings) DefaultPolicy(scheduler string) berth.Placement {
	if placement, ok := s.defaults[scheduler]; ok {
		return placement
	}
	return s.defaults[s.Configuration.Profiles[0].SchedulerName]
}

// Serves reports whether a profile takes the pods that name a scheduler.
func (s *Settings) Serves(scheduler string) bool {
	_, ok := s.defaults[scheduler]
	return ok
}
