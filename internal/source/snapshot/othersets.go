package snapshot

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/source/statefulsets"
)

// addOtherSet files a StatefulSet of another API group with Kubernetes' own.
func (s *Snapshot) addOtherSet(object *unstructured.Unstructured) error {
	set, err := statefulsets.Convert(object)
	if err != nil {
		return err
	}
	s.StatefulSets = append(s.StatefulSets, set)
	return nil
}

// readOtherSets reads them if the request asks for StatefulSets. One that cannot be converted is noted in Missing, and so is a
// resource that cannot be listed: OpenKruise's needs its conversion webhook, and the rest of the cluster can be judged without.
func (r *clusterReader) readOtherSets(ctx context.Context) {
	if len(r.request.Resources) > 0 && !slices.Contains(r.request.Resources, StatefulSets) {
		return
	}
	for _, resource := range group.OtherSets {
		name := resource.GroupResource().String()
		keep := func(s *Snapshot, listed any) error {
			object := listed.(*unstructured.Unstructured)
			if err := s.addOtherSet(object); err != nil {
				s.miss(name, fmt.Sprintf("%s: %v", cache.MetaObjectToName(object), err))
			}
			return nil
		}
		if err := r.read(ctx, name, kind{resource: resource, namespaced: true, keep: keep}); err != nil {
			r.snapshot.miss(name, err.Error())
		}
	}
	r.snapshot.StatefulSets = statefulsets.Distinct(r.snapshot.StatefulSets)
}

// noteUnsavedSets marks each resource of StatefulSets of which a file has no object, though it has their pods.
func (s *Snapshot) noteUnsavedSets() {
	resources := []string{StatefulSets}
	for _, other := range group.OtherSets {
		resources = append(resources, other.GroupResource().String())
	}
	for _, resource := range resources {
		isSaved := slices.ContainsFunc(s.StatefulSets, func(set *appsv1.StatefulSet) bool {
			return group.SetResource(set.APIVersion) == resource
		})
		isSuchASet := func(owner metav1.OwnerReference) bool {
			return owner.Kind == group.KindStatefulSet && group.SetResource(owner.APIVersion) == resource
		}
		isOwned := func(pod *v1.Pod) bool { return slices.ContainsFunc(pod.OwnerReferences, isSuchASet) }
		if !isSaved && slices.ContainsFunc(s.Pods, isOwned) {
			s.miss(resource, "not in the file")
		}
	}
}
