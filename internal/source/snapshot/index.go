package snapshot

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
)

// Index returns what the scheduler would know of the snapshot's groups. Like the scheduler, it does without an
// operator's resource whose size cannot be read; Missing then says so.
func (s *Snapshot) Index(recognisers recognise.Set) (*group.Index, error) {
	declared := s.declared(recognisers)
	gangs := map[cache.ObjectName]int{}
	for _, object := range s.Of(coscheduling.Resource(PodGroups)) {
		size, _, _ := unstructured.NestedInt64(object.Object, "spec", "minMember") // Without one, it declares no size.
		gangs[cache.MetaObjectToName(object)] = int(size)
	}
	index := &group.Index{
		Pods: storeOf(s.Pods), Claims: storeOf(s.Claims), Volumes: storeOf(s.Volumes), StatefulSets: storeOf(s.StatefulSets),
		Recognisers: recognisers,
		Declared:    func(_ *recognise.Recogniser, key group.Key) []recognise.Declared { return declared[key] },
		Gang: func(pod *v1.Pod) int {
			return gangs[cache.NewObjectName(pod.Namespace, pod.Labels[coscheduling.PodGroupLabel])]
		},
	}
	return index, index.AddIndexers()
}

func (s *Snapshot) declared(recognisers recognise.Set) map[group.Key][]recognise.Declared {
	declared := map[group.Key][]recognise.Declared{}
	for _, r := range recognisers {
		if r.Size == nil {
			continue
		}
		resource := r.Resource.GroupResource()
		for _, object := range s.Of(resource) {
			pools, err := r.Declare(object)
			if err != nil {
				s.miss(resource.String(), fmt.Sprintf("%s: %v", cache.MetaObjectToName(object), err))
			}
			for _, d := range pools {
				key := group.Key{Namespace: object.GetNamespace(), Kind: r.Name, Name: d.Database}
				declared[key] = append(declared[key], d)
			}
		}
	}
	return declared
}

// CompiledPolicies returns the PlacementPolicies by namespace.
func (s *Snapshot) CompiledPolicies() map[string][]*policy.Policy {
	compiled := map[string][]*policy.Policy{}
	for _, p := range s.Policies {
		compiled[p.Namespace] = append(compiled[p.Namespace], policy.Compile(p))
	}
	return compiled
}

// IgnoredPolicies says which policies of a namespace, or of all for "", select nothing because of an error.
func (s *Snapshot) IgnoredPolicies(namespace string) []string {
	var ignored []string
	for _, p := range s.Policies {
		if err := policy.Compile(p).Err; err != nil && (namespace == "" || namespace == p.Namespace) {
			ignored = append(ignored, fmt.Sprintf("in namespace %s, %v", p.Namespace, err))
		}
	}
	return ignored
}

func (s *Snapshot) miss(resource, why string) {
	if s.Missing == nil {
		s.Missing = map[string]string{}
	}
	s.Missing[resource] = why
	delete(s.partial, resource)
}

func storeOf[T any](objects []T) cache.Indexer {
	store := cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	for _, object := range objects {
		_ = store.Add(object) // It fails only for what is no API object.
	}
	return store
}
