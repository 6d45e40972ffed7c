package cluster

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// CustomResources returns the objects of one resource.
type CustomResources func(schema.GroupVersionResource) []*unstructured.Unstructured

type customResourcesKey struct{}

// WithCustomResources returns a context for a scheduler without an API server, which reads its policies, PodGroups and
// operators' resources from the given function.
func WithCustomResources(ctx context.Context, objects CustomResources) context.Context {
	return context.WithValue(ctx, customResourcesKey{}, objects)
}

// fixed is a source that never changes. It has the values by namespace and name.
type fixed[T any] map[string]map[string]T

// newFixed leaves out the objects that convert refuses, as a watch does.
func newFixed[T any](
	ctx context.Context, resource schema.GroupVersionResource, convert func(*unstructured.Unstructured) (T, error),
) fixed[T] {
	f := fixed[T]{}
	objects, ok := ctx.Value(customResourcesKey{}).(CustomResources)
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

func (f fixed[T]) List(namespace string) map[string]T       { return f[namespace] }
func (fixed[T]) Freshen(context.Context, string, time.Time) {}
func (fixed[T]) Unreadable() error                          { return nil }

// Doomed reports whether preemption has chosen a pod as a victim.
func (c *Cluster) Doomed(pod *v1.Pod) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	_, doomed := c.evictions.doomed[pod.UID]
	return doomed
}
