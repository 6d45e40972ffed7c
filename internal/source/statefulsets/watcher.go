package statefulsets

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"berth.dev/berth/internal/kube/watch"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/source/declared"
)

const (
	// firstReadPatience is how long a program puts off its start for a resource that does not answer.
	firstReadPatience = 5 * time.Second
	firstReadPoll     = 10 * time.Millisecond
)

// Watcher follows group.OtherSets. It is safe for concurrent use, and a nil one follows nothing.
type Watcher struct {
	// resources are by their names in group.SetResource.
	resources map[string]followed
}

type followed struct {
	*watch.Resource[*appsv1.StatefulSet]
	source declared.SizeSource
}

// Watch keeps the other sets of a store up to date until ctx ends. The store's indexes must be ready for them. After each change
// it calls changed with the old and the new version, either of which may be nil. A set that cannot be converted is not there.
func Watch(ctx context.Context, server *rest.Config, store *Store, changed func(before, after *appsv1.StatefulSet)) (*Watcher, error) {
	clients, err := watch.NewClients(server)
	if err != nil {
		return nil, fmt.Errorf("making a client for other kinds of StatefulSet: %w", err)
	}
	w := &Watcher{resources: map[string]followed{}}
	for i, name := range group.OtherSets {
		resource := watch.Observe(ctx, clients, name, Convert, func(before, after *appsv1.StatefulSet) {
			switch {
			case after != nil:
				_ = store.others[i].Update(after) // A store in memory does not fail.
			case before != nil:
				_ = store.others[i].Delete(before)
			default:
				return
			}
			changed(before, after)
		})
		source := declared.SizeSource{Resource: name.GroupResource(), CatchUp: resource.CatchUp}
		w.resources[name.GroupResource().String()] = followed{Resource: resource, source: source}
	}
	return w, nil
}

// AwaitFirstRead returns once the store has what the first read of each resource found, or that has failed or is late. A program
// that started sooner would take the members that are away for gone.
func (w *Watcher) AwaitFirstRead(ctx context.Context) {
	if w == nil {
		return
	}
	allSettled := func(context.Context) (bool, error) {
		for _, resource := range w.resources {
			if !resource.Settled() {
				return false, nil
			}
		}
		return true, nil
	}
	_ = wait.PollUntilContextTimeout(ctx, firstReadPoll, firstReadPatience, true, allSettled) // The resource logs its failures.
}

func (w *Watcher) resourceOf(pod *v1.Pod) (resource followed, found bool) {
	if w == nil {
		return followed{}, false
	}
	resource, found = w.resources[group.SetResourceOf(pod)]
	return resource, found
}

// SizeSources returns the resource of the set that controls a pod, if that is one of group.OtherSets.
func (w *Watcher) SizeSources(pod *v1.Pod) []declared.SizeSource {
	resource, found := w.resourceOf(pod)
	if !found {
		return nil
	}
	return []declared.SizeSource{resource.source}
}

// Unreadable says why the set that controls a pod could not be converted, or returns nil.
func (w *Watcher) Unreadable(pod *v1.Pod) refusal.Refusal {
	resource, found := w.resourceOf(pod)
	if !found {
		return nil
	}
	name := metav1.GetControllerOfNoCopy(pod).Name
	err := resource.Refused(pod.Namespace)[name]
	if err == nil {
		return nil
	}
	return declared.NewUnreadable(resource.source.Resource, name, err)
}
