package publisher

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/agent/directories"
	"berth.dev/berth/internal/agent/host"
	"berth.dev/berth/internal/agent/survey"
	"berth.dev/berth/internal/model/measured"
)

const (
	// readingTime is the longest that a round spends on reading volumes.
	readingTime = 10 * time.Second
	// roundTimeout ends a round that waits for the API server.
	roundTimeout = 30 * time.Second
	// longestPause is that after a round that has failed.
	longestPause = 10 * time.Second
)

// Settings are the user's.
type Settings struct {
	measured.Agent
	// HostRoot and HostPaths are the arguments of [host.Open].
	HostRoot  string
	HostPaths []string
	// Directories are as Given in [directories.Finder].
	Directories         map[string][]string
	LocalPathNamespaces []string
	Reserve             measured.Reserve
	// Interval is the time between two rounds, unless a volume or a class changes. It is at most LongestInterval.
	Interval time.Duration
}

// Publisher keeps the figures of one node. Each reconciliation is one round.
type Publisher struct {
	Settings
	// Client reads from the cache, and Reader from the API server.
	Client    client.Client
	Reader    client.Reader
	Freshness *Freshness
	Metrics   *Metrics
}

// SetupWithManager has a round follow each change that bears on the node's figures.
func (p *Publisher) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).
		Named("figures").
		Watches(&storagev1.StorageClass{}, oneKey()).
		Watches(&v1.PersistentVolume{}, oneKey(), builder.WithPredicates(p.ownVolumes(ctx))).
		WatchesMetadata(&v1.Node{}, oneKey(), builder.WithPredicates(ownNode(p.Node))).
		WithOptions(retrying()).
		Complete(p)
}

// oneKey turns every event into the same request, so that those which come during a round cause one more.
func oneKey() handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{}}
	})
}

func retrying() controller.Options {
	return controller.Options{
		ReconciliationTimeout: roundTimeout,
		RateLimiter:           workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Second/4, longestPause),
	}
}

// ownNode passes the first sight of a node, and each change of its labels.
func ownNode(name string) predicate.Predicate {
	isOwn := predicate.NewPredicateFuncs(func(node client.Object) bool { return node.GetName() == name })
	return predicate.And(isOwn, predicate.LabelChangedPredicate{})
}

// ownVolumes passes the events that change what a round would count.
func (p *Publisher) ownVolumes(ctx context.Context) predicate.Predicate {
	counted := func(object client.Object) survey.Volume {
		node, err := p.node(ctx)
		if err != nil {
			return survey.Volume{} // The node's own event starts a round.
		}
		return ptr.Deref(survey.VolumeOn(node, object.(*v1.PersistentVolume)), survey.Volume{})
	}
	passes := predicate.NewPredicateFuncs(func(pv client.Object) bool { return counted(pv) != survey.Volume{} })
	passes.UpdateFunc = func(e event.UpdateEvent) bool { return counted(e.ObjectOld) != counted(e.ObjectNew) }
	return passes
}

// Reconcile runs one round.
func (p *Publisher) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	vouch, err := p.Freshness.Begin()
	if err != nil {
		return reconcile.Result{}, err
	}
	node, err := p.node(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	// These are read first. If another pod of this agent's writes during the survey, as in a rollout, a write here conflicts.
	published, err := p.readPublished(ctx, node)
	if err != nil {
		return reconcile.Result{}, err
	}
	pools, err := p.survey(ctx, node)
	if err != nil {
		return reconcile.Result{}, err
	}
	p.Metrics.Show(pools)
	if err := p.publish(ctx, published, pools); err != nil {
		return reconcile.Result{}, err
	}
	vouch()
	return reconcile.Result{RequeueAfter: p.Interval}, nil
}

// node returns the agent's own, with nothing but its metadata.
func (p *Publisher) node(ctx context.Context) (*v1.Node, error) {
	metadata := nodeMetadata()
	if err := p.Client.Get(ctx, client.ObjectKey{Name: p.Node}, metadata); err != nil {
		return nil, fmt.Errorf("reading the agent's node: %w", err)
	}
	return &v1.Node{ObjectMeta: metadata.ObjectMeta}, nil
}

func nodeMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}}
}

func (p *Publisher) survey(ctx context.Context, node *v1.Node) ([]*survey.Pool, error) {
	places, err := p.places(ctx)
	if err != nil {
		return nil, err
	}
	var all v1.PersistentVolumeList
	if err := p.Client.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var volumes []*survey.Volume
	for i := range all.Items {
		if volume := survey.VolumeOn(node, &all.Items[i]); volume != nil {
			volumes = append(volumes, volume)
		}
	}
	// If the time runs out, it does so at the same volume in each round.
	slices.SortFunc(volumes, func(a, b *survey.Volume) int { return cmp.Compare(a.Path, b.Path) })

	files, err := host.Open(p.HostRoot, p.HostPaths)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, readingTime)
	defer cancel()
	return survey.Take(ctx, files, places, volumes, p.Reserve), nil
}

// places returns those of the classes that are the agent's to measure.
func (p *Publisher) places(ctx context.Context) ([]*directories.Place, error) {
	finder := directories.Finder{Node: p.Node, Given: p.Directories}
	for _, namespace := range p.LocalPathNamespaces {
		config := &v1.ConfigMap{}
		err := p.Reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: directories.LocalPathConfig}, config)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("reading local-path's configuration: %w", err)
		}
		finder.LocalPathConfigs = append(finder.LocalPathConfigs, config)
	}

	var classes storagev1.StorageClassList
	if err := p.Client.List(ctx, &classes); err != nil {
		return nil, err
	}
	var places []*directories.Place
	for i := range classes.Items {
		if place := finder.Find(&classes.Items[i]); place != nil {
			places = append(places, place)
		}
	}
	return places, nil
}

// Trim is the cache's transform. Every agent sees every volume, so it keeps only what a round reads.
func Trim(obj any) (any, error) {
	switch object := obj.(type) {
	case *metav1.PartialObjectMetadata:
		object.ManagedFields = nil
		object.Annotations = nil
	case *v1.PersistentVolume:
		object.ManagedFields = nil
		if survey.PathOf(object) == "" {
			*object = v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: object.Name, ResourceVersion: object.ResourceVersion}}
		}
	}
	return obj, nil
}
