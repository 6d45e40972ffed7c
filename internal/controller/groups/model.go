package groups

import (
	"context"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/source/config"
	"berth.dev/berth/internal/source/declared"
	"berth.dev/berth/internal/source/objects"
	"berth.dev/berth/internal/source/statefulsets"
)

// Model is the cluster's groups.
type Model struct {
	// Settings are the scheduler's, so that both programs find the same groups.
	Settings *config.Settings
	Index    *group.Index

	informers *informers
	declared  *declared.Resources
	mapper    meta.RESTMapper
	nodes     corelisters.NodeLister
	classes   storagelisters.StorageClassLister
	fleet     *objects.FleetCache

	// mu guards subscribers. A source subscribes when its replica becomes the leader, while handlers are running.
	mu          sync.RWMutex
	subscribers []func(change)
}

// New asks a manager that has not started for the informers that the model needs. Custom resources are watched until ctx
// ends.
func New(ctx context.Context, mgr manager.Manager, settings *config.Settings) (*Model, error) {
	informers, err := getInformers(ctx, mgr.GetCache())
	if err != nil {
		return nil, err
	}
	nodes := corelisters.NewNodeLister(informers.nodes.GetIndexer())
	m := &Model{
		Settings:  settings,
		informers: informers,
		mapper:    mgr.GetRESTMapper(),
		nodes:     nodes,
		classes:   storagelisters.NewStorageClassLister(informers.classes.GetIndexer()),
		fleet:     objects.NewFleetCache(nodes),
	}
	m.fleet.PassingTaints = settings.PassingTaints

	m.declared, err = declared.Watch(ctx, mgr.GetConfig(), m.changed)
	if err != nil {
		return nil, err
	}
	// A change of a policy's status counts too, so that a wrong status is put right.
	m.declared.OnPolicyUpdate(m.changed)

	sets := statefulsets.NewStore(informers.statefulSets.GetIndexer())
	m.Index = &group.Index{
		Pods:         informers.pods.GetIndexer(),
		Claims:       informers.claims.GetIndexer(),
		Volumes:      informers.volumes.GetIndexer(),
		StatefulSets: sets,
		Recognisers:  settings.Recognisers,
		Declared:     m.declared.Declared,
		Policies:     m.declared.Policies,
		Gang:         m.declared.MinMember,
	}
	if err := m.Index.AddIndexers(); err != nil {
		return nil, err
	}
	if err := addPodsByHost(m.Index.Pods); err != nil {
		return nil, err
	}
	if err := m.addHandlers(); err != nil {
		return nil, err
	}
	otherSets, err := statefulsets.Watch(ctx, mgr.GetConfig(), sets, m.statefulSetChanged)
	if err != nil {
		return nil, err
	}
	otherSets.AwaitFirstRead(ctx)
	return m, nil
}

// Database derives a database from what is known at this moment. It never waits, so a size that an operator declares may
// be missing from it.
func (m *Model) Database(key group.Key) *group.Database {
	return m.Index.Resolve(key, nil, m.Fleet())
}

// SizeUnlisted reports whether a database's operator, or a StatefulSet of another project, may declare a size that cannot be read.
func (m *Model) SizeUnlisted(db *group.Database) bool {
	return m.declared.SizeUnlisted(db.Recogniser) || len(db.OtherSetsUnseen()) > 0
}

// Fleet returns the nodes.
func (m *Model) Fleet() *topology.Fleet { return m.fleet.Fleet() }

// Namespaces returns, in order, those that may have groups or policies.
func (m *Model) Namespaces() []string {
	names := m.declared.PolicyNamespaces()
	for _, store := range []cache.Indexer{m.Index.Pods, m.Index.Claims, m.Index.StatefulSets} {
		names = append(names, store.ListIndexFuncValues(cache.NamespaceIndex)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Policies returns the PlacementPolicies of a namespace, in a slice that the caller may change.
func (m *Model) Policies(namespace string) []*policy.Policy { return m.declared.Policies(namespace) }

// Node returns a node, or nil.
func (m *Model) Node(name string) *v1.Node {
	node, _ := m.nodes.Get(name) // The only error is NotFound.
	return node
}

// Nodes returns all, with their present status.
func (m *Model) Nodes() []*v1.Node {
	nodes, _ := m.nodes.List(labels.Everything()) // A cache does not fail.
	return nodes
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
