package simulate

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/source/snapshot"
)

// Apply returns a cluster as it would be just after a manifest was applied, before any controller has acted, but
// without the pods that a scale-down removes, or that the manifest wants and that are on their way out. The manifest's
// own pods are left for [Simulation.Create]. Its sets and pending pods are given to Berth, whichever scheduler they name.
// Neither argument is changed.
func Apply(cluster, manifest *snapshot.Snapshot, profiles Profiles) *snapshot.Snapshot {
	merged := *cluster
	if lacksPriorities(cluster) { // The manifest's own classes would hide that.
		merged.Missing = map[string]string{snapshot.PriorityClasses: "not in the file"}
		maps.Copy(merged.Missing, cluster.Missing)
	}
	merged.Nodes = merge(cluster.Nodes, manifest.Nodes, keepStatus)
	merged.Volumes = merge(cluster.Volumes, manifest.Volumes, keepOld)
	merged.Claims = merge(cluster.Claims, manifest.Claims, keepOld)
	merged.Classes = merge(cluster.Classes, manifest.Classes, nil)
	merged.Drivers = merge(cluster.Drivers, manifest.Drivers, nil)
	merged.CSINodes = merge(cluster.CSINodes, manifest.CSINodes, nil)
	merged.Capacities = merge(cluster.Capacities, manifest.Capacities, nil)
	merged.Policies = merge(cluster.Policies, manifest.Policies, nil)
	merged.Others = merge(cluster.Others, manifest.Others, nil)
	merged.StatefulSets = merge(cluster.StatefulSets, manifest.StatefulSets, updateSet)

	applied := appliedNames{sets: namesOf(manifest.StatefulSets), pods: namesOf(manifest.Pods)}
	for _, set := range merged.StatefulSets {
		if !applied.sets.Has(cache.MetaObjectToName(set)) {
			continue
		}
		// The set is merge's copy, so it may be changed.
		set.Spec.Template.Spec.SchedulerName = profiles.For(set.Spec.Template.Spec.SchedulerName)
		applied.addPodsOf(set)
	}
	merged.Pods = applied.remainingPods(cluster.Pods, profiles)
	return &merged
}

// appliedNames are the sets and the pods that a manifest asks for. The pods include those of its sets.
type appliedNames struct {
	sets sets.Set[cache.ObjectName]
	pods sets.Set[cache.ObjectName]
}

func namesOf[T metav1.Object](objects []T) sets.Set[cache.ObjectName] {
	names := sets.New[cache.ObjectName]()
	for _, o := range objects {
		names.Insert(cache.MetaObjectToName(o))
	}
	return names
}

func (a appliedNames) addPodsOf(set *appsv1.StatefulSet) {
	for _, ordinal := range group.OrdinalsOf(set).List() {
		a.pods.Insert(cache.NewObjectName(set.Namespace, group.PodName(set, ordinal)))
	}
}

// remainingPods returns those of a cluster's pods that outlast the manifest. Those that it asks for, and that have no
// node, are given to Berth.
func (a appliedNames) remainingPods(pods []*v1.Pod, profiles Profiles) []*v1.Pod {
	var remaining []*v1.Pod
	for _, pod := range pods {
		wanted := a.pods.Has(cache.MetaObjectToName(pod))
		leaving := pod.DeletionTimestamp != nil || podutil.IsPodTerminal(pod)
		willBeReplaced := wanted && leaving
		scaledAway := !wanted && a.ownsPod(pod)
		if willBeReplaced || scaledAway {
			continue
		}
		if wanted && pod.Spec.NodeName == "" {
			pod = pod.DeepCopy()
			pod.Spec.SchedulerName = profiles.For(pod.Spec.SchedulerName)
		}
		remaining = append(remaining, pod)
	}
	return remaining
}

// ownsPod reports whether one of the manifest's sets controls a pod.
func (a appliedNames) ownsPod(pod *v1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "StatefulSet" && a.sets.Has(cache.NewObjectName(pod.Namespace, owner.Name))
}

// updateSet keeps what applying a set does not change: its size if the manifest gives none, and its immutable policy.
func updateSet(old, set *appsv1.StatefulSet) *appsv1.StatefulSet {
	if set.Spec.Replicas == nil {
		set.Spec.Replicas = old.Spec.Replicas
	}
	set.Spec.PodManagementPolicy = old.Spec.PodManagementPolicy
	return set
}

// keepOld is for the kinds whose place cannot change once they exist.
func keepOld[T any](old, _ T) T { return old }

// keepStatus is for nodes, whose status is their kubelet's.
func keepStatus(old, node *v1.Node) *v1.Node {
	node.Status = old.Status
	return node
}

// merge adds copies of the applied objects to the existing ones. For two of one name it takes the applied one, with the
// identity of the old, or what update returns if that is not nil.
func merge[T object](existing, applied []T, update func(old, applied T) T) []T {
	merged := slices.Clone(existing)
	positions := make(map[mergeKey]int, len(existing))
	for i, o := range existing {
		positions[mergeKeyOf(o)] = i
	}
	for _, original := range applied {
		o := original.DeepCopyObject().(T)
		o.SetDeletionTimestamp(nil)
		key := mergeKeyOf(o)
		i, exists := positions[key]
		if !exists {
			// The manifest may have been saved from some cluster. An object without a UID is admitted as new.
			o.SetUID("")
			o.SetCreationTimestamp(metav1.Time{})
			positions[key] = len(merged)
			merged = append(merged, o)
			continue
		}

		old := merged[i]
		o.SetUID(old.GetUID())
		o.SetCreationTimestamp(old.GetCreationTimestamp())
		if update != nil {
			o = update(old, o)
		}
		merged[i] = o
	}
	return merged
}

// mergeKey tells the objects of one list apart. Only untyped objects have a kind in it: their list mixes kinds, while a
// typed object from a cluster does not state its own.
type mergeKey struct {
	kind schema.GroupKind
	name cache.ObjectName
}

func mergeKeyOf(o object) mergeKey {
	key := mergeKey{name: cache.MetaObjectToName(o)}
	if _, untyped := o.(runtime.Unstructured); untyped {
		key.kind = o.GetObjectKind().GroupVersionKind().GroupKind()
	}
	return key
}
