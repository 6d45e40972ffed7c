package check

import (
	"strings"
	"testing"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/agents"
	"berth.dev/berth/internal/model/measured"
	"berth.dev/berth/internal/source/snapshot"
)

func TestCheckSaysWhyLocalPathHasNoFigure(t *testing.T) {
	for name, tc := range map[string]struct {
		// figures and ready are the nodes that have a figure, and a ready agent.
		figures, ready []int
		want           string
	}{
		"no agent":                  {want: "the size of the disk is unknown"},
		"agents that leave it out":  {ready: []int{0, 1}, want: "agent.directories"},
		"one that has never run":    {figures: []int{0}, ready: []int{0}, want: "on node n0001: berth-agent has published nothing"},
		"one that has died":         {figures: []int{0, 1}, ready: []int{0}, want: "on node n0001: berth-agent is not ready"},
		"a figure that's left over": {figures: []int{1}, ready: []int{0}, want: "-n berth-system -l berth.dev/measured-on=n0001"},
	} {
		s := &snapshot.Snapshot{}
		s.Nodes = fixture.Nodes("a", "b")
		s.Drivers = []*storagev1.CSIDriver{{}} // A file with none is taken to lack them.
		s.Classes = []*storagev1.StorageClass{{
			ObjectMeta:        metav1.ObjectMeta{Name: "path"},
			Provisioner:       "rancher.io/local-path",
			VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		}}
		for _, node := range tc.figures {
			s.Capacities = append(s.Capacities, agents.Figure(s.Nodes[node].Name, measured.Figure{Class: "path"}))
		}
		for _, node := range tc.ready {
			s.Pods = append(s.Pods, agents.Pod(s.Nodes[node].Name))
		}
		var warnings string
		for _, finding := range Run(s, Options{}).Findings {
			if finding.Check == "capacity" && finding.Status == Warning {
				warnings += finding.Message + "\n"
			}
		}
		if !strings.Contains(warnings, tc.want) {
			t.Errorf("%s: want %q in:\n%s", name, tc.want, warnings)
		}
	}
}
