package moveplan_test

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/cli/moveplan"
	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/cli/terminal"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/golden"
	"berth.dev/berth/internal/model/move"
)

// leaveVolume adds a volume of no member to a node.
func (c *cluster) leaveVolume(name string, node int) *v1.PersistentVolume {
	_, claims := fixture.Member(fixture.StatefulSet(name, 1, "1", "1Gi"), 0)
	pv := fixture.Bind(claims[0], fixture.NodeName(node))
	c.Volumes = append(c.Volumes, pv)
	return pv
}

// Nodes 0, 1 and 2 are in zones a, b and c, and so are 3, 4 and 5.
func TestPlansForPeople(t *testing.T) {
	for name, makePlan := range map[string]func(c *cluster) *moveplan.Plan{
		"repair": func(c *cluster) *moveplan.Plan {
			c.local("db", 0, 1, 3)
			c.unmovable("log", 0, 1, 4)
			return c.repair()
		},
		"evacuation": func(c *cluster) *moveplan.Plan {
			c.postgres(0, 1, 2)
			c.zonal("queue", 0, 4, 5)
			c.local("log", 3, 4, 2)
			c.move("log-2-x7k4f", "pod: log-2", "phase: Waiting, conditions: [{type: Progressing, reason: Queued, message: others go first}]")
			c.run(fixture.Pod("web", "100m"), 0)
			c.leaveVolume("stray", 0)
			move.Kept{Namespace: "shop", ReclaimPolicy: v1.PersistentVolumeReclaimDelete}.WriteTo(c.leaveVolume("former", 2))
			return c.evacuate(nil, 0, 2)
		},
		"zone": func(c *cluster) *moveplan.Plan {
			c.zonal("db", 0, 1, 2)
			return c.evacuate(nil, 0, 3)
		},
		"lost": func(c *cluster) *moveplan.Plan {
			c.local("db", 0, 1, 2)
			c.deleteNode(2)
			c.fill(5)
			c.waitForRoom = true
			return c.evacuate(inZone("c"), 2)
		},
		"slip": func(c *cluster) *moveplan.Plan {
			c.local("db", 0, 1, 2)
			return c.one("db-2", map[string]string{"zone": "c"})
		},
		"tenant": func(c *cluster) *moveplan.Plan {
			c.local("db", 0, 1, 2)
			c.asTenant()
			return c.one("db-2", nil)
		},
		"undo": func(c *cluster) *moveplan.Plan {
			c.Nodes[2].Spec.Unschedulable = true
			c.move("m", "pod: db-2", "phase: Stalled, from: n0002, method: Rebuild, "+
				`conditions: [{type: Progressing, reason: Stalled, message: "not \e[2Jready\nyet"}]`)
			return c.plan(func() (*moveplan.Plan, error) { return moveplan.Undo(c.Snapshot, fixture.Namespace, "db-2") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			golden.Compare(t, makePlan(newCluster(t, "a", "b", "c", "a", "b", "c")).Render(terminal.Painter{}))
		})
	}
}

func TestAPlanAsData(t *testing.T) {
	c := newCluster(t, "a", "b", "c", "c")
	c.postgres(2, 0, 1)
	c.unmovable("log", 0, 1, 2)
	var out strings.Builder
	if err := output.PrintData(&out, output.YAML, c.evacuate(inZone("c"), 2)); err != nil {
		t.Fatal(err)
	}
	golden.Compare(t, out.String())
}
