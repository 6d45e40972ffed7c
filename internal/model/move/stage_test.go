package move_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/world"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// settle is the policies' default.
const settle = 2 * time.Minute

var (
	now     = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	longAgo = now.Add(-24 * time.Hour)
)

// stage has the database db, whose members db-0, db-1 and so on have long been ready on the nodes of their numbers, and a move
// of db-1 that nothing is in the way of. A test changes one thing. The nodes are in the zones a, b and c in turn.
type stage struct {
	*world.World
	t *testing.T
	// pods, claims, volumes and nodes are by number, and keep what has been taken out of the world.
	pods    []*v1.Pod
	claims  []*v1.PersistentVolumeClaim
	volumes []*v1.PersistentVolume
	nodes   []*v1.Node
	set     *appsv1.StatefulSet
	// policy selects the members, and allows any move.
	policy      *berth.PlacementPolicySpec
	move        *berth.MemberMove
	around      move.Surroundings
	recognisers recognise.Set
}

// newStage makes db a StatefulSet.
func newStage(t *testing.T, members int) *stage {
	t.Helper()
	var zones []string
	var homes []int
	for i := range members + 3 {
		zones = append(zones, string(rune('a'+i%3)))
		homes = append(homes, i)
	}
	s := &stage{World: world.New(zones...), t: t}
	s.pods = s.Labelled("db", "app=db", homes[:members]...)
	s.pods = slices.Clone(s.pods)
	s.claims = slices.Clone(s.Claims)
	s.volumes = slices.Clone(s.Volumes)
	s.nodes = slices.Clone(s.Nodes)
	s.set = s.StatefulSets[0]
	s.set.Spec.Template.Spec.SchedulerName = berth.SchedulerName
	for _, node := range s.nodes {
		node.UID = types.UID("uid-" + node.Name)
		node.CreationTimestamp = metav1.NewTime(longAgo.Add(-time.Hour))
	}
	for i, pod := range s.pods {
		pod.Spec.SchedulerName = berth.SchedulerName
		pod.CreationTimestamp = metav1.NewTime(longAgo)
		s.claims[i].UID = types.UID("uid-" + s.claims[i].Name)
		s.setReady(i, v1.ConditionTrue, now.Sub(longAgo))
	}

	s.Policy(berth.Placement{})
	s.policy = &s.Policies[0].Spec
	s.policy.Selector = move.SelectorOf(map[string]string{"app": "db"})
	s.policy.Moves = &berth.Moves{Allow: berth.AllowAutomatic, ReadyMeansCaughtUp: new(true)}
	s.move = &berth.MemberMove{
		ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "ours", UID: "ours"},
		Spec:       berth.MemberMoveSpec{Pod: "db-1"},
		Status:     berth.MemberMoveStatus{Phase: berth.MoveWaiting},
	}
	s.around.Serves = func(scheduler string) bool { return scheduler == berth.SchedulerName }
	return s
}

func (s *stage) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// cluster is a snapshot as a [verdict.Cluster].
type cluster struct{ *snapshot.Snapshot }

func (c cluster) Policies(namespace string) []*policy.Policy { return c.CompiledPolicies()[namespace] }

func (c cluster) Node(name string) *v1.Node {
	if i := slices.IndexFunc(c.Nodes, func(node *v1.Node) bool { return node.Name == name }); i >= 0 {
		return c.Nodes[i]
	}
	return nil
}

// scene judges db as it is now.
func (s *stage) scene() *move.Scene {
	s.t.Helper()
	index, err := s.Index(s.recognisers)
	s.must(err)
	judge := &verdict.Judge{
		Cluster:       cluster{Snapshot: s.Snapshot},
		Index:         index,
		Fleet:         topology.NewFleet(s.Nodes),
		DefaultPolicy: func(string) berth.Placement { return berth.Placement{} },
		Now:           now,
	}
	around := s.around
	around.Objects = s.Others
	return move.NewScene(judge, index.Resolve(s.key(), nil, judge.Fleet), around)
}

func (s *stage) key() group.Key {
	kind := group.KindStatefulSet
	switch {
	case s.pods[0].Labels[berth.LabelGroup] != "":
		kind = group.KindLabel
	case s.pods[0].Labels[acmeCluster] != "":
		kind = acme
	}
	return group.Key{Namespace: fixture.Namespace, Kind: kind, Name: "db"}
}

// member returns the scene, and the member of the move.
func (s *stage) member() (*move.Scene, *group.Member) {
	s.t.Helper()
	scene := s.scene()
	member := move.MemberOfPod(scene.Database, s.move.Spec.Pod)
	if member == nil {
		s.t.Fatalf("%s is no member of %s", s.move.Spec.Pod, scene.Database.Key)
	}
	return scene, member
}

// check describes the move, and returns what is in its way.
func (s *stage) check() *move.Obstacle {
	s.t.Helper()
	scene, member := s.member()
	s.must(scene.Describe(s.move, member))
	return scene.Check(s.move, member)
}

// checkCase is a change of the stage, and the obstacle that it makes: a reason and then, after a colon, a part of the message.
type checkCase struct {
	name, want string
	// members is 3 unless it is given.
	members int
	change  func(s *stage)
}

func runChecks(t *testing.T, cases []checkCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := newStage(t, cmp.Or(c.members, 3))
			c.change(s)
			wantObstacle(t, s.check(), c.want)
		})
	}
}

func wantObstacle(t *testing.T, got *move.Obstacle, want string) {
	t.Helper()
	reason, phrase, _ := strings.Cut(want, ": ")
	switch {
	case got == nil && want != "":
		t.Errorf("nothing is in the way, want %q", want)
	case got != nil && (string(got.Reason) != reason || !strings.Contains(got.Message, phrase)):
		t.Errorf("got %s: %s, want %q", got.Reason, got.Message, want)
	}
}

// all returns a change that makes several.
func all(changes ...func(*stage)) func(*stage) {
	return func(s *stage) {
		for _, change := range changes {
			change(s)
		}
	}
}

func without[T comparable](objects []T, gone T) []T {
	return slices.DeleteFunc(objects, func(object T) bool { return object == gone })
}

func (s *stage) setReady(i int, status v1.ConditionStatus, since time.Duration) {
	s.pods[i].Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: status, LastTransitionTime: metav1.NewTime(now.Add(-since))}}
}

// These are the changes that the tests share.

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

// lost deletes a member's node, and with that its pod.
func lost(i int) func(*stage) { return all(noNode(i), noPod(i)) }

// recorded writes a record on a member's volume.
func recorded(i int, host move.Host) func(*stage) {
	return func(s *stage) {
		metav1.SetMetaDataAnnotation(&s.volumes[i].ObjectMeta, move.AnnotationHost, host.String())
	}
}

// nodeReplaced puts a node that is an hour old in place of the one on record.
func nodeReplaced(i int) func(*stage) {
	return func(s *stage) {
		recorded(i, move.Host{UID: s.nodes[i].UID})(s)
		s.nodes[i].UID = "another"
		s.nodes[i].CreationTimestamp = metav1.NewTime(now.Add(-time.Hour))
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
		pod.Spec.Volumes[len(pod.Spec.Volumes)-1] = v1.Volume{Name: "scratch", VolumeSource: v1.VolumeSource{Ephemeral: &v1.EphemeralVolumeSource{}}}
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
