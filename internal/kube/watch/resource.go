// Package watch watches resources that a cluster may not have, or may not let Berth read. Neither blocks anything:
// such a resource looks empty until it can be read.
package watch

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

const (
	// probeInterval is how often a resource that cannot be read is tried again.
	probeInterval = 3 * time.Second
	// readTimeout bounds a direct read, which holds up a scheduling cycle.
	readTimeout = 2 * time.Second
	// readLifetime is how long a direct read is used beside the watch. The watch has caught up by then.
	readLifetime = 10 * time.Second
)

// Resource keeps, of each object of one resource, only the T that is made from it.
type Resource[T any] struct {
	client   dynamic.NamespaceableResourceInterface
	convert  func(*unstructured.Unstructured) (T, error)
	changed  func(namespace string)
	informer cache.SharedIndexInformer
	logger   klog.Logger

	mu sync.Mutex
	// reads are the latest direct reads, by namespace.
	reads map[string]*read[T]
	// unreadable is why the resource cannot be read, or nil.
	unreadable error
	// failed is true if any read has failed, for whatever reason.
	failed atomic.Bool
}

type item[T any] struct {
	metav1.ObjectMeta
	value T
	// err is why the object is left out.
	err error
}

type read[T any] struct {
	began time.Time
	// version is the list's resource version, or empty if the read failed.
	version string
	items   map[string]*item[T]
}

// Watch follows a resource until ctx ends, and calls changed with the namespace of each change. An object that convert
// refuses is logged and left out.
func Watch[T any](
	ctx context.Context, client dynamic.Interface, resource schema.GroupVersionResource,
	convert func(*unstructured.Unstructured) (T, error), changed func(namespace string),
) *Resource[T] {
	r := &Resource[T]{
		client: client.Resource(resource), convert: convert, changed: changed,
		logger: klog.FromContext(ctx).WithValues("resource", resource.GroupResource()), reads: map[string]*read[T]{},
		informer: dynamicinformer.NewFilteredDynamicInformer(client, resource, metav1.NamespaceAll, 0,
			cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}, nil).Informer(),
	}
	// These fail only on an informer that has started.
	utilruntime.Must(r.informer.SetTransform(func(obj any) (any, error) {
		if object, ok := obj.(*unstructured.Unstructured); ok {
			return r.item(object), nil
		}
		return obj, nil
	}))
	utilruntime.Must(r.informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { r.report(err) }))
	_, err := r.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { r.announce(obj.(*item[T])) },
		UpdateFunc: func(before, after any) { r.updated(before.(*item[T]), after.(*item[T])) },
		DeleteFunc: r.deleted,
	})
	utilruntime.Must(err)
	go r.run(ctx)
	return r
}

func (r *Resource[T]) run(ctx context.Context) {
	// An informer would back off for up to a minute, and log each try.
	err := wait.PollUntilContextCancel(ctx, probeInterval, true, func(ctx context.Context) (bool, error) {
		_, err := r.client.List(ctx, metav1.ListOptions{Limit: 1})
		r.report(err)
		return err == nil, nil
	})
	if err == nil {
		r.informer.RunWithContext(ctx)
	}
}

// report logs once that the resource is missing or forbidden, and once that it no longer is.
func (r *Resource[T]) report(err error) {
	if err != nil {
		defer r.failed.Store(true)
	}
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		logger := r.logger
		if r.failed.Load() {
			logger = logger.V(2)
		}
		logger.Info("Reading an optional resource failed", "err", err)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err != nil && r.unreadable == nil:
		r.logger.Info("Going on without an optional resource until it is installed and Berth may list and watch it",
			"err", err)
	case err == nil && r.unreadable != nil:
		r.logger.Info("An optional resource can be read now")
	}
	r.unreadable = err
}

func (r *Resource[T]) item(object *unstructured.Unstructured) *item[T] {
	value, err := r.convert(object)
	return &item[T]{value: value, err: err, ObjectMeta: metav1.ObjectMeta{
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
		ResourceVersion: object.GetResourceVersion(), Generation: object.GetGeneration(), Labels: object.GetLabels(),
	}}
}

// updated passes over a change of the status alone, which operators write all the time.
func (r *Resource[T]) updated(before, after *item[T]) {
	if before.Generation != after.Generation || before.UID != after.UID || !maps.Equal(before.Labels, after.Labels) {
		r.announce(after)
	}
}

func (r *Resource[T]) announce(i *item[T]) {
	if i.err != nil {
		r.logger.Error(i.err, "Ignoring an object", "object", klog.KObj(i))
	}
	r.changed(i.Namespace)
}

func (r *Resource[T]) deleted(obj any) {
	name, err := cache.DeletionHandlingObjectToName(obj)
	if err != nil {
		return
	}
	r.mu.Lock()
	if read := r.reads[name.Namespace]; read != nil {
		delete(read.items, name.Name)
	}
	r.mu.Unlock()
	r.changed(name.Namespace)
}

// Synced reports whether the watch has listed the resource.
func (r *Resource[T]) Synced() bool { return r.informer.HasSynced() }

// Tried reports whether the resource has been listed, or a read of it has failed.
func (r *Resource[T]) Tried() bool { return r.Synced() || r.failed.Load() }

// OnUpdate calls updated with the namespace of every later update, even one of the status alone.
func (r *Resource[T]) OnUpdate(updated func(namespace string)) {
	// It fails only on an informer that has stopped.
	_, _ = r.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, after any) { updated(after.(*item[T]).Namespace) }})
}

// Unreadable returns why the resource is missing or forbidden, or nil.
func (r *Resource[T]) Unreadable() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unreadable
}

// Freshen makes sure that List includes what was written to a namespace before the given time, if the API server
// answers. Watches of different resources are not ordered, so a pod can arrive before a policy that is older.
func (r *Resource[T]) Freshen(ctx context.Context, namespace string, since time.Time) {
	r.mu.Lock()
	last := r.reads[namespace]
	r.mu.Unlock()
	if last != nil && last.began.After(since) {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	next := &read[T]{began: time.Now(), items: map[string]*item[T]{}}
	list, err := r.client.Namespace(namespace).List(ctx, metav1.ListOptions{})
	if r.report(err); err == nil {
		next.version = list.GetResourceVersion()
		for i := range list.Items {
			next.items[list.Items[i].GetName()] = r.item(&list.Items[i])
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reads[namespace] = next
	time.AfterFunc(readLifetime, func() { r.expire(namespace, next) })
}

// expire ends a direct read. An object that was deleted while it was being read goes only now, or with a later read.
func (r *Resource[T]) expire(namespace string, old *read[T]) {
	r.mu.Lock()
	if r.reads[namespace] == old {
		delete(r.reads, namespace)
	}
	gone := false
	for name := range old.items {
		_, watched, _ := r.informer.GetStore().GetByKey(cache.NewObjectName(namespace, name).String()) // It is in memory.
		gone = gone || !watched
	}
	r.mu.Unlock()
	if gone {
		r.changed(namespace)
	}
}

// Namespaces returns those in which the watch has seen objects.
func (r *Resource[T]) Namespaces() []string {
	return r.informer.GetIndexer().ListIndexFuncValues(cache.NamespaceIndex)
}

// List returns the values of a namespace's objects, by name.
func (r *Resource[T]) List(namespace string) map[string]T {
	watched, _ := r.informer.GetIndexer().ByIndex(cache.NamespaceIndex, namespace) // The index exists.
	newest := make(map[string]*item[T], len(watched))
	for _, obj := range watched {
		newest[obj.(*item[T]).Name] = obj.(*item[T])
	}
	r.mu.Lock()
	if read := r.reads[namespace]; read != nil {
		// What is no newer than the read and not in it has been deleted.
		maps.DeleteFunc(newest, func(_ string, i *item[T]) bool {
			return read.version == i.ResourceVersion || newer(read.version, i.ResourceVersion)
		})
		for _, i := range read.items {
			if have := newest[i.Name]; have == nil || newer(i.ResourceVersion, have.ResourceVersion) {
				newest[i.Name] = i
			}
		}
	}
	r.mu.Unlock()

	values := make(map[string]T, len(newest))
	for name, i := range newest {
		if i.err == nil {
			values[name] = i.value
		}
	}
	return values
}

func newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}
