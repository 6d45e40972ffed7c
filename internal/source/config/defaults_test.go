package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"

	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

func TestMain(m *testing.M) {
	InstallDefaults()
	m.Run()
}

func load(t *testing.T, body string) (*schedulerconfig.KubeSchedulerConfiguration, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	header := "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
	if err := os.WriteFile(path, []byte(header+body), 0o600); err != nil {
		t.Fatal(err)
	}
	return options.LoadConfigFromFile(klog.Background(), path)
}

// enabled lists Berth's plugins, and the two that they replace.
func enabled(p schedulerconfig.KubeSchedulerProfile) (names []string) {
	for _, plugin := range p.Plugins.MultiPoint.Enabled {
		if strings.HasPrefix(plugin.Name, "Berth") || plugin.Name == "VolumeBinding" || plugin.Name == "DefaultPreemption" {
			names = append(names, plugin.Name)
		}
	}
	return names
}

func argsOf[T any](p schedulerconfig.KubeSchedulerProfile) *T {
	for _, c := range p.PluginConfig {
		if args, ok := any(c.Args).(*T); ok {
			return args
		}
	}
	return nil
}

func TestItIsNeverTheDefaultSchedulerByAccident(t *testing.T) {
	noFile, err := latest.Default()
	if err != nil {
		t.Fatal(err)
	}
	configs := []*schedulerconfig.KubeSchedulerConfiguration{noFile}
	for _, body := range []string{"", "profiles: [{}]", "leaderElection: {leaderElect: true}"} {
		c, err := load(t, body)
		if err != nil {
			t.Fatal(err)
		}
		configs = append(configs, c)
	}
	for i, c := range configs {
		if len(c.Profiles) != 1 || c.Profiles[0].SchedulerName != "berth" || c.ClientConnection.QPS != QPS ||
			c.LeaderElection.ResourceName != "berth" || c.LeaderElection.ResourceNamespace != "berth-system" {
			t.Errorf("configuration %d: profile %s, lease %+v", i, c.Profiles[0].SchedulerName, c.LeaderElection)
		}
		if got := argsOf[berthconfig.BerthPlacementArgs](c.Profiles[0]).SeatTimeout.Duration; got != 10*time.Minute {
			t.Errorf("configuration %d: seatTimeout = %s", i, got)
		}
	}
}

func TestPlugins(t *testing.T) {
	all := []string{"BerthPlacement", "BerthVolumes", "BerthSeats", "BerthPreemption"}
	for multiPoint, want := range map[string][]string{
		"{}": all,
		"{enabled: [{name: BerthSeats}, {name: VolumeBinding, weight: 3}, {name: BerthPlacement}]}": all,
		"{disabled: [{name: DefaultPreemption}]}":                                                   all[:3],
		"{disabled: [{name: BerthVolumes}]}": slices.Concat(
			[]string{"VolumeBinding"}, all[:1], all[2:]),
		`{disabled: [{name: "*"}], enabled: [{name: BerthVolumes}]}`: all[1:2],
	} {
		c, err := load(t, "profiles: [{plugins: {multiPoint: "+multiPoint+"}}]")
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, enabled(c.Profiles[0])); diff != "" {
			t.Errorf("%s (-want +got):\n%s", multiPoint, diff)
		}
	}
}

func TestTheArgumentsOfAReplacedPluginCarryOver(t *testing.T) {
	c, err := load(t, "profiles: [{pluginConfig: [{name: VolumeBinding, args: {bindTimeoutSeconds: 7}}]}]")
	if err != nil {
		t.Fatal(err)
	}
	if got := *argsOf[berthconfig.BerthVolumesArgs](c.Profiles[0]).BindTimeoutSeconds; got != 7 {
		t.Errorf("bindTimeoutSeconds = %d", got)
	}
}

func TestAMisspeltFieldIsNamed(t *testing.T) {
	for field, plugin := range map[string]string{
		"seatTimeOut":           "{name: BerthPlacement, args: {seatTimeOut: 1m}}",
		"defaultPolicy.survice": "{name: BerthPlacement, args: {defaultPolicy: {survice: zone}}}",
		"bindTimeout":           "{name: BerthVolumes, args: {bindTimeout: 1}}",
	} {
		if _, err := load(t, "profiles: [{pluginConfig: ["+plugin+"]}]"); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%s: got %v", field, err)
		}
	}
}
