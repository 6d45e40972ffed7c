package declared

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"berth.dev/berth/internal/kube/watch"
)

// fixedSource is a source that never changes. Its maps are by namespace and name.
type fixedSource[T any] struct {
	values  map[string]map[string]T
	refused map[string]map[string]error
}

// fixed converts the objects that are of the resource, and sets aside those that cannot be converted, as a watch does.
func (d definition[T]) fixed(objects []*unstructured.Unstructured) source[T] {
	f := fixedSource[T]{values: map[string]map[string]T{}, refused: map[string]map[string]error{}}
	for _, object := range objects {
		if !d.hasKind(object.GroupVersionKind().GroupKind()) {
			continue
		}
		value, err := d.convert(object.DeepCopy())
		if err != nil {
			file(f.refused, object, err)
			continue
		}
		file(f.values, object, value)
	}
	return f
}

func file[T any](byNamespace map[string]map[string]T, object *unstructured.Unstructured, value T) {
	namespace := object.GetNamespace()
	if byNamespace[namespace] == nil {
		byNamespace[namespace] = map[string]T{}
	}
	byNamespace[namespace][object.GetName()] = value
}

func (f fixedSource[T]) Namespaces() []string                      { return slices.Collect(maps.Keys(f.values)) }
func (f fixedSource[T]) List(namespace string) map[string]T        { return f.values[namespace] }
func (f fixedSource[T]) Refused(namespace string) map[string]error { return f.refused[namespace] }
func (fixedSource[T]) Status() watch.Status                        { return watch.Status{Availability: watch.Listed} }
func (fixedSource[T]) Readable() bool                              { return true }
func (fixedSource[T]) CatchUp(context.Context, string) error       { return nil }
func (fixedSource[T]) OnUpdate(func(string))                       {}
