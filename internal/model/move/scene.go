package move

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Surroundings are what a move depends on, besides what a verdict does.
type Surroundings struct {
	// Objects include the operator's resources of the database's namespace. Others are ignored.
	Objects []*unstructured.Unstructured
	// Moves include those of the database. Others are ignored.
	Moves []*berth.MemberMove
	// Serves reports whether a scheduler's name is Berth's.
	Serves func(scheduler string) bool
	// HandsOver is true if the namespace has the label by which the webhook gives its members to Berth.
	HandsOver bool
}

// Scene is one database at one moment. It is for one goroutine.
type Scene struct {
	Judge    *verdict.Judge
	Database *group.Database
	Groups   []*verdict.Group
	// Resources are those of its operator that declare it.
	Resources []*unstructured.Unstructured

	around Surroundings
}

// NewScene judges a database. The judge's Now is the moment.
func NewScene(judge *verdict.Judge, db *group.Database, around Surroundings) *Scene {
	s := &Scene{Judge: judge, Database: db, Groups: judge.Groups(db), around: around}
	for _, object := range around.Objects {
		if s.isDeclaredBy(object) {
			s.Resources = append(s.Resources, object)
		}
	}
	return s
}

func (s *Scene) isDeclaredBy(object *unstructured.Unstructured) bool {
	recogniser := s.Database.Recogniser
	if recogniser == nil || object.GetNamespace() != s.Database.Key.Namespace {
		return false
	}
	if !recogniser.ReadsKind(object.GroupVersionKind().GroupKind()) {
		return false
	}
	declared, _ := recogniser.Declare(object) // One that cannot be read declares nothing, which is an obstacle of its own.
	return slices.ContainsFunc(declared, func(d recognise.Declared) bool { return d.Database == s.Database.Key.Name })
}

// Moves returns those of the database.
func (s *Scene) Moves() []*berth.MemberMove {
	return slices.DeleteFunc(slices.Clone(s.around.Moves), func(m *berth.MemberMove) bool { return KeyOf(m) != s.Database.Key })
}

// Policy returns what governs a member. For nil, it is what governs the database's first.
func (s *Scene) Policy(m *group.Member) policy.Effective {
	if m == nil && len(s.Database.Members) > 0 {
		m = s.Database.Members[0]
	}
	policies := s.Judge.Cluster.Policies(s.Database.Key.Namespace)
	pod := s.podLike(m)
	return policy.Resolve(policies, s.Judge.DefaultPolicy(pod.Spec.SchedulerName), s.Database.Operator(), pod.Labels)
}

// podLike returns a member's pod, or one like it will be. It is never nil, although the member may be.
func (s *Scene) podLike(m *group.Member) *v1.Pod {
	switch {
	case m == nil:
		return &v1.Pod{}
	case m.Pod != nil:
		return m.Pod
	}
	if pod := s.Database.Models([]*group.Member{m})[0].Pod; pod != nil {
		return pod
	}
	return &v1.Pod{}
}
