package groups

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/tools/cache"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups="",resources=nodes;persistentvolumeclaims;persistentvolumes;pods,verbs=list;watch
// +kubebuilder:rbac:groups=apps,resources=statefulsets,verbs=list;watch
// +kubebuilder:rbac:groups=storage.k8s.io,resources=csidrivers;csinodes;csistoragecapacities;storageclasses,verbs=list;watch

// informers are the manager's own, so that each object is held once. The model reads their stores directly, since the
// manager's client copies every object that it returns.
type informers struct {
	pods         cache.SharedIndexInformer
	claims       cache.SharedIndexInformer
	statefulSets cache.SharedIndexInformer
	volumes      cache.SharedIndexInformer
	nodes        cache.SharedIndexInformer
	classes      cache.SharedIndexInformer
	drivers      cache.SharedIndexInformer
	csiNodes     cache.SharedIndexInformer
	capacities   cache.SharedIndexInformer
}

func getInformers(ctx context.Context, from ctrlcache.Informers) (*informers, error) {
	var errs []error
	get := func(kind client.Object) cache.SharedIndexInformer {
		informer, err := getInformer(ctx, from, kind)
		errs = append(errs, err)
		return informer
	}
	all := &informers{
		pods:         get(&v1.Pod{}),
		claims:       get(&v1.PersistentVolumeClaim{}),
		statefulSets: get(&appsv1.StatefulSet{}),
		volumes:      get(&v1.PersistentVolume{}),
		nodes:        get(&v1.Node{}),
		classes:      get(&storagev1.StorageClass{}),
		drivers:      get(&storagev1.CSIDriver{}),
		csiNodes:     get(&storagev1.CSINode{}),
		capacities:   get(&storagev1.CSIStorageCapacity{}),
	}
	return all, errors.Join(errs...)
}

// getInformer rests on controller-runtime returning client-go's informer, which it does for a cache of all namespaces.
func getInformer(ctx context.Context, from ctrlcache.Informers, kind client.Object) (cache.SharedIndexInformer, error) {
	informer, err := from.GetInformer(ctx, kind)
	if err != nil {
		return nil, err
	}
	shared, ok := informer.(cache.SharedIndexInformer)
	if !ok {
		return nil, fmt.Errorf("the informer for %T has no store", kind)
	}
	return shared, nil
}
