package declared

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Objects returns the objects of one resource.
type Objects func(schema.GroupVersionResource) []*unstructured.Unstructured

// fixed is a source that never changes. It has the values by namespace and name.
type fixed[T any] map[string]map[string]T

// newFixed leaves out the objects that convert refuses, as a watch does.
func newFixed[T any](
	ctx context.Context, resource schema.GroupVersionResource, convert func(*unstructured.Unstructured) (T, error),
) fixed[T] {
	f := fixed[T]{}
	objects, ok := ctx.Value(objectsKey{}).(Objects)
	if !ok {
		return f
	}
	for _, object := range objects(resource) {
		if value, err := convert(object.DeepCopy()); err == nil {
			if f[object.GetNamespace()] == nil {
				f[object.GetNamespace()] = map[string]T{}
			}
			f[object.GetNamespace()][object.GetName()] = value
		}
	}
	return f
}

func (f fixed[T]) Namespaces() []string                     { return slices.Collect(maps.Keys(f)) }
func (f fixed[T]) List(namespace string) map[string]T       { return f[namespace] }
func (fixed[T]) Freshen(context.Context, string, time.Time) {}
func (fixed[T]) Unreadable() error                          { return nil }
func (fixed[T]) Synced() bool                               { return true }
func (fixed[T]) Tried() bool                                { return true }
func (fixed[T]) OnUpdate(func(string))                      {}
