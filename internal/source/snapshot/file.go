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
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/source/statefulsets"
)

// FromFiles reads what kubectl get has saved. An object that comes twice is taken from the later place.
func FromFiles(paths []string, stdin io.Reader) (*Snapshot, error) {
	loader := fileLoader{latest: map[identity]int{}, sharer: newSharer()}
	for _, path := range paths {
		if err := loader.addFile(path, stdin); err != nil {
			return nil, err
		}
	}
	if len(loader.read) == 0 {
		names := make([]string, len(paths))
		for i, path := range paths {
			names[i] = fileName(path)
		}
		return nil, fmt.Errorf("%s: there are no Kubernetes objects", strings.Join(names, ", "))
	}
	return loader.snapshot()
}

// fileLoader keeps each object in its smallest form, until it is known that no later copy replaces it.
type fileLoader struct {
	read []savedObject
	// latest has the index in read of each object's last copy.
	latest map[identity]int
	sharer *sharer
}

// savedObject is zero once a later copy has replaced it, so the fault of an earlier copy is no error.
type savedObject struct {
	prepared
	fault error
}

// identity is what two copies of one object have in common.
type identity struct {
	kind schema.GroupKind
	name cache.ObjectName
}

func (l *fileLoader) addFile(path string, stdin io.Reader) error {
	number := 0
	return streamFile(path, stdin, func(object *unstructured.Unstructured) {
		number++
		if object.GetNamespace() == "" && isNamespaced(object.GetKind()) {
			object.SetNamespace(v1.NamespaceDefault)
		}
		id := identity{kind: object.GroupVersionKind().GroupKind(), name: cache.MetaObjectToName(object)}
		p, err := prepareSaved(object)
		if err != nil {
			fault := fmt.Errorf("%s: object %d, %s %q: %w", fileName(path), number, id.kind.Kind, id.name, err)
			l.add(id, savedObject{fault: fault})
			return
		}
		l.sharer.share(p.object)
		l.add(id, savedObject{prepared: p})
	})
}

func (l *fileLoader) add(id identity, object savedObject) {
	if earlier, ok := l.latest[id]; ok {
		l.read[earlier] = savedObject{}
	}
	l.latest[id] = len(l.read)
	l.read = append(l.read, object)
}

// snapshot files the objects from the last to the first.
func (l *fileLoader) snapshot() (*Snapshot, error) {
	s := &Snapshot{}
	for _, saved := range slices.Backward(l.read) {
		if saved.fault != nil {
			return nil, saved.fault
		}
		if saved.object == nil {
			continue
		}
		if err := saved.keep(s, saved.object); err != nil {
			return nil, err
		}
	}
	s.noteUnsaved()
	s.noteUnsavedSets()
	s.StatefulSets = statefulsets.Distinct(s.StatefulSets)
	return s, nil
}

// prepareSaved is [prepare] with the checks that an object from a cluster would have passed.
func prepareSaved(object *unstructured.Unstructured) (prepared, error) {
	if object.GetName() == "" {
		return prepared{}, errors.New("metadata.name is missing")
	}
	// Nobody can add a kind to these groups, so an unknown one is a slip, and the object would be silently ignored.
	kind := object.GroupVersionKind()
	closedGroup := kind.Group == v1.GroupName || kind.Group == appsv1.GroupName
	if closedGroup && !scheme.Scheme.Recognizes(kind) {
		return prepared{}, fmt.Errorf("apiVersion %q has no kind %q; check the spelling of both", object.GetAPIVersion(), object.GetKind())
	}
	return prepare(object)
}

// noteUnsaved marks the kinds of which a file has no object, though its other objects show that the cluster has some.
func (s *Snapshot) noteUnsaved() {
	unsaved := map[string]bool{
		Nodes:      len(s.Nodes) == 0,
		Pods:       len(s.Pods) == 0 && slices.ContainsFunc(s.StatefulSets, hasPods),
		Claims:     len(s.Claims) == 0 && slices.ContainsFunc(s.Pods, mountsClaim),
		Volumes:    len(s.Volumes) == 0 && slices.ContainsFunc(s.Claims, namesVolume),
		Classes:    len(s.Classes) == 0 && slices.ContainsFunc(s.Claims, namesClass),
		Capacities: len(s.Capacities) == 0 && (slices.ContainsFunc(s.Drivers, storage.PublishesCapacity) || s.hasAgents()),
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
