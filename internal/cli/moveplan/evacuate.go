package moveplan

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/internal/model/consolidation"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Evacuation names the nodes to leave, by their Names or by a Selector.
type Evacuation struct {
	Names    []string
	Selector labels.Selector
	// To are the labels of the nodes that the members may go to.
	To map[string]string
}

// evacuator plans one evacuation.
type evacuator struct {
	*planner
	// nodes include those that are deleted.
	nodes sets.Set[string]
	to    map[string]string

	// pods and volumes are those of all members.
	pods    sets.Set[*v1.Pod]
	volumes sets.Set[string]
}

// Evacuate plans to move every member off some nodes, as if those were cordoned already.
func Evacuate(ctx context.Context, in Input, evacuation Evacuation) (*Plan, error) {
	err := in.require(metav1.NamespaceAll, snapshot.Nodes, snapshot.Pods, snapshot.Claims, snapshot.Volumes, snapshot.StatefulSets)
	if err != nil {
		return nil, err
	}
	nodes, err := evacuation.nodesIn(in.Cluster)
	if err != nil {
		return nil, err
	}
	var open []string
	in.Cluster, open = cordoned(in.Cluster, nodes)
	p, err := newPlanner(in)
	if err != nil {
		return nil, err
	}
	e := &evacuator{planner: p, nodes: nodes, to: evacuation.To, pods: sets.New[*v1.Pod](), volumes: sets.New[string]()}
	if err := e.checkDeleted(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	e.plan.Cordon = open
	for _, m := range e.moves {
		if nodes.Has(m.Status.From) && !move.Ended(m) {
			e.follow(m)
		}
	}
	for _, db := range e.databases(metav1.NamespaceAll) {
		if err := e.addMembers(ctx, db); err != nil {
			return nil, err
		}
	}
	e.noteWhatIsLeft()
	return e.plan, nil
}

func (e Evacuation) nodesIn(cluster *snapshot.Snapshot) (sets.Set[string], error) {
	nodes := sets.New(e.Names...)
	if e.Selector == nil {
		return nodes, nil
	}
	for _, node := range cluster.Nodes {
		if e.Selector.Matches(labels.Set(node.Labels)) {
			nodes.Insert(node.Name)
		}
	}
	if nodes.Len() == 0 {
		return nil, fmt.Errorf("no node matches %s; a node that is deleted must be given by its name", e.Selector)
	}
	return nodes, nil
}

// cordoned returns a copy of a snapshot in which some nodes are cordoned, and the names of those that were not.
func cordoned(cluster *snapshot.Snapshot, nodes sets.Set[string]) (after *snapshot.Snapshot, open []string) {
	after = new(*cluster)
	after.Nodes = slices.Clone(cluster.Nodes)
	for i, node := range cluster.Nodes {
		if nodes.Has(node.Name) && !node.Spec.Unschedulable {
			after.Nodes[i] = node.DeepCopy()
			after.Nodes[i].Spec.Unschedulable = true
			open = append(open, node.Name)
		}
	}
	slices.Sort(open)
	return after, open
}

// checkDeleted refuses a name that is no node's, unless a volume or a move shows that there was such a node.
func (e *evacuator) checkDeleted() error {
	for _, name := range sets.List(e.nodes) {
		if e.judge.Cluster.Node(name) != nil {
			continue
		}
		hasVolume := slices.ContainsFunc(e.Cluster.Volumes, func(pv *v1.PersistentVolume) bool { return e.namesNode(pv, name) })
		hasMove := slices.ContainsFunc(e.moves, func(m *berth.MemberMove) bool { return m.Status.From == name })
		if !hasVolume && !hasMove {
			return fmt.Errorf("there is no node %q, and no volume names one", name)
		}
		e.note("Node %s is deleted, so the members whose data it had are lost. They are refilled from the others.", name)
	}
	return nil
}

func (e *evacuator) namesNode(pv *v1.PersistentVolume, name string) bool {
	return slices.ContainsFunc(consolidation.ListsOf(pv), func(r v1.NodeSelectorRequirement) bool {
		return e.judge.Fleet.NamesNode(r.Key) && slices.Contains(r.Values, name)
	})
}

// addMembers plans the moves of one database.
func (e *evacuator) addMembers(ctx context.Context, db *group.Database) error {
	var leaving []*group.Member
	for _, member := range db.Members {
		e.pods.Insert(member.Pod)
		for _, claim := range member.Claims {
			e.volumes.Insert(claim.Spec.VolumeName)
		}
		if e.nodes.HasAny(member.Node, move.PlaceOf(member)) || e.isConfined(member) {
			leaving = append(leaving, member)
		}
	}
	if len(leaving) == 0 {
		return nil
	}

	scene := e.sceneOf(db)
	slices.SortStableFunc(leaving, byTurn(scene))
	for _, member := range leaving {
		if err := e.addMember(ctx, scene, member); err != nil {
			return err
		}
	}
	return nil
}

func (e *evacuator) addMember(ctx context.Context, scene *move.Scene, member *group.Member) error {
	if existing := e.openMoveOf(scene.Database, member); existing != nil {
		e.follow(existing)
		if e.nodes.Has(existing.Status.To) && move.UnderWay(existing) {
			e.refuseFor(existing, "is bringing it to node "+existing.Status.To+"; evacuate again when that has ended")
		}
		return nil
	}

	c, err := e.add(ctx, scene, member, e.to)
	if err != nil {
		return err
	}
	hasNoRoom := c.step == nil && c.refusal.Reason == NoRoom
	if hasNoRoom && c.draft.Status.Method == berth.MethodEvict && e.isConfined(member) {
		e.note("The volumes of %s reach only nodes that are evacuated. Add a node that they reach, or rebuild it elsewhere with --to.",
			member.PodName())
	}
	return nil
}

// isConfined reports whether a member's volumes reach some nodes, all of which are evacuated.
func (e *evacuator) isConfined(member *group.Member) bool {
	for node := range member.Pin.Nodes.All() {
		if !e.nodes.Has(e.judge.Fleet.Node(node).Name) {
			return false
		}
	}
	return member.Pin.Nodes.Len() > 0
}

// noteWhatIsLeft lists what is on the nodes and is no member's. It must follow addMembers for every database.
func (e *evacuator) noteWhatIsLeft() {
	left := &Left{}
	for _, pod := range e.Cluster.Pods {
		if e.nodes.Has(pod.Spec.NodeName) && !e.pods.Has(pod) && needsDrain(pod) {
			left.Pods = append(left.Pods, pod.Namespace+"/"+pod.Name)
		}
	}
	for _, pv := range e.Cluster.Volumes {
		if e.volumes.Has(pv.Name) || !e.nodes.HasAny(consolidation.Holders(pv, e.judge.Fleet)...) {
			continue
		}
		_, isKept := move.KeptOn(pv)
		switch {
		case isKept:
			left.KeptVolumes = append(left.KeptVolumes, pv.Name)
		case pv.Spec.ClaimRef != nil: // One that waits for a claim holds no data.
			left.Volumes = append(left.Volumes, pv.Name)
		}
	}
	slices.Sort(left.Pods)
	slices.Sort(left.Volumes)
	slices.Sort(left.KeptVolumes)
	e.plan.Left = left

	if slices.ContainsFunc(e.plan.Moves, func(step *Step) bool { return step.KeepOldVolume != nil }) {
		e.note("An old volume on a node's own disk is lost with that node, even while it is kept.")
	}
}

// needsDrain reports whether kubectl drain would have to evict a pod.
func needsDrain(pod *v1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	isDaemon := owner != nil && owner.Kind == "DaemonSet"
	return !isDaemon && !metav1.HasAnnotation(pod.ObjectMeta, v1.MirrorPodAnnotationKey) && !podutil.IsPodTerminal(pod)
}
