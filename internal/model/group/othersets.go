package group

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Other projects have a kind StatefulSet too, which names pods and claims as Kubernetes' own does. The sources convert such a
// set to an appsv1.StatefulSet that keeps its apiVersion, so the model has one type for all.

// ownSets is the resource of Kubernetes' own StatefulSets.
const ownSets = "statefulsets"

// The other resources of StatefulSets that Berth reads.
var (
	KruiseSets = schema.GroupVersionResource{Group: "apps.kruise.io", Version: "v1beta1", Resource: ownSets}
	TiDBSets   = schema.GroupVersionResource{Group: "apps.pingcap.com", Version: "v1", Resource: ownSets}
	OtherSets  = []schema.GroupVersionResource{KruiseSets, TiDBSets}
)

// SetResource returns the resource of the StatefulSets of an apiVersion: "statefulsets", "statefulsets.GROUP" for one of
// OtherSets, or "" if Berth does not read them. No apiVersion is Kubernetes' own, since a client clears it in what it decodes.
func SetResource(apiVersion string) string {
	apiGroup, _, _ := strings.Cut(apiVersion, "/")
	if apiGroup == "" || apiGroup == appsv1.GroupName {
		return ownSets
	}
	for _, other := range OtherSets {
		if other.Group == apiGroup {
			return other.GroupResource().String()
		}
	}
	return ""
}

// SetResourceOf is SetResource for the StatefulSet that controls a pod, or "" if none does.
func SetResourceOf(pod *v1.Pod) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != KindStatefulSet {
		return ""
	}
	return SetResource(owner.APIVersion)
}

// KindOfSet returns the kind by which an owner reference names a set.
func KindOfSet(set *appsv1.StatefulSet) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(cmp.Or(set.APIVersion, appsv1.SchemeGroupVersion.String()), KindStatefulSet)
}

// OtherSetsUnseen returns those of OtherSets, as SetResource names them, in which a member's StatefulSet was not found.
func (d *Database) OtherSetsUnseen() []string {
	var unseen []string
	for _, m := range d.Members {
		if m.Pod == nil || m.set != nil || m.Leaving {
			continue
		}
		resource := SetResourceOf(m.Pod)
		if resource != "" && resource != ownSets && !slices.Contains(unseen, resource) {
			unseen = append(unseen, resource)
		}
	}
	return unseen
}
