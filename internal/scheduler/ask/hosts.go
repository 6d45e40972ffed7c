package ask

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/storage"
)

// A stand-in is kept off the nodes that are older than its attempt, all of which have refused the member. A newer node that
// refuses it too is usually one whose disk is too small, and so would the next be. So the stand-in stays there, and no more
// is bought. But that is wrong if another pod has got what the node had for the member.

// takenHosts returns the newer nodes of that kind that some wants select, newest first.
func (q *question) takenHosts(wants []demand.Want) []string {
	asked := demand.AnswerOn(q.pod).Since
	classes := q.classesOf(q.pod, storage.Unplaced)
	if q.isAhead() {
		asked = demand.AnswerOnMove(q.decision.Move).Since
		classes = q.classesOfModel()
	}
	if asked.IsZero() {
		asked = q.state.Clock.Now()
	}
	var wanted demand.Selector
	for _, want := range wants {
		wanted = append(wanted, demand.AllOf(want.Requires...)...)
	}
	isWanted := wanted.Matcher()
	isRival := func(other fwk.PodInfo) bool { return q.isRival(other.GetPod(), classes) }

	fleet := q.decision.Problem.Fleet
	var taken []*v1.Node
	for index := range q.decision.Ranking.Nodes().Where(fleet.Exists).All() {
		node := fleet.Node(index)
		if node.CreationTimestamp.Add(demand.StartUp).Before(asked) || !isWanted(node) {
			continue
		}
		info, err := q.handle.SnapshotSharedLister().NodeInfos().Get(node.Name)
		if err == nil && slices.ContainsFunc(info.GetPods(), isRival) {
			taken = append(taken, node)
		}
	}
	slices.SortStableFunc(taken, func(a, b *v1.Node) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	var names []string
	for _, node := range firstFew(taken) {
		names = append(names, node.Name)
	}
	return names
}

// isRival reports whether a pod on a new node is a sibling of the subject, or has a volume of one of some classes. The latter
// also shows that the node's storage driver has started, so that is not why the node refuses the subject.
func (q *question) isRival(pod *v1.Pod, classes sets.Set[string]) bool {
	anyClaim := func(*v1.PersistentVolumeClaim) bool { return true }
	isSibling := q.state.Objects.KeyOf(pod) == q.decision.Problem.Database.Key
	return isSibling || q.classesOf(pod, anyClaim).Intersection(classes).Len() > 0
}

func (q *question) classesOf(pod *v1.Pod, counts func(*v1.PersistentVolumeClaim) bool) sets.Set[string] {
	classes := sets.New[string]()
	claims, _ := q.state.Objects.ClaimsOf(pod) // One that is missing has no class.
	for _, claim := range claims {
		if counts(claim) {
			classes.Insert(volume.GetPersistentVolumeClaimClass(claim))
		}
	}
	return classes
}
