package declared

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"berth.dev/berth/internal/kube/watch"
)

// fixedSource is a source that never changes. It has the values by namespace and name.
type fixedSource[T any] map[string]map[string]T

// fixed converts the objects that are of the resource, and leaves out those that cannot be converted, as a watch does.
func (d definition[T]) fixed(objects []*unstructured.Unstructured) source[T] {
	values := fixedSource[T]{}
	for _, object := range objects {
		if !d.hasKind(object.GroupVersionKind().GroupKind()) {
			continue
		}
		value, err := d.convert(object.DeepCopy())
		if err != nil {
			continue
		}
		namespace := object.GetNamespace()
		if values[namespace] == nil {
			values[namespace] = map[string]T{}
		}
		values[namespace][object.GetName()] = value
	}
	return values
}

func (f fixedSource[T]) Namespaces() []string                { return slices.Collect(maps.Keys(f)) }
func (f fixedSource[T]) List(namespace string) map[string]T  { return f[namespace] }
func (fixedSource[T]) Status() watch.Status                  { return watch.Status{Availability: watch.Listed} }
func (fixedSource[T]) CatchUp(context.Context, string) error { return nil }
func (fixedSource[T]) OnUpdate(func(string))                 {}
