package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func fromText(t *testing.T, text string) (*Settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return FromFile(path)
}

func withArgs(args string) string {
	return emptyConfiguration + "\nprofiles: [{pluginConfig: [{name: BerthPlacement, args: {" + args + "}}]}]"
}

func TestWithoutAFileTheSettingsAreTheSchedulersDefaults(t *testing.T) {
	settings, err := FromFile("")
	if err != nil {
		t.Fatal(err)
	}
	if !settings.Serves("berth") || settings.Serves("default-scheduler") {
		t.Error("they do not serve berth alone")
	}
	if settings.SeatTimeout != 10*time.Minute || settings.Recognisers.Named("cloudnative-pg") == nil {
		t.Errorf("got a seat timeout of %v and %d recognisers, want 10m and the built-in ones", settings.SeatTimeout, len(settings.Recognisers))
	}
}

func TestAnotherSchedulersPodsAreHeldToTheFirstProfile(t *testing.T) {
	settings, err := fromText(t, emptyConfiguration+`
profiles:
  - {schedulerName: first, pluginConfig: [{name: BerthPlacement, args: {defaultPolicy: {quorum: AnyCopy}}}]}
  - {schedulerName: second, pluginConfig: [{name: BerthPlacement, args: {defaultPolicy: {quorum: Sharded}}}]}`)
	if err != nil {
		t.Fatal(err)
	}
	for scheduler, want := range map[string]berth.Quorum{"first": "AnyCopy", "second": "Sharded", "other": "AnyCopy"} {
		if got := settings.DefaultPolicy(scheduler).Quorum; got != want {
			t.Errorf("the pods of %s get %q, want %q", scheduler, got, want)
		}
	}
}

func TestABadFileIsRefusedWithTheFlagAndTheCause(t *testing.T) {
	for name, tc := range map[string]struct{ text, want string }{
		"another kind":          {"apiVersion: kubescheduler.config.k8s.io/v1\nkind: VolumeBindingArgs", "not a KubeSchedulerConfiguration"},
		"an invalid policy":     {withArgs("defaultPolicy: {quorum: most}"), "defaultPolicy.quorum"},
		"an invalid recogniser": {withArgs("recognisers: [{name: acme}]"), "recognisers[0].selector"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := fromText(t, tc.text)
			if err == nil || !strings.HasPrefix(err.Error(), "--config ") || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want the flag and %q", err, tc.want)
			}
		})
	}
}
