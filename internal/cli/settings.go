package cli

import (
	"context"
	"fmt"
	"os"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"

	"berth.dev/berth/internal/policy"
	"berth.dev/berth/internal/profile"
	"berth.dev/berth/internal/recognise"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	config "berth.dev/berth/pkg/apis/config/v1"
)

// settings are the scheduler's configuration: that of --config, else the installed one, else Berth's defaults.
type settings struct {
	configuration *schedulerconfig.KubeSchedulerConfiguration
	recognisers   recognise.Set
	// defaults has the defaultPolicy of each profile, by scheduler name.
	defaults map[string]berth.Placement
}

const emptyConfiguration = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration"

var installDefaults = sync.OnceFunc(profile.InstallDefaults)

// settings returns the scheduler's configuration. Reading a cluster changes it in place, if one is installed there.
func (o *options) settings() (*settings, error) {
	if o.loaded != nil {
		return o.loaded, nil
	}
	text, err := []byte(emptyConfiguration), error(nil)
	if o.configFile != "" {
		text, err = os.ReadFile(o.configFile)
	}
	if err == nil {
		o.loaded, err = parseSettings(text)
	}
	if err != nil {
		return nil, fmt.Errorf("--config %s: %w", o.configFile, err)
	}
	return o.loaded, nil
}

// adoptInstalled takes the configuration that Berth's chart has put in the cluster, if the user may read it. Only the
// chart's own namespace is asked, since anyone could make a ConfigMap of that name in theirs.
func (o *options) adoptInstalled(ctx context.Context, cluster *rest.Config) error {
	client, err := corev1client.NewForConfig(cluster)
	if err != nil {
		return err
	}
	const name = "berth-scheduler"
	installed, err := client.ConfigMaps(profile.LeaseNamespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot read the cluster; check --kubeconfig and --context, or read a file with --from: %w", err)
	}
	adopted, err := parseSettings([]byte(installed.Data["config.yaml"]))
	if err != nil {
		return fmt.Errorf("ConfigMap %s/%s cannot be read; give a configuration with --config: %w", profile.LeaseNamespace, name, err)
	}
	*o.loaded = *adopted
	return nil
}

func parseSettings(text []byte) (*settings, error) {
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
	s := &settings{configuration: configuration, defaults: map[string]berth.Placement{}}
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
