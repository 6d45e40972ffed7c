package watch

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

// storePoll is how often a [Mirror] looks at a store that is behind.
const storePoll = 10 * time.Millisecond

// Mirror compares somebody else's informer with the API server.
type Mirror struct {
	name     schema.GroupResource
	informer cache.SharedInformer
	metadata metadata.Getter
	fields   string
	catchUps *rounds
}

// NewMirror returns one that works until ctx ends. The field selector picks the objects that matter, all of which the
// informer must keep.
func NewMirror(
	ctx context.Context, clients Clients, resource schema.GroupVersionResource, fieldSelector string, informer cache.SharedInformer,
) *Mirror {
	m := &Mirror{
		name:     resource.GroupResource(),
		informer: informer,
		metadata: clients.Metadata.Resource(resource),
		fields:   fieldSelector,
	}
	m.catchUps = newRounds(func(namespace string) error { return m.catchUp(ctx, namespace) })
	return m
}

// CatchUp blocks until the informer's store has what had been written to a namespace's objects when the call began. It
// may still have an object that was deleted after the last of those writes.
//
// It costs one list of the namespace's metadata, which concurrent callers share. Namespaces do not wait for each other.
func (m *Mirror) CatchUp(ctx context.Context, namespace string) error {
	if err := m.catchUps.await(ctx, namespace); err != nil {
		return fmt.Errorf("reading %s: %w", m.name, err)
	}
	return nil
}

// catchUp waits only for the object that was written last, since a watch delivers in order.
func (m *Mirror) catchUp(ctx context.Context, namespace string) error {
	name, version, err := m.lastWritten(ctx, namespace)
	if err != nil || name == "" {
		return err
	}
	key := cache.NewObjectName(namespace, name).String()
	reached := func(context.Context) (bool, error) { return m.hasReached(key, version), nil }
	if err := wait.PollUntilContextTimeout(ctx, storePoll, watchPatience, true, reached); err != nil {
		return ErrBehind
	}
	return nil
}

// lastWritten returns the object with the newest version, or no name if there are none. It reads page by page, so a large
// namespace takes no more memory than a small one.
func (m *Mirror) lastWritten(ctx context.Context, namespace string) (name, version string, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := context.WithTimeout(ctx, listTimeout)
		defer cancel()
		return m.metadata.Namespace(namespace).List(ctx, options)
	})
	err = pages.EachListItem(ctx, metav1.ListOptions{FieldSelector: m.fields}, func(obj runtime.Object) error {
		object := obj.(*metav1.PartialObjectMetadata)
		if !atLeast(version, object.ResourceVersion) {
			name = object.Name
			version = object.ResourceVersion
		}
		return nil
	})
	return name, version, err
}

// hasReached reports whether the store has had a version of an object.
func (m *Mirror) hasReached(key, version string) bool {
	if !m.informer.HasSynced() {
		return false
	}
	store := m.informer.GetStore()
	// This holds even if the object has been deleted since. But a store tells its version only from Kubernetes 1.36.
	if atLeast(store.LastStoreSyncResourceVersion(), version) {
		return true
	}
	stored, _, _ := store.GetByKey(key) // A store in memory does not fail.
	object, err := meta.Accessor(stored)
	return err == nil && atLeast(object.GetResourceVersion(), version)
}
