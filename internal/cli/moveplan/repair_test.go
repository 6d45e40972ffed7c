package moveplan_test

import (
	"maps"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/cli/moveplan"
)

// twoRoles is local for a database db whose members are all in two groups, in a cluster that has no other.
func (c *cluster) twoRoles(nodes ...int) {
	c.local("db", nodes...)
	c.Policies[0].Spec.Moves.ReadyMeansCaughtUp = new(true)
	roles := map[string]string{
		"common.k8s.elastic.co/type":                "elasticsearch",
		"elasticsearch.k8s.elastic.co/cluster-name": "db",
		"elasticsearch.k8s.elastic.co/node-master":  "true",
		"elasticsearch.k8s.elastic.co/node-data":    "true",
	}
	c.add("{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, metadata: {namespace: shop, name: db}, "+
		"spec: {nodeSets: [{name: all, count: %d}]}, status: {phase: Ready, health: green}}", len(nodes))
	maps.Copy(c.StatefulSets[0].Spec.Template.Labels, roles)
	for _, pod := range c.Pods {
		maps.Copy(pod.Labels, roles)
	}
}

// Nodes 0 and 1 are in zone a, 2 in b, 3 in c, and 4, where there is one, in d.
func TestRepairPlansTheFewestMovesThatCanBeMade(t *testing.T) {
	crowded := func(c *cluster) { c.local("db", 0, 2, 1) }
	for name, tc := range map[string]struct {
		fourZones bool
		prepare   func(c *cluster)
		want      string
	}{
		"nothing is at risk":  {prepare: func(c *cluster) { c.local("db", 0, 2, 3) }},
		"two share a zone":    {prepare: crowded, want: "Rebuild db-2 to c on n0003"},
		"no policy allows it": {prepare: func(c *cluster) { c.unmovable("db", 0, 2, 1) }, want: "refuse db-2 NotAllowed"},
		"there is no room":    {prepare: func(c *cluster) { crowded(c); c.fill(3) }, want: "refuse db-2 NoRoom"},
		"the primary stays":   {prepare: func(c *cluster) { c.postgres(0, 1) }, want: "Rebuild db-1 to b on n0002"},
		"all are in one zone": {
			prepare: func(c *cluster) { c.local("db", 0, 1, 1) },
			want:    "Rebuild db-1 to b on n0002; Rebuild db-2 to c on n0003",
		},
		"a member is in two groups": {prepare: func(c *cluster) { c.twoRoles(0, 2, 1) }, want: "Rebuild db-2 to c on n0003"},
		"it is refused once":        {prepare: func(c *cluster) { c.twoRoles(0, 2, 1); c.Policies = nil }, want: "refuse db-2 NotAllowed"},
		"a member is lost": {
			fourZones: true,
			prepare:   func(c *cluster) { c.local("db", 0, 2, 3); c.deleteNode(3) },
			want:      "Rebuild db-2 lost to d on n0004",
		},
		"another zone is as good": {
			fourZones: true,
			prepare:   func(c *cluster) { crowded(c); c.fill(3) },
			want:      "Rebuild db-2 to d on n0004",
		},
		"the zone of a later move is not": {
			prepare: func(c *cluster) { c.local("db", 0, 1, 1); c.fill(2) },
			want:    "Rebuild db-2 to c on n0003; refuse db-1 NoRoom",
		},
		"another member may move": {
			prepare: func(c *cluster) {
				c.unmovable("db", 0, 2, 1)
				c.pod("db-0").Labels["may"] = "go"
				c.allow("db", "may: go")
			},
			want: "Rebuild db-0 to c on n0003",
		},
		"a member of another zone will not do": {
			prepare: func(c *cluster) {
				c.unmovable("db", 0, 2, 1)
				c.pod("db-1").Labels["may"] = "go"
				c.allow("db", "may: go")
			},
			want: "refuse db-2 NotAllowed",
		},
		"no two count on the same disk": {
			prepare: func(c *cluster) { crowded(c); c.local("log", 0, 2, 1) },
			want:    "Rebuild db-2 to c on n0003; refuse log-2 NoRoom",
		},
		"the zone is cordoned": {
			prepare: func(c *cluster) { crowded(c); c.Nodes[3].Spec.Unschedulable = true },
			want:    "refuse group db Outage",
		},
		"it is being repaired": {
			prepare: func(c *cluster) {
				crowded(c)
				c.move("m", "pod: db-0, to: {matchLabels: {"+v1.LabelTopologyZone+": c}}", "")
			},
			want: "follow m",
		},
		"it has a move for another reason": {
			prepare: func(c *cluster) { crowded(c); c.move("m", "pod: db-1", ofDB+"member: db-1, phase: Waiting") },
			want:    "follow m; refuse group db AnotherMove",
		},
	} {
		t.Run(name, func(t *testing.T) {
			zones := []string{"a", "a", "b", "c"}
			if tc.fourZones {
				zones = append(zones, "d")
			}
			c := newCluster(t, zones...)
			tc.prepare(c)
			wantOutline(t, c.repair(), tc.want)
		})
	}
}

func TestRepairKeepsToItsNamespaceAndSelector(t *testing.T) {
	c := newCluster(t, "a", "a", "b", "c")
	c.local("db", 0, 2, 1)
	c.local("log", 0, 2, 1)
	repair := func(namespace string, selector labels.Set) *moveplan.Plan {
		return c.plan(func() (*moveplan.Plan, error) {
			return moveplan.Repair(t.Context(), c.input(), namespace, selector.AsSelector())
		})
	}
	wantOutline(t, repair("shop", labels.Set{"app": "log"}), "Rebuild log-2 to c on n0003")
	wantOutline(t, repair("blog", nil), "")
}

func TestRepairNeedsTheNodes(t *testing.T) {
	c := newCluster(t, "a", "a", "b", "c")
	c.local("db", 0, 2, 1)
	c.asTenant()
	if plan, err := moveplan.Repair(t.Context(), c.input(), "shop", nil); err == nil {
		t.Errorf("got the plan %q, which would pass for good news", outline(plan))
	}
}
