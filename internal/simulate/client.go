package simulate

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// newClient returns a client that has no objects, and that no write changes. Preemption marks and deletes its victims
// from another goroutine, which logs a failure past any logger of ours, so those writes seem to succeed.
func newClient() *fake.Clientset {
	client := fake.NewSimpleClientset() // NewClientset tracks field owners, which is slow and unused here.
	for _, verb := range []string{"create", "update", "patch", "delete"} {
		client.PrependReactor(verb, "*", func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, errors.New("a simulation does not write")
		})
	}
	for _, verb := range []string{"patch", "delete"} {
		client.PrependReactor(verb, "pods", func(clienttesting.Action) (bool, runtime.Object, error) { return true, &v1.Pod{}, nil })
	}
	return client
}

// newInformers returns informers that list the snapshot once. They hold its own objects, where a client would give them copies: a
// large snapshot is most of the program's memory.
func (s *Simulation) newInformers(client *fake.Clientset) informers.SharedInformerFactory {
	factory := informers.NewSharedInformerFactory(client, 0)
	for _, objects := range s.storedByType() {
		source := cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
			ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
				return &metainternalversion.List{Items: objects}, nil
			},
			WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) { return watch.NewFake(), nil },
		}, client)
		factory.InformerFor(objects[0], func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
			return cache.NewSharedIndexInformer(source, objects[0], 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
		})
	}
	return factory
}

// storedByType returns the objects that the scheduler's informers would hold. One without a UID is new, and is admitted as a copy.
func (s *Simulation) storedByType() map[reflect.Type][]runtime.Object {
	stored := map[reflect.Type][]runtime.Object{}
	for _, o := range watchedByScheduler(s.Snapshot) {
		if o.GetUID() == "" {
			o = o.DeepCopyObject().(object)
			s.admission.admit(o)
		}
		if pod, isPod := o.(*v1.Pod); isPod && pod.Spec.NodeName != "" {
			o = s.withOwnStartTime(pod)
		}
		stored[reflect.TypeOf(o)] = append(stored[reflect.TypeOf(o)], o)
	}
	return stored
}

// watchedByScheduler returns a snapshot's objects of the built-in kinds that the scheduler watches. Its informer of pods
// leaves out those that have ended.
func watchedByScheduler(s *snapshot.Snapshot) []object {
	pods := slices.DeleteFunc(slices.Clone(s.Pods), podutil.IsPodTerminal)
	for i, pod := range pods {
		pods[i] = demand.Unhidden(pod)
	}
	drivers := s.Drivers
	if s.Missing[snapshot.Capacities] != "" {
		drivers = nil // No capacity object would mean no room. Without its driver, a class's capacity is unknown.
	}
	namespaces := allTyped[v1.Namespace](s.Of(v1.Resource(snapshot.Namespaces)))
	return slices.Concat(
		asObjects(s.Nodes),
		asObjects(s.StatefulSets),
		asObjects(pods),
		asObjects(s.Claims),
		asObjects(s.Volumes),
		asObjects(s.Classes),
		asObjects(drivers),
		asObjects(s.CSINodes),
		asObjects(datedByLastWrite(s.JudgeableCapacities())),
		asObjects(namespaces),
	)
}

func asObjects[T object](list []T) []object {
	objects := make([]object, len(list))
	for i, o := range list {
		objects[i] = o
	}
	return objects
}

// customResources returns the objects among which are a snapshot's policies, PodGroups and operators' resources.
func customResources(s *snapshot.Snapshot) []*unstructured.Unstructured {
	objects := slices.Clone(s.Others)
	now := time.Now()
	for i, policy := range s.Policies {
		content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(policy) // API types always convert.
		object := &unstructured.Unstructured{Object: content}
		object.SetGroupVersionKind(berth.GroupVersion.WithKind("PlacementPolicy"))
		// Of two policies the older wins, so new ones are dated in order. A timestamp has only whole seconds.
		if policy.CreationTimestamp.IsZero() {
			object.SetCreationTimestamp(metav1.NewTime(now.Add(time.Duration(i+1) * time.Second)))
		}
		objects = append(objects, object)
	}
	return objects
}

// datedByLastWrite has each figure that says when it was last written seem to have been made just after that.
//
// The running scheduler has seen the figures fall as volumes were made. A simulation has not, and would take the space of every
// young volume a second time, unless the figure is younger still. A provisioner may write the figure just before it saves the
// volume, and both times have whole seconds.
func datedByLastWrite(capacities []*storagev1.CSIStorageCapacity) []*storagev1.CSIStorageCapacity {
	const slack = 2 * time.Second
	dated := slices.Clone(capacities)
	for i, capacity := range capacities {
		for _, write := range capacity.ManagedFields {
			if write.Time == nil {
				continue
			}
			date := write.Time.Add(slack)
			if date.After(dated[i].CreationTimestamp.Time) {
				dated[i] = capacity.DeepCopy()
				dated[i].CreationTimestamp = metav1.NewTime(date)
			}
		}
	}
	return dated
}
