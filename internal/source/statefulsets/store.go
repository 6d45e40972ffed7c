package statefulsets

import (
	"errors"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/group"
)

// Store reads as one store of all StatefulSets, with one for each name. It is safe for concurrent use.
//
// It does not copy Kubernetes' own sets, so they are never behind their informer. The methods that write are that informer's.
type Store struct {
	cache.Indexer
	// others has a store for each of group.OtherSets.
	others []cache.Indexer
}

// NewStore wraps the store of an informer of Kubernetes' own sets.
func NewStore(own cache.Indexer) *Store {
	s := &Store{Indexer: own}
	for range group.OtherSets {
		s.others = append(s.others, cache.NewIndexer(cache.MetaNamespaceKeyFunc, maps.Clone(own.GetIndexers())))
	}
	return s
}

// Distinct returns one set for each name, in the order of the first that has it.
func Distinct(sets []*appsv1.StatefulSet) []*appsv1.StatefulSet {
	var distinct []*appsv1.StatefulSet
	positions := map[cache.ObjectName]int{}
	for _, set := range sets {
		name := cache.MetaObjectToName(set)
		i, seen := positions[name]
		switch {
		case !seen:
			positions[name] = len(distinct)
			distinct = append(distinct, set)
		case supersedes(set, distinct[i]):
			distinct[i] = set
		}
	}
	return distinct
}

// supersedes chooses between two kinds of set with one name, as there are while a database moves from one to the other. Their
// pods and claims have the same names too, so only one can be in use: that which is not being deleted, and wants pods.
func supersedes(a, b *appsv1.StatefulSet) bool {
	inUse := func(set *appsv1.StatefulSet) bool {
		return set.DeletionTimestamp == nil && ptr.Deref(set.Spec.Replicas, 1) > 0
	}
	if inUse(a) != inUse(b) {
		return inUse(a)
	}
	return group.SetResource(a.APIVersion) < group.SetResource(b.APIVersion) // Kubernetes' own comes first.
}

func (s *Store) all() []cache.Indexer { return append([]cache.Indexer{s.Indexer}, s.others...) }

// AddIndexers implements cache.Indexer.
func (s *Store) AddIndexers(indexers cache.Indexers) error {
	var errs []error
	for _, store := range s.all() {
		errs = append(errs, store.AddIndexers(indexers))
	}
	return errors.Join(errs...)
}

// GetByKey implements cache.Store.
func (s *Store) GetByKey(key string) (chosen any, exists bool, err error) {
	chosen, exists, err = s.Indexer.GetByKey(key)
	for _, store := range s.others {
		other, found, _ := store.GetByKey(key) // A store in memory does not fail.
		if found && (!exists || supersedes(other.(*appsv1.StatefulSet), chosen.(*appsv1.StatefulSet))) {
			chosen, exists = other, true
		}
	}
	return chosen, exists, err
}

// List implements cache.Store.
func (s *Store) List() []any {
	var sets []any
	for _, store := range s.all() {
		sets = append(sets, store.List()...)
	}
	return slices.DeleteFunc(sets, s.isSuperseded)
}

// ByIndex implements cache.Indexer.
func (s *Store) ByIndex(index, value string) ([]any, error) {
	sets, err := s.Indexer.ByIndex(index, value)
	for _, store := range s.others {
		others, _ := store.ByIndex(index, value) // All have the same indexes.
		sets = append(sets, others...)
	}
	return slices.DeleteFunc(sets, s.isSuperseded), err
}

// ListIndexFuncValues implements cache.Indexer. It may give a value that only a superseded set has.
func (s *Store) ListIndexFuncValues(index string) []string {
	var values []string
	for _, store := range s.all() {
		values = append(values, store.ListIndexFuncValues(index)...)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// isSuperseded compares kinds, since the store may have a later version of the set by now.
func (s *Store) isSuperseded(obj any) bool {
	set := obj.(*appsv1.StatefulSet)
	chosen, exists, _ := s.GetByKey(set.Namespace + "/" + set.Name)
	return exists && chosen.(*appsv1.StatefulSet).APIVersion != set.APIVersion
}
