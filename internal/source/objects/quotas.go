package objects

import (
	"cmp"
	"context"
	"sync"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/kube/watch"
)

// Quotas are the cluster's ResourceQuotas. Their informer is in no factory, since start-up waits for all of those, and the
// roles of a stock scheduler do not let it list quotas. Until they can be listed, there are none.
type Quotas struct {
	informer cache.SharedIndexInformer
}

// NewQuotas returns quotas that are empty until Run is called.
func NewQuotas(client kubernetes.Interface) *Quotas {
	byNamespace := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	return &Quotas{informer: coreinformers.NewResourceQuotaInformer(client, metav1.NamespaceAll, 0, byNamespace)}
}

// Run follows the quotas until ctx ends, and calls changed with the namespace of each one that changes. Call it once.
func (q *Quotas) Run(ctx context.Context, changed func(namespace string)) {
	logForbidden := sync.OnceFunc(func() {
		klog.FromContext(ctx).Info("No quota bounds the seats, until the scheduler may list and watch resourcequotas")
	})
	handleError := func(ctx context.Context, reflector *cache.Reflector, err error) {
		if apierrors.IsForbidden(err) {
			logForbidden()
			return
		}
		cache.DefaultWatchErrorHandler(ctx, reflector, err)
	}
	// These fail only on an informer that has started.
	utilruntime.Must(q.informer.SetWatchErrorHandlerWithContext(handleError))
	_, err := q.informer.AddEventHandler(watch.Handler(func(before, after *v1.ResourceQuota) {
		changed(cmp.Or(after, before).Namespace)
	}))
	utilruntime.Must(err)
	q.informer.RunWithContext(ctx)
}

// In returns the quotas of a namespace.
func (q *Quotas) In(namespace string) []*v1.ResourceQuota {
	lister := corelisters.NewResourceQuotaLister(q.informer.GetIndexer())
	quotas, _ := lister.ResourceQuotas(namespace).List(labels.Everything()) // A lister does not fail.
	return quotas
}

// PodsIn returns the pods of some namespaces. The scheduler's informer has no index for that, so it passes over all pods.
func (c *Cache) PodsIn(namespaces sets.Set[string]) map[string][]*v1.Pod {
	pods := map[string][]*v1.Pod{}
	for _, obj := range c.Pods.List() {
		if pod := obj.(*v1.Pod); namespaces.Has(pod.Namespace) {
			pods[pod.Namespace] = append(pods[pod.Namespace], pod)
		}
	}
	return pods
}
