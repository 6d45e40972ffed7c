package watch

import (
	"context"
	"crypto/sha256"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// probeInterval is how often a resource that cannot be read is tried again.
const probeInterval = 3 * time.Second

// probesSkipped is how many of those are left out in a row, for a resource that is denied and usually is.
const probesSkipped = 4

// Resource is an informer that keeps, of each object, only the T that is made from it.
//
// The informer is not started until a probe, which is a list of one object, has succeeded. Left to itself on a resource
// that is not installed, it would log every try and back off for up to a minute.
type Resource[T any] struct {
	name      schema.GroupVersionResource
	informer  cache.SharedIndexInformer
	metadata  metadata.Getter
	narrow    func(*metav1.ListOptions)
	discovery Discovery
	logger    klog.Logger

	convert func(*unstructured.Unstructured) (T, error)
	changed func(namespace string)
	// observed is told of every event. handled is done once it has been told of the first list.
	observed func(before, after T)
	handled  cache.ResourceEventHandlerRegistration

	reads    *readLog
	progress *progress
	// forbidden is true if the latest probe was refused for want of a right.
	forbidden atomic.Bool
	// skipped counts the probes left out since the latest. Only probeIfInDoubt uses it.
	skipped int
	// probes has one key, for all namespaces. catchUps has a key for each.
	probes   *rounds
	catchUps *rounds
}

// item is what the informer stores in place of an object. It is not changed once it is stored.
type item[T any] struct {
	metav1.ObjectMeta
	// labels is a digest of the object's, which can be huge and are only compared.
	labels [sha256.Size]byte
	value  T
	// err is why the object could not be converted. Such an object is in no answer but that of Refused.
	err error
}

func (i *item[T]) valueOrZero() (value T) {
	if i == nil {
		return value
	}
	return i.value
}

// Watch follows a resource until ctx ends. It calls changed with the namespace of each addition, deletion, and change
// of spec or labels. An object that convert refuses is logged, and listed only by [Resource.Refused].
func Watch[T any](
	ctx context.Context, clients Clients, resource schema.GroupVersionResource,
	convert func(*unstructured.Unstructured) (T, error), changed func(namespace string),
) *Resource[T] {
	return start(ctx, clients, resource, convert, changed, func(_, _ T) {})
}

// Observe is Watch for a caller that keeps the values itself. It calls observed with the old and the new value at every event,
// one call at a time. A value is zero if there is no object, and what convert returned if it was refused.
func Observe[T any](
	ctx context.Context, clients Clients, resource schema.GroupVersionResource,
	convert func(*unstructured.Unstructured) (T, error), observed func(before, after T),
) *Resource[T] {
	return start(ctx, clients, resource, convert, func(string) {}, observed)
}

func start[T any](
	ctx context.Context, clients Clients, resource schema.GroupVersionResource,
	convert func(*unstructured.Unstructured) (T, error), changed func(namespace string), observed func(before, after T),
) *Resource[T] {
	logger := klog.FromContext(ctx).WithValues("resource", resource.GroupResource())
	byNamespace := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	informer := dynamicinformer.NewFilteredDynamicInformer(clients.Dynamic, resource, metav1.NamespaceAll, 0, byNamespace, clients.narrow)
	r := &Resource[T]{
		name:      resource,
		informer:  informer.Informer(),
		metadata:  clients.Metadata.Resource(resource),
		narrow:    clients.narrow,
		discovery: clients.Discovery,
		logger:    logger,
		convert:   convert,
		changed:   changed,
		observed:  observed,
		reads:     &readLog{logger: logger, quiet: clients.usuallyDenied, status: Status{Availability: Pending}},
		progress:  newProgress(),
	}

	// These fail only on an informer that has started.
	utilruntime.Must(r.informer.SetTransform(r.toItem))
	utilruntime.Must(r.informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { r.reads.record(err) }))
	handled, err := r.informer.AddEventHandler(Handler(r.handle))
	utilruntime.Must(err)
	r.handled = handled

	startInformer := sync.OnceFunc(func() { go r.informer.RunWithContext(ctx) })
	r.probes = newRounds(func(string) error {
		_, err := r.listMetadata(ctx, metav1.NamespaceAll, metav1.ListOptions{Limit: 1})
		r.forbidden.Store(apierrors.IsForbidden(err))
		if err == nil {
			startInformer()
		}
		return err
	})
	r.catchUps = newRounds(func(namespace string) error { return r.catchUp(ctx, namespace) })
	go wait.UntilWithContext(ctx, r.probeIfInDoubt, probeInterval)
	return r
}

// probeIfInDoubt costs nothing while the informer runs and no read is refused.
func (r *Resource[T]) probeIfInDoubt(ctx context.Context) {
	if r.reads.quiet && r.Status().Denial != nil && r.skipped < probesSkipped {
		r.skipped++
		return
	}
	r.skipped = 0
	inDoubt := !r.informer.HasSynced() || r.forbidden.Load() || r.reads.current().Denial != nil
	if inDoubt {
		_ = r.probes.await(ctx, metav1.NamespaceAll) // The probe records its outcome.
	}
}

// toItem is the informer's transform. The informer may pass it what it has already transformed.
func (r *Resource[T]) toItem(obj any) (any, error) {
	object, ok := obj.(*unstructured.Unstructured)
	if !ok {
		return obj, nil
	}
	digest := sha256.Sum256([]byte(labels.Set(object.GetLabels()).String()))
	value, err := r.convert(object)
	return &item[T]{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       object.GetNamespace(),
			Name:            object.GetName(),
			UID:             object.GetUID(),
			ResourceVersion: object.GetResourceVersion(),
			Generation:      object.GetGeneration(),
		},
		labels: digest,
		value:  value,
		err:    err,
	}, nil
}

// handle announces an event before it notes the progress, which is what lets a CatchUp return.
func (r *Resource[T]) handle(before, after *item[T]) {
	r.observed(before.valueOrZero(), after.valueOrZero())
	if after == nil {
		r.changed(before.Namespace)
		r.progress.deleted(&before.ObjectMeta)
		return
	}

	// Operators write the status all the time, and nothing is derived from it.
	onlyStatusChanged := before != nil && before.Generation == after.Generation && before.labels == after.labels
	if !onlyStatusChanged {
		if after.err != nil {
			r.logger.Error(after.err, "Cannot read an object", "object", klog.KObj(after))
		}
		r.changed(after.Namespace)
	}
	r.progress.written(&after.ObjectMeta)
}

// Status says how much is known of the resource.
func (r *Resource[T]) Status() Status {
	if r.informer.HasSynced() {
		return Status{Availability: Listed}
	}
	return r.reads.current()
}

// Settled reports whether the first read has ended, well or not, and what it found has been announced.
func (r *Resource[T]) Settled() bool {
	availability := r.Status().Availability
	return availability != Pending && (availability != Listed || r.handled.HasSynced())
}

// Readable reports whether the objects are known, and Berth has not lost its right to them since.
func (r *Resource[T]) Readable() bool { return r.Status().Availability.Known() && !r.forbidden.Load() }

// OnUpdate calls updated with the namespace of every later update, even one of the status alone.
func (r *Resource[T]) OnUpdate(updated func(namespace string)) {
	// It fails only on an informer that has stopped.
	_, _ = r.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		UpdateFunc: func(_, after any) { updated(after.(*item[T]).Namespace) },
	})
}

// Namespaces returns those in which the informer has objects.
func (r *Resource[T]) Namespaces() []string {
	return r.informer.GetIndexer().ListIndexFuncValues(cache.NamespaceIndex)
}

// List returns the values of a namespace's objects, by name.
func (r *Resource[T]) List(namespace string) map[string]T {
	stored, _ := r.informer.GetIndexer().ByIndex(cache.NamespaceIndex, namespace) // The index exists.
	values := make(map[string]T, len(stored))
	for _, obj := range stored {
		object := obj.(*item[T])
		if object.err == nil {
			values[object.Name] = object.value
		}
	}
	return values
}

// Refused returns why those of a namespace's objects that List leaves out could not be converted, by name.
func (r *Resource[T]) Refused(namespace string) map[string]error {
	stored, _ := r.informer.GetIndexer().ByIndex(cache.NamespaceIndex, namespace) // The index exists.
	refused := map[string]error{}
	for _, obj := range stored {
		object := obj.(*item[T])
		if object.err != nil {
			refused[object.Name] = object.err
		}
	}
	return refused
}
