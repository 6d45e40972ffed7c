package watch

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"
)

// progress says how far an informer's events have been handled, so that it can be compared with a list.
//
// The informer's store would not do for that. It is written before the handler runs, so a caller could find the store
// up to date while what it has derived from the store has not yet been marked as stale.
type progress struct {
	mu sync.Mutex
	// versions has the resource version of each object that has been handled, by namespace and name.
	versions map[string]map[string]string
	// lastDeletion is the resource version of the latest deletion. A watch delivers in order, so every earlier write has
	// been handled. Additions and updates prove no such thing, since a list delivers them in any order.
	lastDeletion string
	// advanced is closed, and replaced, at each event.
	advanced chan struct{}
}

func newProgress() *progress {
	return &progress{versions: map[string]map[string]string{}, advanced: make(chan struct{})}
}

// written notes that an object's addition or update has been handled.
func (p *progress) written(object *metav1.ObjectMeta) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.versions[object.Namespace] == nil {
		p.versions[object.Namespace] = map[string]string{}
	}
	p.versions[object.Namespace][object.Name] = object.ResourceVersion
	p.wakeLocked()
}

// deleted notes that an object's deletion has been handled.
func (p *progress) deleted(object *metav1.ObjectMeta) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.versions[object.Namespace], object.Name)
	if len(p.versions[object.Namespace]) == 0 {
		delete(p.versions, object.Namespace)
	}
	if !atLeast(p.lastDeletion, object.ResourceVersion) {
		p.lastDeletion = object.ResourceVersion
	}
	p.wakeLocked()
}

func (p *progress) wakeLocked() {
	close(p.advanced)
	p.advanced = make(chan struct{})
}

// await blocks until what has been handled of a namespace, or of all, is no older than a list of it, or until ctx ends.
func (p *progress) await(ctx context.Context, namespace string, list *metav1.PartialObjectMetadataList) error {
	for {
		p.mu.Lock()
		reached := p.reachedLocked(namespace, list)
		advanced := p.advanced
		p.mu.Unlock()
		if reached {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// reachedLocked compares object by object. A list's own version is that of the whole cluster, which the watch of a quiet
// resource may not reach for minutes.
//
// Take a list at version 9 that has only a@5. With a@5 or a@11 handled, it is reached. With a@3, an update is on its
// way. With a@5 and b@4, the deletion of b is on its way. With a@5 and b@12, b is newer than the list, which is reached.
func (p *progress) reachedLocked(namespace string, list *metav1.PartialObjectMetadataList) bool {
	if atLeast(p.lastDeletion, list.ResourceVersion) {
		return true
	}
	listed := make(map[cache.ObjectName]bool, len(list.Items))
	for i := range list.Items {
		object := &list.Items[i]
		if !atLeast(p.versions[object.Namespace][object.Name], object.ResourceVersion) {
			return false
		}
		listed[cache.MetaObjectToName(object)] = true
	}
	handled := p.versions
	if namespace != metav1.NamespaceAll {
		handled = map[string]map[string]string{namespace: p.versions[namespace]}
	}
	for namespace, versions := range handled {
		for name, version := range versions {
			if !listed[cache.NewObjectName(namespace, name)] && atLeast(list.ResourceVersion, version) {
				return false
			}
		}
	}
	return true
}

// atLeast reports whether one resource version is no older than another. It is false if either is empty.
func atLeast(version, other string) bool {
	// An aggregated API may have versions that are no numbers. Those can only be equal.
	if version != "" && version == other {
		return true
	}
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order >= 0
}
