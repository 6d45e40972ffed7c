package move_test

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAMemberIsLostOnlyWithTheNodeThatHadItsData(t *testing.T) {
	present := new(metav1.NewTime(now))
	earlier := new(metav1.NewTime(now.Add(-time.Minute)))
	const first = "uid-n0001"
	onRecord := recorded(1, move.Host{UID: first})
	missed := recorded(1, move.Host{UID: first, Gone: earlier})
	damaged := func(s *stage) { s.volumes[1].Annotations = map[string]string{move.AnnotationHost: "{"} }
	nodeIsOld := func(s *stage) { s.nodes[1].CreationTimestamp = metav1.NewTime(now.Add(-time.Hour)) }
	unbound := func(s *stage) {
		s.claims[1].Annotations = map[string]string{volume.AnnSelectedNode: s.nodes[1].Name}
		s.claims[1].Spec.VolumeName = ""
		s.claims[1].Status.Phase = v1.ClaimPending
	}
	for name, c := range map[string]struct {
		change func(*stage)
		isLost bool
		// host is the record that its volume should have. It is nil if it has no local volume.
		host *move.Host
		// since is what has been recorded of its loss.
		since *metav1.Time
	}{
		"first seen":                  {change: all(), host: &move.Host{UID: first}},
		"first seen while it is down": {change: down(1), host: &move.Host{UID: first}},
		"its record is damaged":       {change: all(damaged, down(1)), host: &move.Host{UID: first}},
		"its node is only down":       {change: all(onRecord, nodeDown(1), noPod(1)), host: &move.Host{UID: first}},
		"its node has just gone":      {change: all(onRecord, lost(1)), isLost: true, host: &move.Host{UID: first, Gone: present}},
		"first seen without its node": {change: lost(1), isLost: true, host: &move.Host{Gone: present}},
		"its node was missed":         {change: all(missed, lost(1)), isLost: true, host: &move.Host{UID: first, Gone: earlier}, since: earlier},
		"the very node is back":       {change: all(missed, down(1)), host: &move.Host{UID: first}},
		"a new node has the name": {
			change: all(nodeReplaced(1), missed, downFor(1, 0)), isLost: true, host: &move.Host{UID: first, Gone: earlier}, since: earlier,
		},
		"its old pod still seems ready": {change: nodeReplaced(1), isLost: true, host: &move.Host{UID: first, Gone: present}},
		"it is ready on the new node":   {change: all(nodeReplaced(1), missed, readyFor(1, time.Minute)), host: &move.Host{UID: "another"}},
		"it has stayed ready while its kubelet registered again": {
			change: all(nodeReplaced(1), nodeIsOld), host: &move.Host{UID: "another"},
		},
		"nothing has looked at it on a node that is down": {
			change: all(nodeReplaced(1), nodeIsOld, nodeDown(1)), isLost: true, host: &move.Host{UID: first, Gone: present},
		},
		"its volume is deleted": {
			change: func(s *stage) { s.claims[1].Status.Phase = v1.ClaimLost }, isLost: true, host: &move.Host{UID: first},
		},
		"its disk is zonal":                        {change: all(zonal(1), lost(1))},
		"that zone has one node, which is new":     {change: all(zonal(1), noNode(4), nodeReplaced(1), down(1))},
		"that zone has no node":                    {change: all(zonal(1), noNode(4), lost(1))},
		"only its scratch volume was on that node": {change: all(zonal(1), scratch(1), noNode(1))},
		"only its scratch volume is deleted": {
			change: all(zonal(1), scratch(1), func(s *stage) { s.Claims[len(s.Claims)-1].Status.Phase = v1.ClaimLost }),
		},
		"its volume is on two nodes": {
			change: func(s *stage) {
				s.volumes[1].Spec.NodeAffinity.Required = fixture.OnNodes(s.nodes[1].Name, s.nodes[4].Name)
			},
		},
		"its volume is still to be made": {change: all(unbound, pending(1, 0))},
		"it has no claim":                {change: all(diskless, noNode(1))},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 3)
			c.change(s)
			scene, member := s.member()

			if got := scene.IsLost(member); got != c.isLost {
				t.Errorf("it is lost: got %t, want %t", got, c.isLost)
			}
			pv, host := scene.HostOf(member)
			switch {
			case c.host == nil && pv != nil:
				t.Errorf("volume %s is to have the record %s, want none", pv.Name, host)
			case c.host != nil && (pv != s.volumes[1] || !equality.Semantic.DeepEqual(host, *c.host)):
				t.Errorf("got the record %s, want %s on its volume", host, c.host)
			}
			since, isKnown := scene.LostSince(member)
			if isKnown != (c.since != nil) || (isKnown && !since.Equal(c.since.Time)) {
				t.Errorf("it is lost since %s (%t), want %v", since, isKnown, c.since)
			}
		})
	}
	if _, found := move.HostOn(nil); found {
		t.Error("a volume that does not exist has a record")
	}
}

func TestAMemberIsRebuiltOnlyIfItsVolumesCannotFollow(t *testing.T) {
	to := func(zone string) func(*stage) {
		return func(s *stage) { s.move.Spec.To = move.SelectorOf(map[string]string{v1.LabelTopologyZone: zone}) }
	}
	anywhere := func(s *stage) { s.volumes[1].Spec.NodeAffinity = nil }
	for name, c := range map[string]struct {
		change func(*stage)
		want   berth.MoveMethod
		isLost bool
	}{
		"a local disk":                   {change: all(), want: berth.MethodRebuild},
		"a local disk, and no pod":       {change: noPod(1), want: berth.MethodRebuild},
		"a local disk that is gone":      {change: lost(1), want: berth.MethodRebuild, isLost: true},
		"one whose node's name is taken": {change: nodeReplaced(1), want: berth.MethodRebuild, isLost: true},
		"a zonal disk":                   {change: zonal(1), want: berth.MethodEvict},
		"a zonal disk, within its zone":  {change: all(zonal(1), to("b")), want: berth.MethodEvict},
		"a zonal disk, to another zone":  {change: all(zonal(1), to("c")), want: berth.MethodRebuild},
		"the zone's other node is down":  {change: all(zonal(1), nodeDown(4)), want: berth.MethodEvict},
		"the zone's other node is to go": {change: all(zonal(1), evacuated(4)), want: berth.MethodRebuild},
		"a zonal disk and a local one":   {change: all(zonal(1), func(s *stage) { s.mount(1, "log") }), want: berth.MethodRebuild},
		"a zonal disk and local scratch": {change: all(zonal(1), scratch(1)), want: berth.MethodEvict},
		"a disk that every node reaches": {change: all(anywhere, to("c")), want: berth.MethodEvict},
		"no claims":                      {change: diskless, want: berth.MethodEvict},
		"it was only to be evicted, and the zone's other node has gone": {
			change: all(zonal(1), (*stage).bindMove, noNode(4), func(s *stage) { s.move.Status.Claims = nil }), want: berth.MethodEvict,
		},
		"it has been evicted from its node": {
			change: all(zonal(1), noPod(1), func(s *stage) { s.move.Status.From = "n0001" }), want: berth.MethodEvict,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 3)
			c.change(s)
			scene, member := s.member()

			s.must(scene.Describe(s.move, member))

			want := berth.MemberMoveStatus{
				Phase: berth.MoveWaiting, Source: "StatefulSet", Group: "db", Member: "db-1", From: "n0001", Method: c.want, Lost: c.isLost,
			}
			if !equality.Semantic.DeepEqual(s.move.Status, want) || move.KeyOf(s.move) != scene.Database.Key {
				t.Errorf("got %+v, want %+v", s.move.Status, want)
			}
		})
	}
}

func TestAMoveWhoseDestinationDoesNotParseIsAnError(t *testing.T) {
	s := newStage(t, 3)
	s.move.Spec.To = move.SelectorOf(map[string]string{"not a key": "a"})
	scene, member := s.member()
	if err := scene.Describe(s.move, member); err == nil {
		t.Errorf("it is described as %+v", s.move.Status)
	}
}

func TestAMemberGoesOnlyWhereItsMoveLetsIt(t *testing.T) {
	nodes := fixture.Nodes("a", "a", "b", "a")
	nodes[3].Labels[berth.LabelEvacuate] = "true"
	nodes[1].Labels[berth.LabelEvacuate] = "false"
	inZoneA := map[string]string{v1.LabelTopologyZone: "a"}
	for name, c := range map[string]struct {
		to     map[string]string
		isLost bool
		want   [4]bool
	}{
		"anywhere else":                       {want: [4]bool{false, true, true, false}},
		"a zone":                              {to: inZoneA, want: [4]bool{false, true, false, false}},
		"a new node with its lost one's name": {to: inZoneA, isLost: true, want: [4]bool{true, true, false, false}},
	} {
		m := &berth.MemberMove{
			Spec:   berth.MemberMoveSpec{To: move.SelectorOf(c.to)},
			Status: berth.MemberMoveStatus{From: nodes[0].Name, Lost: c.isLost},
		}
		destination, err := move.DestinationOf(m)
		if err != nil || (m.Spec.To == nil) != (c.to == nil) {
			t.Fatalf("%s: spec.to is %v, with the error %v", name, m.Spec.To, err)
		}
		for i, node := range nodes {
			if got := destination.Has(node); got != c.want[i] {
				t.Errorf("%s: it may go to %s: got %t, want %t", name, node.Name, got, c.want[i])
			}
		}
	}
}
