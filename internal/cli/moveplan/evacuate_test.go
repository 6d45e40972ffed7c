package moveplan_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/cli/moveplan"
)

// Nodes 0, 1 and 2 are in zones a, b and c, and so are 3, 4 and 5.
func TestAnEvacuationMovesEveryMemberOfItsNodes(t *testing.T) {
	local := func(c *cluster) { c.local("db", 0, 1, 2) }
	for name, tc := range map[string]struct {
		prepare func(c *cluster)
		nodes   []int
		want    string
	}{
		"one node":       {prepare: local, nodes: []int{1}, want: "cordon n0001; Rebuild db-1 on n0004"},
		"an empty node":  {prepare: local, nodes: []int{4}, want: "cordon n0004"},
		"a whole zone":   {prepare: local, nodes: []int{1, 4}, want: "cordon n0001; cordon n0004; refuse db-1 NoRoom"},
		"a zonal volume": {prepare: func(c *cluster) { c.zonal("db", 0, 1, 2) }, nodes: []int{1}, want: "cordon n0001; Evict db-1 on n0004"},
		"a member without a pod": {
			prepare: func(c *cluster) { local(c); c.Pods = c.Pods[:2]; c.Nodes[2].Spec.Unschedulable = true },
			nodes:   []int{2},
			want:    "Rebuild db-2 on n0005",
		},
		"the primary goes last": {
			prepare: func(c *cluster) { c.postgres(0, 1, 2) },
			nodes:   []int{0, 2},
			want:    "cordon n0000; cordon n0002; Rebuild db-2 on n0005; Rebuild db-0 on n0003 after Primary",
		},
		"a lost member goes first": {
			prepare: func(c *cluster) { local(c); c.deleteNode(2) },
			nodes:   []int{0, 2},
			want:    "cordon n0000; Rebuild db-2 lost on n0005; Rebuild db-0 on n0003 after Unsettled",
		},
		"one database may not move": {
			prepare: func(c *cluster) { local(c); c.unmovable("log", 0, 1, 2) },
			nodes:   []int{1},
			want:    "cordon n0001; Rebuild db-1 on n0004; refuse log-1 NotAllowed",
		},
		"a move exists": {
			prepare: func(c *cluster) { local(c); c.move("m", "pod: db-1", ""); c.Nodes[1].Spec.Unschedulable = true },
			nodes:   []int{1},
			want:    "follow m",
		},
		"a member has left, and is being refilled": {
			prepare: func(c *cluster) {
				local(c)
				c.move("m", "pod: db-1", ofDB+"member: db-1, phase: Rebuilding, from: n0004, to: n0001")
			},
			nodes: []int{4},
			want:  "cordon n0004; follow m",
		},
		"a member is on its way there": {
			prepare: func(c *cluster) {
				local(c)
				c.move("m", "pod: db-1", ofDB+"member: db-1, phase: Rebuilding, from: n0004, to: n0001")
			},
			nodes: []int{1},
			want:  "cordon n0001; follow m; refuse db-1 AnotherMove",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, "a", "b", "c", "a", "b", "c")
			tc.prepare(c)
			wantOutline(t, c.evacuate(nil, tc.nodes...), tc.want)
		})
	}
}

func TestAnEvacuationOfNoNodeIsAnError(t *testing.T) {
	c := newCluster(t, "a")
	for want, evacuation := range map[string]moveplan.Evacuation{
		`there is no node "n9"`:    {Names: []string{"n0000", "n9"}},
		"no node matches pool=old": {Selector: labels.SelectorFromSet(labels.Set{"pool": "old"})},
	} {
		if _, err := moveplan.Evacuate(t.Context(), c.input(), evacuation); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
