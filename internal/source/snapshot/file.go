package snapshot

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

// FromFiles reads what kubectl get has saved. An object that comes twice is taken from the later place.
func FromFiles(paths []string, stdin io.Reader) (*Snapshot, error) {
	type identity struct {
		kind schema.GroupKind
		name cache.ObjectName
	}
	s, seen := &Snapshot{}, map[identity]bool{}
	for _, path := range slices.Backward(paths) {
		objects, err := DecodeFile(path, stdin)
		if err != nil {
			return nil, err
		}
		for i, object := range slices.Backward(objects) {
			if object.GetNamespace() == "" && slices.ContainsFunc(kinds, func(k kind) bool { return k.namespaced && k.name == object.GetKind() }) {
				object.SetNamespace(v1.NamespaceDefault)
			}
			id := identity{object.GroupVersionKind().GroupKind(), cache.MetaObjectToName(object)}
			switch {
			case id.name.Name == "":
				err = errors.New("metadata.name is missing, or is not a string")
			case (id.kind.Group == v1.GroupName || id.kind.Group == appsv1.GroupName) && !scheme.Scheme.Recognizes(object.GroupVersionKind()):
				err = fmt.Errorf("apiVersion %q has no kind %q; check the spelling of both", object.GetAPIVersion(), id.kind.Kind)
			case !seen[id]:
				seen[id], err = true, s.Add(object)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: object %d, %s %q: %w", fileName(path), i+1, id.kind.Kind, id.name, err)
			}
			objects[i] = nil
		}
	}
	if len(seen) == 0 {
		names := make([]string, len(paths))
		for i, path := range paths {
			names[i] = fileName(path)
		}
		return nil, fmt.Errorf("%s: there are no Kubernetes objects", strings.Join(names, ", "))
	}
	s.noteUnsaved()
	return s, nil
}

// noteUnsaved marks the kinds of which a file has no object, though it shows that the cluster does.
func (s *Snapshot) noteUnsaved() {
	mounts := slices.ContainsFunc(s.Pods, func(pod *v1.Pod) bool {
		return slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.PersistentVolumeClaim != nil })
	})
	owned := slices.ContainsFunc(s.Pods, func(pod *v1.Pod) bool {
		return len(pod.OwnerReferences) > 0 && pod.OwnerReferences[0].Kind == "StatefulSet"
	})
	bound := slices.ContainsFunc(s.Claims, func(claim *v1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName != "" })
	classed := slices.ContainsFunc(s.Claims, func(claim *v1.PersistentVolumeClaim) bool {
		return claim.Spec.StorageClassName != nil && *claim.Spec.StorageClassName != ""
	})
	running := slices.ContainsFunc(s.StatefulSets, func(set *appsv1.StatefulSet) bool { return set.Status.Replicas > 0 })
	published := slices.ContainsFunc(s.Drivers, func(d *storagev1.CSIDriver) bool { return ptr.Deref(d.Spec.StorageCapacity, false) })
	for resource, unsaved := range map[string]bool{
		Nodes:        len(s.Nodes) == 0,
		Pods:         len(s.Pods) == 0 && running,
		StatefulSets: len(s.StatefulSets) == 0 && owned,
		Claims:       len(s.Claims) == 0 && mounts,
		Volumes:      len(s.Volumes) == 0 && bound,
		Classes:      len(s.Classes) == 0 && classed,
		Capacities:   len(s.Capacities) == 0 && published,
	} {
		if unsaved {
			s.miss(resource, "not in the file")
		}
	}
}
