package capacity

import (
	"strings"
	"testing"

	"berth.dev/berth/internal/fixture/agents"
	"berth.dev/berth/internal/model/measured"
)

func TestTheRoomOfLocalPath(t *testing.T) {
	const figure = 1 << 30
	for name, tc := range map[string]struct {
		figures, agents int
		wantFree        Amount
		wantNote        string
	}{
		"without the agent":          {wantFree: Unknown, wantNote: "the size of the disk of local is unknown"},
		"with it":                    {figures: 3, agents: 3, wantFree: 3 * figure},
		"with one that has died":     {figures: 3, agents: 2, wantFree: 2 * figure, wantNote: "no current figure"},
		"in a file without its pods": {figures: 3, wantFree: Unknown, wantNote: "without berth-agent's pods"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			s.Classes[0].Provisioner = "rancher.io/local-path"
			s.Capacities = nil
			for _, node := range s.Nodes[:tc.figures] {
				s.Capacities = append(s.Capacities, agents.Figure(node.Name, measured.Figure{Class: "local", Promisable: figure}))
			}
			for _, node := range s.Nodes[:tc.agents] {
				s.Pods = append(s.Pods, agents.Pod(node.Name))
			}
			usage := s.measure(t, "")
			notes := strings.Join(usage.Notes, "\n")
			if usage.Pools[0].Free != tc.wantFree || len(usage.Notes) > 1 || !strings.Contains(notes, tc.wantNote) {
				t.Errorf("%d is free, with the notes:\n%s", usage.Pools[0].Free, notes)
			}
		})
	}
}
