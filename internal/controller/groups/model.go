// Package groups keeps the model of groups current in a controller-runtime manager's cache.
package groups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/kube/watch"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/source/config"
	"berth.dev/berth/internal/source/declared"
)

// Model is the cluster's groups. It is safe for concurrent use once the manager's caches have synced.
type Model struct {
	Settings *config.Settings
	Index    *group.Index

	custom  *declared.Resources
	nodes   corelisters.NodeLister
	classes storagelisters.StorageClassLister
	// moved is true if a node has changed since fleet was built.
	moved   atomic.Bool
	fleetMu sync.Mutex
	fleet   *topology.Fleet

	mu          sync.RWMutex
	subscribers []func(namespace string)
}

// New asks a manager that has not started for the informers that the model needs.
func New(ctx context.Context, mgr manager.Manager, s *config.Settings) (*Model, error) {
	m := &Model{Settings: s}
	var err error
	m.custom, err = declared.Watch(ctx, mgr.GetConfig(), m.changed)
	if err != nil {
		return nil, err
	}
	m.custom.OnPolicyUpdate(m.changed)

	var errs []error
	storeOf := func(kind client.Object, handler cache.ResourceEventHandler) cache.Indexer {
		store, err := Watch(ctx, mgr, kind, handler)
		errs = append(errs, err)
		return store
	}
	m.Index = &group.Index{
		Pods:         storeOf(&v1.Pod{}, watch.Handler(namespaced[v1.Pod](m))),
		Claims:       storeOf(&v1.PersistentVolumeClaim{}, watch.Handler(namespaced[v1.PersistentVolumeClaim](m))),
		StatefulSets: storeOf(&appsv1.StatefulSet{}, watch.Handler(namespaced[appsv1.StatefulSet](m))),
		Volumes:      storeOf(&v1.PersistentVolume{}, watch.Handler(m.volumeChanged)),
		Recognisers:  s.Recognisers, Declared: m.custom.Declared, Gang: m.custom.MinMember,
	}
	m.nodes = corelisters.NewNodeLister(storeOf(&v1.Node{}, watch.Handler(m.nodeChanged)))
	m.classes = storagelisters.NewStorageClassLister(
		storeOf(&storagev1.StorageClass{}, watch.Handler(func(_, _ *storagev1.StorageClass) { m.changed(metav1.NamespaceAll) })))
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return m, m.Index.AddIndexers()
}

// Watch adds a handler to the manager's informer for a kind, and returns its store. Unlike a controller's source, it
// runs on a standby too.
func Watch(ctx context.Context, mgr manager.Manager, kind client.Object, handler cache.ResourceEventHandler) (cache.Indexer, error) {
	informer, err := mgr.GetCache().GetInformer(ctx, kind)
	if err != nil {
		return nil, err
	}
	shared, ok := informer.(cache.SharedIndexInformer)
	if !ok {
		return nil, fmt.Errorf("the informer for %T has no store", kind)
	}
	_, err = shared.AddEventHandler(handler)
	return shared.GetIndexer(), err
}

// OnChange calls changed with the namespace of each later change, or with "" for one that concerns them all. It must
// not block.
func (m *Model) OnChange(changed func(namespace string)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.subscribers = append(m.subscribers, changed)
}

func (m *Model) changed(namespace string) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, subscriber := range m.subscribers {
		subscriber(namespace)
	}
}

func namespaced[T any, P interface {
	*T
	metav1.Object
}](m *Model) func(before, after P) {
	return func(before, after P) {
		if after == nil {
			after = before
		}
		m.changed(after.GetNamespace())
	}
}

func (m *Model) volumeChanged(before, after *v1.PersistentVolume) {
	for _, pv := range []*v1.PersistentVolume{before, after} {
		if pv != nil && pv.Spec.ClaimRef != nil && pv.Spec.ClaimRef.Namespace != "" {
			m.changed(pv.Spec.ClaimRef.Namespace)
		}
	}
}

func (m *Model) nodeChanged(before, after *v1.Node) {
	if before == nil || after == nil || topology.Moved(before, after) {
		m.moved.Store(true)
		m.changed(metav1.NamespaceAll)
	}
}

// Fleet returns the nodes.
func (m *Model) Fleet() *topology.Fleet {
	m.fleetMu.Lock()
	defer m.fleetMu.Unlock()
	if m.moved.Swap(false) || m.fleet == nil {
		nodes, _ := m.nodes.List(labels.Everything()) // A cache does not fail.
		m.fleet = topology.NewFleet(nodes)
	}
	return m.fleet
}

// Namespaces returns, in order, those that may have groups or policies.
func (m *Model) Namespaces() []string {
	names := m.custom.PolicyNamespaces()
	for _, store := range []cache.Indexer{m.Index.Pods, m.Index.Claims, m.Index.StatefulSets} {
		names = append(names, store.ListIndexFuncValues(cache.NamespaceIndex)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Policies returns the PlacementPolicies of a namespace.
func (m *Model) Policies(namespace string) []*policy.Policy { return m.custom.Policies(namespace) }

// Node returns a node, or nil.
func (m *Model) Node(name string) *v1.Node {
	node, _ := m.nodes.Get(name) // The only error is NotFound.
	return node
}

// Class returns a StorageClass, or nil.
func (m *Model) Class(name string) *storagev1.StorageClass {
	class, _ := m.classes.Get(name) // The only error is NotFound.
	return class
}

// DefaultClass returns the class that admission gives to a claim that names none, or nil.
func (m *Model) DefaultClass() *storagev1.StorageClass {
	class, _ := volumeutil.GetDefaultClass(m.classes) // A cache does not fail.
	return class
}
