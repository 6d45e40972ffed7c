package move_test

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// These are the changes of a stage that the tests share.

func readyFor(i int, d time.Duration) func(*stage) {
	return func(s *stage) { s.setReady(i, v1.ConditionTrue, d) }
}

func downFor(i int, d time.Duration) func(*stage) {
	return func(s *stage) { s.setReady(i, v1.ConditionFalse, d) }
}

func down(i int) func(*stage) { return downFor(i, time.Hour) }

func noPod(i int) func(*stage) {
	return func(s *stage) { s.Pods = without(s.Pods, s.pods[i]) }
}

func noClaim(i int) func(*stage) {
	return func(s *stage) { s.Claims = without(s.Claims, s.claims[i]) }
}

func terminating(i int) func(*stage) {
	return func(s *stage) { s.pods[i].DeletionTimestamp = new(metav1.NewTime(now)) }
}

// pending gives a member a pod of some age that has no node.
func pending(i int, age time.Duration) func(*stage) {
	return func(s *stage) {
		s.pods[i].CreationTimestamp = metav1.NewTime(now.Add(-age))
		s.pods[i].Spec.NodeName = ""
		s.pods[i].Status = v1.PodStatus{}
	}
}

func nodeDown(i int) func(*stage) {
	return func(s *stage) { s.nodes[i].Status.Conditions[0].Status = v1.ConditionUnknown }
}

func noNode(i int) func(*stage) {
	return func(s *stage) { s.Nodes = without(s.Nodes, s.nodes[i]) }
}

func evacuated(i int) func(*stage) {
	return func(s *stage) { s.nodes[i].Labels[berth.LabelEvacuate] = "true" }
}

// lost deletes a member's node, and with that its pod.
func lost(i int) func(*stage) { return all(noNode(i), noPod(i)) }

// recorded writes a record on a member's volume.
func recorded(i int, host move.Host) func(*stage) {
	return func(s *stage) {
		metav1.SetMetaDataAnnotation(&s.volumes[i].ObjectMeta, move.AnnotationHost, host.String())
	}
}

// nodeReplaced puts a node that is four minutes old in place of the one on record.
func nodeReplaced(i int) func(*stage) {
	return func(s *stage) {
		recorded(i, move.Host{UID: s.nodes[i].UID})(s)
		s.nodes[i].UID = "another"
		s.nodes[i].CreationTimestamp = metav1.NewTime(now.Add(-4 * time.Minute))
	}
}

func marked(i int) func(*stage) {
	return func(s *stage) { metav1.SetMetaDataAnnotation(&s.claims[i].ObjectMeta, move.AnnotationMark, "theirs") }
}

// zonal makes a member's volume one that all nodes of its zone reach.
func zonal(i int) func(*stage) {
	return func(s *stage) {
		s.volumes[i].Spec.NodeAffinity.Required.NodeSelectorTerms = []v1.NodeSelectorTerm{{MatchExpressions: []v1.NodeSelectorRequirement{{
			Key: v1.LabelTopologyZone, Operator: v1.NodeSelectorOpIn, Values: []string{s.nodes[i].Labels[v1.LabelTopologyZone]},
		}}}}
	}
}

// mount gives a member a further claim, whose volume is on its node.
func (s *stage) mount(i int, name string) *v1.PersistentVolumeClaim {
	claim := &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: name, UID: types.UID("uid-" + name)}}
	claim.Status.Phase = v1.ClaimBound
	s.Claims = append(s.Claims, claim)
	s.Volumes = append(s.Volumes, fixture.Bind(claim, s.nodes[i].Name))
	source := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
	s.pods[i].Spec.Volumes = append(s.pods[i].Spec.Volumes, v1.Volume{Name: name, VolumeSource: source})
	return claim
}

// scratch gives a member an ephemeral volume on its node.
func scratch(i int) func(*stage) {
	return func(s *stage) {
		pod := s.pods[i]
		claim := s.mount(i, pod.Name+"-scratch")
		claim.OwnerReferences = []metav1.OwnerReference{{Kind: "Pod", Name: pod.Name, UID: pod.UID, Controller: new(true)}}
		source := v1.VolumeSource{Ephemeral: &v1.EphemeralVolumeSource{}}
		pod.Spec.Volumes[len(pod.Spec.Volumes)-1] = v1.Volume{Name: "scratch", VolumeSource: source}
	}
}

// diskless leaves the members with no claims.
func diskless(s *stage) {
	s.Claims = nil
	s.set.Spec.VolumeClaimTemplates = nil
	for _, pod := range s.pods {
		pod.Spec.Volumes = nil
	}
}

// grouped makes db a group that is declared by labels on pods and claims, whose pods have an owner of no known kind.
func grouped(s *stage) {
	s.StatefulSets = nil
	for i, pod := range s.pods {
		owners := []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Database", Name: "db"}}
		for _, object := range []*metav1.ObjectMeta{&pod.ObjectMeta, &s.claims[i].ObjectMeta} {
			object.OwnerReferences = owners
			metav1.SetMetaDataLabel(object, berth.LabelGroup, "db")
			metav1.SetMetaDataLabel(object, berth.LabelMember, pod.Name)
			metav1.SetMetaDataAnnotation(object, berth.AnnotationMembers, fmt.Sprint(len(s.pods)))
		}
	}
}

func automatic(s *stage) { s.move.Labels = map[string]string{berth.LabelCause: "AtRisk"} }

func quorum(q berth.Quorum) func(*stage) { return func(s *stage) { s.policy.Quorum = q } }

// inShards puts each member in the shard of its ordinal modulo a count.
func inShards(count int32) func(*stage) {
	return func(s *stage) { s.policy.Shards = &berth.Shards{Count: count} }
}

// inCopies makes each two members in a row one copy.
func inCopies(s *stage) {
	s.policy.Copies = &berth.Copies{Label: "copy"}
	for i, pod := range s.pods {
		pod.Labels["copy"] = fmt.Sprint(i / 2)
		metav1.SetMetaDataLabel(&s.claims[i].ObjectMeta, "copy", fmt.Sprint(i/2))
	}
}

// addMove adds the move "theirs" of a member of db.
func (s *stage) addMove(member string, phase berth.MovePhase) *berth.MemberMove {
	m := &berth.MemberMove{
		ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "theirs", UID: "theirs"},
		Spec:       berth.MemberMoveSpec{Pod: member},
		Status:     berth.MemberMoveStatus{Phase: phase, Source: s.key().Kind, Group: "db", Member: member},
	}
	s.around.Moves = append(s.around.Moves, m)
	return m
}

func otherMove(member string, phase berth.MovePhase) func(*stage) {
	return func(s *stage) { s.addMove(member, phase) }
}
