package groups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/internal/source/declared"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Reading is one namespace, from the caches or from the API server. It is for one goroutine and a short while.
type Reading struct {
	Index *group.Index

	model     *Model
	reader    client.Reader
	namespace string
	isFresh   bool
	policies  []*policy.Policy
	// objects has what has been listed of operators' resources, and nodes what has been read of nodes. nil is one that is gone.
	objects map[*recognise.Recogniser][]*unstructured.Unstructured
	nodes   map[string]*v1.Node
}

// Cached returns a reading that asks the API server for nothing but operators' resources, of which the model keeps only sizes.
func (m *Model) Cached(reader client.Reader, namespace string) *Reading {
	return &Reading{
		Index:     m.Index,
		model:     m,
		reader:    reader,
		namespace: namespace,
		policies:  m.Policies(namespace),
		objects:   map[*recognise.Recogniser][]*unstructured.Unstructured{},
	}
}

// Fresh reads a namespace's policies, StatefulSets, claims and pods from the API server, for a step that cannot be taken back.
// The pods come last, since they change most. Only the StatefulSets of other projects come from the caches.
func (m *Model) Fresh(ctx context.Context, reader client.Reader, namespace string) (*Reading, error) {
	r := m.Cached(reader, namespace)
	r.isFresh = true
	r.nodes = map[string]*v1.Node{}

	policies, err := r.list(ctx, berth.GroupVersion.WithKind("PlacementPolicy"))
	if err != nil {
		return nil, err
	}
	r.policies = declared.Fixed(policies).Policies(namespace)

	index := *m.Index
	index.Policies = func(string) []*policy.Policy { return r.policies }
	index.StatefulSets, index.Claims, index.Pods, index.Volumes = newStore(), newStore(), newStore(), newStore()
	r.Index = &index
	err = errors.Join(
		index.AddIndexers(),
		r.fill(ctx, index.StatefulSets, &appsv1.StatefulSetList{}),
		r.fill(ctx, index.Claims, &v1.PersistentVolumeClaimList{}),
		r.fill(ctx, index.Pods, &v1.PodList{}),
	)
	if err != nil {
		return nil, err
	}
	return r, r.addOtherSets()
}

func newStore() cache.Indexer {
	return cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
}

func (r *Reading) fill(ctx context.Context, store cache.Indexer, list client.ObjectList) error {
	if err := r.reader.List(ctx, list, client.InNamespace(r.namespace)); err != nil {
		return err
	}
	return meta.EachListItem(list, func(object runtime.Object) error { return store.Add(object) })
}

func (r *Reading) addOtherSets() error {
	sets, err := r.model.Index.StatefulSets.ByIndex(cache.NamespaceIndex, r.namespace)
	for _, object := range sets {
		set := object.(*appsv1.StatefulSet)
		if group.KindOfSet(set).Group != appsv1.GroupName {
			err = errors.Join(err, r.Index.StatefulSets.Add(set))
		}
	}
	return err
}

func (r *Reading) list(ctx context.Context, kind schema.GroupVersionKind) ([]*unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := r.reader.List(ctx, list, client.InNamespace(r.namespace)); err != nil {
		return nil, fmt.Errorf("listing each %s: %w", kind.Kind, err)
	}
	objects := make([]*unstructured.Unstructured, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return objects, nil
}

// Objects returns the namespace's objects of the resource that a recogniser, which may be nil, names.
func (r *Reading) Objects(ctx context.Context, recogniser *recognise.Recogniser) ([]*unstructured.Unstructured, error) {
	if recogniser == nil || recogniser.Size == nil {
		return nil, nil
	}
	if objects, isListed := r.objects[recogniser]; isListed {
		return objects, nil
	}
	kind, err := r.model.mapper.KindFor(recogniser.Resource)
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	objects, err := r.list(ctx, kind)
	if err != nil {
		return nil, err
	}
	r.objects[recogniser] = objects
	return objects, nil
}

// Database derives a database, and returns the judge for it. A fresh reading reads the members' volumes and nodes for that.
func (r *Reading) Database(ctx context.Context, key group.Key, now time.Time) (*group.Database, *verdict.Judge, error) {
	// This waits until the operator's resource is watched, so that the model can tell whether it may be read.
	databases, fleet, err := r.model.sized(ctx, []group.Key{key})
	if err != nil {
		return nil, nil, err
	}
	db := databases[0]
	if r.isFresh {
		if err := r.readAround(ctx, key); err != nil {
			return nil, nil, err
		}
		db = r.Index.Resolve(key, nil, fleet)
	}
	judge := r.model.newJudge(r.Index, fleet, now)
	judge.Cluster = readingView{
		view:  view{Model: r.model, policies: r.policies, recogniser: db.Recogniser, unseenSets: db.OtherSetsUnseen()},
		nodes: r.nodes,
	}
	return db, judge, nil
}

// readAround reads what a database depends on outside its namespace's lists: its size, its volumes and its nodes.
func (r *Reading) readAround(ctx context.Context, key group.Key) error {
	objects, err := r.Objects(ctx, r.Index.Recognisers.Named(key.Kind))
	if err != nil {
		return err
	}
	r.Index.Declared = declared.Fixed(objects).Declared

	fleet := r.model.Fleet()
	for _, member := range r.Index.Resolve(key, nil, fleet).Members {
		for _, claim := range slices.Concat(member.Claims, member.Shared) {
			if err := r.readVolume(ctx, claim.Spec.VolumeName); err != nil {
				return err
			}
		}
	}
	for _, member := range r.Index.Resolve(key, nil, fleet).Members {
		for _, name := range []string{member.Node, member.Pin.Node, member.Pin.Gone} {
			if err := r.readNode(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reading) readVolume(ctx context.Context, name string) error {
	if name == "" || r.Index.Volume(name) != nil {
		return nil
	}
	pv := &v1.PersistentVolume{}
	if err := r.reader.Get(ctx, client.ObjectKey{Name: name}, pv); err != nil {
		return client.IgnoreNotFound(err)
	}
	return r.Index.Volumes.Add(pv)
}

func (r *Reading) readNode(ctx context.Context, name string) error {
	if _, isRead := r.nodes[name]; isRead || name == "" {
		return nil
	}
	node := &v1.Node{}
	err := r.reader.Get(ctx, client.ObjectKey{Name: name}, node)
	switch {
	case apierrors.IsNotFound(err):
		r.nodes[name] = nil
	case err == nil:
		r.nodes[name] = node
	}
	return client.IgnoreNotFound(err)
}

// readingView prefers the nodes that have been read afresh.
type readingView struct {
	view
	nodes map[string]*v1.Node
}

func (v readingView) Node(name string) *v1.Node {
	if node, isRead := v.nodes[name]; isRead {
		return node
	}
	return v.view.Node(name)
}
