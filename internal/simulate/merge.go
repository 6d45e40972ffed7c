package simulate

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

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
	merged.StatefulSets = merge(cluster.StatefulSets, manifest.StatefulSets, func(old, set *appsv1.StatefulSet) *appsv1.StatefulSet {
		if set.Spec.Replicas == nil {
			set.Spec.Replicas = old.Spec.Replicas
		}
		set.Spec.PodManagementPolicy = old.Spec.PodManagementPolicy // It cannot be changed.
		return set
	})

	applied, wanted := sets.New[string](), sets.New[string]()
	for _, set := range manifest.StatefulSets {
		applied.Insert(set.Namespace + "/" + set.Name)
	}
	for _, pod := range manifest.Pods {
		wanted.Insert(pod.Namespace + "/" + pod.Name)
	}
	for _, set := range merged.StatefulSets {
		if applied.Has(set.Namespace + "/" + set.Name) {
			set.Spec.Template.Spec.SchedulerName = profiles.For(set.Spec.Template.Spec.SchedulerName)
			c := newController(set)
			for ordinal := c.next; ordinal < c.end; ordinal++ {
				wanted.Insert(set.Namespace + "/" + PodName(set, ordinal))
			}
		}
	}
	merged.Pods = slices.DeleteFunc(slices.Clone(cluster.Pods), func(pod *v1.Pod) bool {
		if wanted.Has(pod.Namespace + "/" + pod.Name) {
			return pod.DeletionTimestamp != nil || podutil.IsPodTerminal(pod)
		}
		owner := metav1.GetControllerOfNoCopy(pod)
		return owner != nil && owner.Kind == "StatefulSet" && applied.Has(pod.Namespace+"/"+owner.Name)
	})
	for i, pod := range merged.Pods {
		if pod.Spec.NodeName == "" && wanted.Has(pod.Namespace+"/"+pod.Name) {
			merged.Pods[i] = pod.DeepCopy()
			merged.Pods[i].Spec.SchedulerName = profiles.For(pod.Spec.SchedulerName)
		}
	}
	return &merged
}

// keepOld is for the kinds whose place cannot change once they exist.
func keepOld[T any](old, _ T) T { return old }

func keepStatus(old, node *v1.Node) *v1.Node {
	node.Status = old.Status
	return node
}

// merge adds copies of the applied objects to the existing ones. For two of one name it takes the applied one, or what
// update returns.
func merge[T object](existing, applied []T, update func(old, applied T) T) []T {
	key := func(o T) string {
		name := o.GetNamespace() + "/" + o.GetName()
		if _, untyped := any(o).(runtime.Unstructured); untyped {
			return o.GetObjectKind().GroupVersionKind().GroupKind().String() + "/" + name
		}
		return name
	}
	merged, at := slices.Clone(existing), make(map[string]int, len(existing))
	for i, o := range existing {
		at[key(o)] = i
	}
	for _, o := range applied {
		o = o.DeepCopyObject().(T)
		o.SetDeletionTimestamp(nil)
		i, exists := at[key(o)]
		if !exists {
			o.SetUID("")
			o.SetCreationTimestamp(metav1.Time{})
			at[key(o)], merged = len(merged), append(merged, o)
			continue
		}
		o.SetUID(merged[i].GetUID())
		o.SetCreationTimestamp(merged[i].GetCreationTimestamp())
		if update != nil {
			o = update(merged[i], o)
		}
		merged[i] = o
	}
	return merged
}
