package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// listTimeout bounds one request, so that a lost one does not hold up those who wait for the next.
	listTimeout = 10 * time.Second
	// watchPatience is how long the informer is given to reach a list. The wait needs an end, because a list can name an
	// object that the informer will never hear of: one that is deleted again while the watch is broken.
	watchPatience = 5 * time.Second
)

// ErrBehind is the error of a [Resource.CatchUp] that the informer has kept waiting for too long.
var ErrBehind = errors.New("the watch is behind the API server")

// CatchUp blocks until List shows what had been written to a namespace, or deleted from it, when the call began, and
// until those changes have been announced. Watches of different resources are not ordered, so without it a pod could be
// seen before a policy that is older.
//
// It returns nil if the resource is not installed. One that is forbidden may have objects, so that is an error. After any
// error it may be called again. The caller must hold no lock that the callback of [Watch] takes.
//
// It costs one list of the namespace's metadata, which concurrent callers share. Namespaces do not wait for each other.
func (r *Resource[T]) CatchUp(ctx context.Context, namespace string) error {
	err := r.catchUps.await(ctx, namespace)
	if err == nil || apierrors.IsNotFound(err) {
		return nil
	}
	return fmt.Errorf("reading %s: %w", r.name.GroupResource(), err)
}

// catchUp is one round of CatchUp. Its context is that of the resource, and not that of any one caller.
func (r *Resource[T]) catchUp(ctx context.Context, namespace string) error {
	if !r.informer.HasSynced() {
		// The resource may have been installed since the last probe, and a probe that finds it starts the informer.
		if err := r.probes.await(ctx, metav1.NamespaceAll); err != nil {
			return err
		}
	}
	list, err := r.listMetadata(ctx, namespace, metav1.ListOptions{})
	if err != nil {
		return err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, watchPatience, ErrBehind)
	defer cancel()
	select {
	case <-r.informer.HasSyncedChecker().Done():
		return r.progress.await(ctx, namespace, list)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// listMetadata lists objects without their contents, and records the outcome. Options that give no resource version ask
// for a consistent list: one that has every write which ended before the request.
func (r *Resource[T]) listMetadata(
	ctx context.Context, namespace string, options metav1.ListOptions,
) (*metav1.PartialObjectMetadataList, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	r.narrow(&options)
	list, err := r.metadata.Namespace(namespace).List(ctx, options)
	// The API server authorises a request before it looks for the resource.
	if apierrors.IsForbidden(err) && r.isNotInstalled(ctx) {
		err = apierrors.NewNotFound(r.name.GroupResource(), "")
	}
	r.reads.record(err)
	return list, err
}

// isNotInstalled asks discovery, which every user may read. It is false if that does not tell.
func (r *Resource[T]) isNotInstalled(ctx context.Context) bool {
	served, err := r.discovery.ServerResourcesForGroupVersionWithContext(ctx, r.name.GroupVersion().String())
	if err != nil {
		return apierrors.IsNotFound(err)
	}
	return !slices.ContainsFunc(served.APIResources, func(other metav1.APIResource) bool { return other.Name == r.name.Resource })
}
