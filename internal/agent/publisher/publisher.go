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
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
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
		Watches(&v1.PersistentVolumeClaim{}, oneKey(), builder.WithPredicates(p.resizedClaims(ctx))).
		WatchesMetadata(&v1.Node{}, oneKey(), builder.WithPredicates(ownNode(p.Node))).
		WithOptions(retrying()).
		Complete(p)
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
	volumes, err := p.volumes(ctx, node)
	if err != nil {
		return nil, err
	}

	files, err := host.Open(p.HostRoot, p.HostPaths)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, readingTime)
	defer cancel()
	return survey.Take(ctx, files, places, volumes, p.Reserve), nil
}

// volumes returns those that may be on the node.
func (p *Publisher) volumes(ctx context.Context, node *v1.Node) ([]*survey.Volume, error) {
	var all v1.PersistentVolumeList
	if err := p.Client.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var volumes []*survey.Volume
	for i := range all.Items {
		pv := &all.Items[i]
		volume := survey.VolumeOn(node, pv)
		if volume == nil {
			continue
		}
		claim, err := p.claimOf(ctx, pv)
		if err != nil {
			return nil, err
		}
		if claim.Spec.VolumeName == pv.Name {
			volume.GrowTo(claim)
		}
		volumes = append(volumes, volume)
	}
	// If the time runs out, it does so at the same volume in each round.
	slices.SortFunc(volumes, func(a, b *survey.Volume) int { return cmp.Compare(a.Path, b.Path) })
	return volumes, nil
}

// claimOf returns the claim of the name that a volume has, or else an empty one.
func (p *Publisher) claimOf(ctx context.Context, pv *v1.PersistentVolume) (*v1.PersistentVolumeClaim, error) {
	claim := &v1.PersistentVolumeClaim{}
	ref := pv.Spec.ClaimRef
	if ref == nil {
		return claim, nil
	}
	err := p.Client.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, claim)
	return claim, client.IgnoreNotFound(err)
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
