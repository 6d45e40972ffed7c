package moveplan_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/cli/moveplan"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/source/snapshot"
)

// Nodes 0, 1 and 2 are in zones a, b and c, and have the members of db. Node 3 is in zone c, and node 4 in zone a.
func TestOneMoveIsPlannedByTheControllersRules(t *testing.T) {
	leaveToWebhook := func(c *cluster) { c.StatefulSets[0].Spec.Template.Spec.SchedulerName = v1.DefaultSchedulerName }
	hasMove := func(c *cluster) { c.move("m", "pod: db-2", "") }
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {%s}}}"
	for name, tc := range map[string]struct {
		prepare func(c *cluster)
		to      map[string]string
		want    string
	}{
		"it stays in its zone":      {want: "Rebuild db-2 on n0003"},
		"the survival rule holds":   {to: inZone("a"), want: "refuse db-2 NoRoom"},
		"no policy allows it":       {prepare: func(c *cluster) { c.Policies = nil }, want: "refuse db-2 NotAllowed"},
		"a sibling is not ready":    {prepare: func(c *cluster) { c.unready("db-0") }, want: "Rebuild db-2 on n0003 after Unsettled"},
		"there is no room":          {prepare: func(c *cluster) { c.fill(3) }, want: "refuse db-2 NoRoom"},
		"its claim is not bound":    {prepare: func(c *cluster) { c.Claims[2].Spec.VolumeName = "" }, want: "refuse db-2 NoVolumes"},
		"its node is deleted":       {prepare: func(c *cluster) { c.deleteNode(2) }, want: "Rebuild db-2 lost on n0003"},
		"it has a move":             {prepare: hasMove, want: "follow m"},
		"that has another goal":     {prepare: hasMove, to: inZone("c"), want: "refuse db-2 AnotherMove"},
		"its last move has ended":   {prepare: func(c *cluster) { c.move("m", "pod: db-2", "phase: Undone") }, want: "Rebuild db-2 on n0003"},
		"a tenant asks":             {prepare: (*cluster).asTenant, want: "db-2 room Unchecked"},
		"its pod shows the webhook": {prepare: leaveToWebhook, want: "Rebuild db-2 on n0003"},
		"the namespace shows it": {
			prepare: func(c *cluster) { leaveToWebhook(c); c.add(namespace, "berth.dev/schedule: enabled") },
			want:    "Rebuild db-2 on n0003",
		},
		"the namespace denies it": {
			prepare: func(c *cluster) { leaveToWebhook(c); c.add(namespace, "") },
			want:    "refuse db-2 OtherScheduler",
		},
		"the user waits for room": {
			prepare: func(c *cluster) { c.fill(3); c.waitForRoom = true },
			want:    "Rebuild db-2 room Lacking",
		},
		"an autoscaler can be asked": {
			prepare: func(c *cluster) { c.fill(3); c.autoscale() },
			want:    "Rebuild db-2 room Autoscaler",
		},
		"a move that waits comes first": {
			prepare: func(c *cluster) {
				c.local("log", 0, 1, 2)
				c.move("m", "pod: log-2", "source: StatefulSet, group: log, member: log-2, phase: Waiting, from: n0002, method: Rebuild, "+
					"claims: [{name: data0-log-2, uid: uid-of-data0-log-2}]")
			},
			want: "refuse db-2 NoRoom",
		},
		"a tenant has no policy": {
			prepare: func(c *cluster) { c.asTenant(); c.Policies = nil },
			want:    "refuse db-2 NotAllowed",
		},
		"a tenant may not read policies": {
			prepare: func(c *cluster) {
				c.asTenant()
				c.Policies = nil
				c.Missing[snapshot.Policies] = "you may not list them"
			},
			want: "db-2 room Unchecked",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, "a", "b", "c", "c", "a")
			c.local("db", 0, 1, 2)
			if tc.prepare != nil {
				tc.prepare(c)
			}
			wantOutline(t, c.one("db-2", tc.to), tc.want)
		})
	}
}

func TestAMemberWhoseVolumesFollowIsOnlyEvicted(t *testing.T) {
	c := newCluster(t, "a", "b", "c", "c", "d")
	c.zonal("db", 0, 1, 2)
	plan := c.one("db-2", nil)
	wantOutline(t, plan, "Evict db-2 on n0003")
	if step := plan.Moves[0]; step.Bytes != 0 || step.KeepOldVolume != nil || step.AssumesCaughtUp {
		t.Errorf("an eviction copies or assumes something: %+v", step)
	}
	wantOutline(t, c.one("db-2", inZone("d")), "Rebuild db-2 to d on n0004")
}

func TestAMoveIsBoundToTheClaimsThatThePlanSaw(t *testing.T) {
	c := newCluster(t, "a", "b", "c", "c")
	c.local("db", 0, 1, 2)
	object := c.one("db-2", inZone("c")).Moves[0].Object()
	if diff := cmp.Diff(map[string]string{move.AnnotationBound: "uid-of-data0-db-2"}, object.Annotations); diff != "" {
		t.Errorf("the annotations differ (-want +got):\n%s", diff)
	}
	if object.Spec.Pod != "db-2" || object.Spec.To.MatchLabels[v1.LabelTopologyZone] != "c" || move.IsAutomatic(object) {
		t.Errorf("got %+v, want a move of db-2 to zone c that somebody has asked for", object)
	}
}

func TestANameThatIsNoMembersIsRefused(t *testing.T) {
	c := newCluster(t, "a")
	c.fill(0)
	wantOutline(t, c.one("filler-0", nil), "refuse filler-0 NoMember")
	for _, tc := range []struct{ namespace, pod, want string }{
		{namespace: "blog", pod: "filler-0", want: "try -n shop"},
		{namespace: fixture.Namespace, pod: "db-0", want: "no pod or member db-0 in namespace shop"},
	} {
		if _, err := moveplan.One(t.Context(), c.input(), tc.namespace, tc.pod, nil); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got %v, want %q", err, tc.want)
		}
	}
}

func TestAnUndoFindsItsMoveByEitherName(t *testing.T) {
	c := newCluster(t)
	c.move("first", "pod: db-2", "phase: Succeeded")
	c.move("queued", "pod: db-2", "phase: Waiting")
	c.move("second", "pod: db-2", "phase: Stalled, successor: db-4")
	c.move("other", "pod: db-1", "phase: Undone")
	for name, want := range map[string]string{
		"db-2":   "undo second",
		"db-4":   "undo second",
		"queued": "undo queued",
		"first":  "refuse db-2 Ended",
		"db-1":   "",
	} {
		wantOutline(t, c.plan(func() (*moveplan.Plan, error) { return moveplan.Undo(c.Snapshot, fixture.Namespace, name) }), want)
	}
	if _, err := moveplan.Undo(c.Snapshot, "blog", "db-2"); err == nil {
		t.Error("a move of another namespace was found")
	}
}
