package storage

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// Segments finds, from a node's labels, the items that may be within its reach. The zero value is empty.
//
// Each item is filed under the labels that it requires: first by their keys, and then by their values. A look-up reads
// the node's values for each set of keys in use. So 5,000 pools that each require one hostname cost one step, and ten
// more that each require a zone cost a second.
type Segments[T comparable] struct {
	byKeys map[string]*segmentFile[T]
}

// segmentFile holds the items that require one set of label keys.
type segmentFile[T comparable] struct {
	keys     []string
	byValues map[string][]T
}

// Add files an item under the labels that it requires. One that requires none is near every node.
func (s *Segments[T]) Add(required map[string]string, item T) {
	keys, name := sortedKeys(required)
	if s.byKeys == nil {
		s.byKeys = map[string]*segmentFile[T]{}
	}
	file := s.byKeys[name]
	if file == nil {
		file = &segmentFile[T]{keys: keys, byValues: map[string][]T{}}
		s.byKeys[name] = file
	}
	values := file.valuesIn(required)
	file.byValues[values] = append(file.byValues[values], item)
}

// Remove takes back an Add with the same arguments.
func (s *Segments[T]) Remove(required map[string]string, item T) {
	_, name := sortedKeys(required)
	file := s.byKeys[name]
	if file == nil {
		return
	}
	values := file.valuesIn(required)
	file.byValues[values] = slices.DeleteFunc(file.byValues[values], func(other T) bool { return other == item })
	if len(file.byValues[values]) == 0 {
		delete(file.byValues, values)
	}
	if len(file.byValues) == 0 {
		delete(s.byKeys, name)
	}
}

// Near yields the items whose required labels may be among the given ones. It misses none, but the caller must still
// check each against its whole selector.
func (s *Segments[T]) Near(labels map[string]string) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, file := range s.byKeys {
			for _, item := range file.byValues[file.valuesIn(labels)] {
				if !yield(item) {
					return
				}
			}
		}
	}
}

// Summarise returns segments that have one summary in place of the items that require the same labels. A question about many
// nodes then reads each item once, and not once for each node near it.
func Summarise[T, S comparable](s *Segments[T], summary func(items []T) S) *Segments[S] {
	summaries := &Segments[S]{byKeys: make(map[string]*segmentFile[S], len(s.byKeys))}
	for name, file := range s.byKeys {
		byValues := make(map[string][]S, len(file.byValues))
		for values, items := range file.byValues {
			byValues[values] = []S{summary(items)}
		}
		summaries.byKeys[name] = &segmentFile[S]{keys: file.keys, byValues: byValues}
	}
	return summaries
}

// AnyKey reports whether some item requires a label whose key passes the test.
func (s *Segments[T]) AnyKey(test func(key string) bool) bool {
	for _, file := range s.byKeys {
		if slices.ContainsFunc(file.keys, test) {
			return true
		}
	}
	return false
}

// sortedKeys returns the keys of some labels, and a name for that set of keys.
func sortedKeys(labels map[string]string) (keys []string, name string) {
	keys = slices.Sorted(maps.Keys(labels))
	return keys, strings.Join(keys, ",")
}

// valuesIn joins the values that some labels have for the file's keys.
func (f *segmentFile[T]) valuesIn(labels map[string]string) string {
	if len(f.keys) == 1 {
		return labels[f.keys[0]] // The usual case allocates nothing.
	}
	var values strings.Builder
	for _, key := range f.keys {
		values.WriteString(labels[key] + ",")
	}
	return values.String()
}
