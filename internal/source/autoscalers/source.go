package autoscalers

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"berth.dev/berth/internal/kube/watch"
)

// source holds the objects of one resource, each as a T. [watch.Resource] describes the methods.
type source[T any] interface {
	anySource
	Namespaces() []string
	List(namespace string) map[string]T
}

type anySource interface {
	Status() watch.Status
	CatchUp(ctx context.Context, namespace string) error
}

// watched announces no change. Much of what is read is in a status, or depends on the time, so the caller looks by itself.
func watched[T any](
	ctx context.Context, clients watch.Clients, r Resource, convert func(*unstructured.Unstructured) (T, error),
) source[T] {
	return watch.Watch(ctx, clients.Named(r.Name), r.GroupVersionResource, convert, func(string) {})
}

func fixed[T any](objects []*unstructured.Unstructured, r Resource, convert func(*unstructured.Unstructured) (T, error)) source[T] {
	return watch.Fix(objects, r.has, convert)
}

func (r Resource) has(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind()
	isNamed := r.Name == "" || r.Name == object.GetName()
	return kind.Group == r.Group && kind.Kind == r.Kind && isNamed
}
