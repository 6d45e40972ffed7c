package ledger

import (
	"iter"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/storage"
)

// segments finds, from a node's labels, the items that may be within its reach. Each item is filed under the labels
// that it requires, so a look-up costs one step for each set of keys in use: usually one.
type segments[T comparable] struct {
	byKeys map[string]*segmentKeys[T]
}

type segmentKeys[T comparable] struct {
	keys     []string
	byValues map[string][]T
}

func (k *segmentKeys[T]) values(labels map[string]string) string {
	if len(k.keys) == 1 {
		return labels[k.keys[0]]
	}
	var values strings.Builder
	for _, key := range k.keys {
		values.WriteString(labels[key] + ",")
	}
	return values.String()
}

func (s *segments[T]) filed(required map[string]string) (*segmentKeys[T], string) {
	keys := slices.Sorted(maps.Keys(required))
	name := strings.Join(keys, ",")
	if s.byKeys == nil {
		s.byKeys = map[string]*segmentKeys[T]{}
	}
	if s.byKeys[name] == nil {
		s.byKeys[name] = &segmentKeys[T]{keys: keys, byValues: map[string][]T{}}
	}
	return s.byKeys[name], name
}

func (s *segments[T]) add(required map[string]string, item T) {
	k, _ := s.filed(required)
	values := k.values(required)
	k.byValues[values] = append(k.byValues[values], item)
}

func (s *segments[T]) remove(required map[string]string, item T) {
	k, name := s.filed(required)
	values := k.values(required)
	k.byValues[values] = slices.DeleteFunc(k.byValues[values], func(other T) bool { return other == item })
	if len(k.byValues[values]) == 0 {
		delete(k.byValues, values)
	}
	if len(k.byValues) == 0 {
		delete(s.byKeys, name)
	}
}

// near yields the items whose required labels may be among the given ones.
func (s *segments[T]) near(labels map[string]string) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, k := range s.byKeys {
			for _, item := range k.byValues[k.values(labels)] {
				if !yield(item) {
					return
				}
			}
		}
	}
}

// anyKey reports whether some item requires a label whose key passes the test.
func (s *segments[T]) anyKey(test func(key string) bool) bool {
	for _, k := range s.byKeys {
		if slices.ContainsFunc(k.keys, test) {
			return true
		}
	}
	return false
}

// requiredLabels returns labels that every node within a volume's reach has.
func requiredLabels(pv *v1.PersistentVolume) map[string]string {
	if affinity := pv.Spec.NodeAffinity; affinity != nil && affinity.Required != nil &&
		len(affinity.Required.NodeSelectorTerms) == 1 {
		return storage.Site(pv)
	}
	return nil
}
