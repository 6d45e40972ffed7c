package watch

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Fixed stands in for a [Resource] where there is no API server. Its maps are by namespace and name.
type Fixed[T any] struct {
	values  map[string]map[string]T
	refused map[string]map[string]error
}

// Fix converts copies of the wanted objects. It sets aside those that cannot be converted, as a watch does.
func Fix[T any](
	objects []*unstructured.Unstructured, wanted func(*unstructured.Unstructured) bool, convert func(*unstructured.Unstructured) (T, error),
) Fixed[T] {
	f := Fixed[T]{values: map[string]map[string]T{}, refused: map[string]map[string]error{}}
	for _, object := range objects {
		if !wanted(object) {
			continue
		}
		value, err := convert(object.DeepCopy())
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

// Namespaces returns those that have objects.
func (f Fixed[T]) Namespaces() []string { return slices.Collect(maps.Keys(f.values)) }

// List returns the values of a namespace's objects, by name.
func (f Fixed[T]) List(namespace string) map[string]T { return f.values[namespace] }

// Refused returns why those that List leaves out could not be converted, by name.
func (f Fixed[T]) Refused(namespace string) map[string]error { return f.refused[namespace] }

// Status is always Listed.
func (Fixed[T]) Status() Status { return Status{Availability: Listed} }

// Readable is always true.
func (Fixed[T]) Readable() bool { return true }

// CatchUp has nothing to wait for.
func (Fixed[T]) CatchUp(context.Context, string) error { return nil }

// OnUpdate has nothing to tell.
func (Fixed[T]) OnUpdate(func(string)) {}
