package move_test

import (
	"cmp"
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

// bindMove fills in the move's status, as the controller does before it changes anything.
func (s *stage) bindMove() {
	s.t.Helper()
	scene, member := s.member()
	s.must(scene.Describe(s.move, member))
	s.move.Status.Claims = move.Identify(move.ClaimsOf(member))
	s.move.Status.Siblings = move.SiblingsOf(scene.Database, member)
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
