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
	minMembers := s.minMembers()
	policies := s.CompiledPolicies()
	index := &group.Index{
		Pods:         storeOf(s.Pods),
		Claims:       storeOf(s.Claims),
		Volumes:      storeOf(s.Volumes),
		StatefulSets: storeOf(s.StatefulSets),
		Recognisers:  recognisers,
		Declared:     func(_ *recognise.Recogniser, key group.Key) []recognise.Declared { return declared[key] },
		Policies:     func(namespace string) []*policy.Policy { return policies[namespace] },
		Gang: func(pod *v1.Pod) int {
			return minMembers[cache.NewObjectName(pod.Namespace, pod.Labels[coscheduling.PodGroupLabel])]
		},
	}
	return index, index.AddIndexers()
}

// minMembers returns the size that each PodGroup declares.
func (s *Snapshot) minMembers() map[cache.ObjectName]int {
	sizes := map[cache.ObjectName]int{}
	for _, object := range s.Of(coscheduling.Resource(PodGroups)) {
		size, _, _ := unstructured.NestedInt64(object.Object, "spec", "minMember") // Without one, it declares no size.
		sizes[cache.MetaObjectToName(object)] = int(size)
	}
	return sizes
}

// declared returns what the operators' resources declare, by database. An object that cannot be read is noted in Missing.
func (s *Snapshot) declared(recognisers recognise.Set) map[group.Key][]recognise.Declared {
	declared := map[group.Key][]recognise.Declared{}
	for _, recogniser := range recognisers {
		for _, object := range s.ReadBy(recogniser) {
			pools, err := recogniser.Declare(object)
			if err != nil {
				s.miss(recogniser.Resource.GroupResource().String(), fmt.Sprintf("%s: %v", cache.MetaObjectToName(object), err))
			}
			for _, pool := range pools {
				key := group.Key{Namespace: object.GetNamespace(), Kind: recogniser.Name, Name: pool.Database}
				declared[key] = append(declared[key], pool)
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
		if namespace != "" && namespace != p.Namespace {
			continue
		}
		if err := policy.Compile(p).Err; err != nil {
			ignored = append(ignored, fmt.Sprintf("in namespace %s, %v", p.Namespace, err))
		}
	}
	return ignored
}

// storeOf returns a store like an informer's, which holds the given objects.
func storeOf[T any](objects []T) cache.Indexer {
	store := cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	for _, object := range objects {
		_ = store.Add(object) // It fails only for what is no API object.
	}
	return store
}
