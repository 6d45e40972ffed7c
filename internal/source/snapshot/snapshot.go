package snapshot

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"

	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/source/statefulsets"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Snapshot is a cluster at one moment, as far as it could be read. Its objects are read-only, like an informer's: those from
// files share their equal parts, so change only a deep copy.
type Snapshot struct {
	Nodes   []*v1.Node
	Pods    []*v1.Pod
	Claims  []*v1.PersistentVolumeClaim
	Volumes []*v1.PersistentVolume
	// StatefulSets include those of group.OtherSets, converted.
	StatefulSets []*appsv1.StatefulSet
	Classes      []*storagev1.StorageClass
	Drivers      []*storagev1.CSIDriver
	CSINodes     []*storagev1.CSINode
	Capacities   []*storagev1.CSIStorageCapacity
	Policies     []*berth.PlacementPolicy
	// Others are the objects of every other kind: operators' resources, PodGroups, namespaces, priority classes, leases.
	Others []*unstructured.Unstructured

	// Missing says, by resource such as "nodes", why it could not be read, or only in part.
	Missing map[string]string
	// Namespace, if set, is the only one whose objects were asked for, or could be read.
	Namespace string
	// Server is the API server's version. It is nil for a file.
	Server *version.Info

	// partial are the Missing resources that were read in Namespace all the same.
	partial map[string]bool
	// movesUnread is true if the MemberMoves could not be listed, except in the namespace movesReadIn, if that is set.
	movesUnread bool
	movesReadIn string
}

// Lacks reports whether a namespace's objects of a resource may be absent from the snapshot.
func (s *Snapshot) Lacks(resource, namespace string) bool {
	_, missing := s.Missing[resource]
	readHere := s.partial[resource] && namespace == s.Namespace
	return missing && !readHere
}

// miss notes why a resource could not be read in any namespace.
func (s *Snapshot) miss(resource, why string) {
	if s.Missing == nil {
		s.Missing = map[string]string{}
	}
	s.Missing[resource] = why
	delete(s.partial, resource)
}

// Add files an object under its kind. It refuses a policy that the API server would.
func (s *Snapshot) Add(object *unstructured.Unstructured) error {
	p, err := prepare(object)
	if err != nil {
		return err
	}
	return p.keep(s, p.object)
}

// prepared is an object in the form that a snapshot holds, with the function that files it there.
type prepared struct {
	object any
	keep   func(*Snapshot, any) error
}

var (
	keepSet   = into(func(s *Snapshot) *[]*appsv1.StatefulSet { return &s.StatefulSets })
	keepOther = into(func(s *Snapshot) *[]*unstructured.Unstructured { return &s.Others })
)

// prepare checks and converts an object.
func prepare(object *unstructured.Unstructured) (prepared, error) {
	if err := validatePolicy(object); err != nil {
		return prepared{}, err
	}
	stated := object.GroupVersionKind()
	if statefulsets.IsOther(stated) {
		set, err := statefulsets.Convert(object)
		return prepared{object: set, keep: keepSet}, err
	}
	for _, k := range kinds {
		if k.keep != nil && k.resource.GroupVersion().WithKind(k.name) == stated {
			typed, err := convert(object)
			return prepared{object: typed, keep: k.keep}, err
		}
	}
	return prepared{object: object, keep: keepOther}, nil
}

// convert is [Typed] for the type that an object states.
func convert(object *unstructured.Unstructured) (runtime.Object, error) {
	if object.GroupVersionKind() == policyKind {
		return Typed[berth.PlacementPolicy](object)
	}
	typed, err := scheme.Scheme.New(object.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, typed)
	return typed, err
}

// Of returns those of Others that belong to one of the resources in kinds.go. For an operator's, use [Snapshot.ReadBy].
func (s *Snapshot) Of(resource schema.GroupResource) []*unstructured.Unstructured {
	for _, k := range kinds {
		if k.resource.GroupResource() == resource {
			return s.others(func(kind schema.GroupKind) bool { return kind.Group == resource.Group && kind.Kind == k.name })
		}
	}
	return nil
}

// With returns a copy that also has another snapshot's objects of some resources in kinds.go, which must be kept among Others.
func (s *Snapshot) With(other *Snapshot, resources []string) *Snapshot {
	both := *s
	both.Others = slices.Clone(s.Others)
	both.Missing = maps.Clone(s.Missing)
	both.partial = maps.Clone(s.partial)
	for _, k := range kinds {
		name := k.resource.Resource
		if !slices.Contains(resources, name) {
			continue
		}
		both.Others = append(both.Others, other.Of(k.resource.GroupResource())...)
		if why, isMissing := other.Missing[name]; isMissing {
			both.miss(name, why)
		}
	}
	return &both
}

// ReadBy returns those of Others that are of the operator's resource which a recogniser reads, in any version.
func (s *Snapshot) ReadBy(recogniser *recognise.Recogniser) []*unstructured.Unstructured {
	return s.others(recogniser.ReadsKind)
}

func (s *Snapshot) others(wanted func(schema.GroupKind) bool) []*unstructured.Unstructured {
	var found []*unstructured.Unstructured
	for _, object := range s.Others {
		if wanted(object.GroupVersionKind().GroupKind()) {
			found = append(found, object)
		}
	}
	return found
}

// Class returns the named StorageClass, or nil.
func (s *Snapshot) Class(name string) *storagev1.StorageClass {
	if i := slices.IndexFunc(s.Classes, func(c *storagev1.StorageClass) bool { return c.Name == name }); i >= 0 {
		return s.Classes[i]
	}
	return nil
}

// DefaultClass returns the class that admission gives to a claim that names none, or nil.
func (s *Snapshot) DefaultClass() *storagev1.StorageClass {
	class, _ := volumeutil.GetDefaultClass(storagelisters.NewStorageClassLister(storeOf(s.Classes))) // A store in memory does not fail.
	return class
}
