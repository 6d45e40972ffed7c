package snapshot

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/source/statefulsets"
)

// FromFiles reads what kubectl get has saved. An object that comes twice is taken from the later place.
func FromFiles(paths []string, stdin io.Reader) (*Snapshot, error) {
	loader := fileLoader{snapshot: &Snapshot{}, seen: sets.New[identity]()}
	for _, path := range slices.Backward(paths) {
		if err := loader.addFile(path, stdin); err != nil {
			return nil, err
		}
	}
	if len(loader.seen) == 0 {
		names := make([]string, len(paths))
		for i, path := range paths {
			names[i] = fileName(path)
		}
		return nil, fmt.Errorf("%s: there are no Kubernetes objects", strings.Join(names, ", "))
	}
	loader.snapshot.noteUnsaved()
	loader.snapshot.noteUnsavedSets()
	loader.snapshot.StatefulSets = statefulsets.Distinct(loader.snapshot.StatefulSets)
	return loader.snapshot, nil
}

// fileLoader fills a snapshot from the last object to the first, so that the first it sees of a name is the one to keep.
type fileLoader struct {
	snapshot *Snapshot
	seen     sets.Set[identity]
}

// identity is what two copies of one object have in common.
type identity struct {
	kind schema.GroupKind
	name cache.ObjectName
}

func (l *fileLoader) addFile(path string, stdin io.Reader) error {
	objects, err := DecodeFile(path, stdin)
	if err != nil {
		return err
	}
	for i, object := range slices.Backward(objects) {
		if object.GetNamespace() == "" && isNamespaced(object.GetKind()) {
			object.SetNamespace(v1.NamespaceDefault)
		}
		id := identity{kind: object.GroupVersionKind().GroupKind(), name: cache.MetaObjectToName(object)}
		if err := l.addObject(id, object); err != nil {
			return fmt.Errorf("%s: object %d, %s %q: %w", fileName(path), i+1, id.kind.Kind, id.name, err)
		}
		objects[i] = nil // The untyped form is much the larger, and can now be freed.
	}
	return nil
}

func (l *fileLoader) addObject(id identity, object *unstructured.Unstructured) error {
	if id.name.Name == "" {
		return errors.New("metadata.name is missing, or is not a string")
	}
	// Nobody can add a kind to these groups, so an unknown one is a slip, and the object would be silently ignored.
	closedGroup := id.kind.Group == v1.GroupName || id.kind.Group == appsv1.GroupName
	if closedGroup && !scheme.Scheme.Recognizes(object.GroupVersionKind()) {
		return fmt.Errorf("apiVersion %q has no kind %q; check the spelling of both", object.GetAPIVersion(), id.kind.Kind)
	}
	if l.seen.Has(id) {
		return nil
	}
	l.seen.Insert(id)
	return l.snapshot.Add(object)
}

// noteUnsaved marks the kinds of which a file has no object, though its other objects show that the cluster has some.
func (s *Snapshot) noteUnsaved() {
	unsaved := map[string]bool{
		Nodes:      len(s.Nodes) == 0,
		Pods:       len(s.Pods) == 0 && slices.ContainsFunc(s.StatefulSets, hasPods),
		Claims:     len(s.Claims) == 0 && slices.ContainsFunc(s.Pods, mountsClaim),
		Volumes:    len(s.Volumes) == 0 && slices.ContainsFunc(s.Claims, namesVolume),
		Classes:    len(s.Classes) == 0 && slices.ContainsFunc(s.Claims, namesClass),
		Capacities: len(s.Capacities) == 0 && slices.ContainsFunc(s.Drivers, storage.PublishesCapacity),
	}
	for resource, isUnsaved := range unsaved {
		if isUnsaved {
			s.miss(resource, "not in the file")
		}
	}
}

func hasPods(set *appsv1.StatefulSet) bool { return set.Status.Replicas > 0 }

func mountsClaim(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

func namesVolume(claim *v1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName != "" }

func namesClass(claim *v1.PersistentVolumeClaim) bool {
	return ptr.Deref(claim.Spec.StorageClassName, "") != ""
}
