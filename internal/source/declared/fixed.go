package declared

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"berth.dev/berth/internal/kube/watch"
)

// Objects returns the objects of one resource.
type Objects func(schema.GroupVersionResource) []*unstructured.Unstructured

// fixedSource is a source that never changes. It has the values by namespace and name.
type fixedSource[T any] map[string]map[string]T

// fixed converts the resource's objects, and leaves out those that cannot be, as a watch does. lookup may be nil.
func (d definition[T]) fixed(lookup Objects) source[T] {
	values := fixedSource[T]{}
	if lookup == nil {
		return values
	}
	for _, object := range lookup(d.resource) {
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
