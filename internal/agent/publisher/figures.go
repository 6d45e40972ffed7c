package publisher

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/agent/survey"
	"berth.dev/berth/internal/model/measured"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Program also names the chart's DaemonSet.
const Program = "berth-agent"

// published is what the API server has for the node.
type published struct {
	hostname string
	owner    metav1.OwnerReference
	objects  []storagev1.CSIStorageCapacity
}

// readPublished asks afresh in every round. So an agent that cannot reach the API server stops being ready.
func (p *Publisher) readPublished(ctx context.Context, node *v1.Node) (*published, error) {
	hostname := node.Labels[v1.LabelHostname]
	if hostname == "" {
		return nil, fmt.Errorf("node %s has no label %s, by which its figures would select it; add that label", node.Name, v1.LabelHostname)
	}
	var set appsv1.DaemonSet
	if err := p.Reader.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: Program}, &set); err != nil {
		return nil, fmt.Errorf("reading the agent's DaemonSet, which is to own its figures: %w", err)
	}
	var list storagev1.CSIStorageCapacityList
	err := p.Reader.List(ctx, &list, client.InNamespace(p.Namespace), client.MatchingLabels{berth.LabelMeasuredOn: hostname})
	if err != nil {
		return nil, err
	}
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "DaemonSet", Name: set.Name, UID: set.UID}
	return &published{hostname: hostname, owner: owner, objects: list.Items}, nil
}

// publish leaves one object for each pool, and no other of the node's.
func (p *Publisher) publish(ctx context.Context, before *published, pools []*survey.Pool) error {
	var errs []error
	byClass := map[string]*storagev1.CSIStorageCapacity{}
	for i := range before.objects {
		object := &before.objects[i]
		class := object.StorageClassName
		isWanted := byClass[class] == nil && slices.ContainsFunc(pools, func(pool *survey.Pool) bool { return pool.Class == class })
		switch {
		case measured.FigureIn(object).Node != p.Node: // It is left by a node that had the same hostname.
		case isWanted:
			byClass[class] = object
		default:
			errs = append(errs, client.IgnoreNotFound(p.Client.Delete(ctx, object)))
		}
	}
	for _, pool := range pools {
		if err := p.write(ctx, pool, before, byClass[pool.Class]); err != nil {
			errs = append(errs, fmt.Errorf("publishing storage class %s: %w", pool.Class, err))
		}
	}
	return errors.Join(errs...)
}

// write brings a pool's object up to date, or makes one if that is nil.
func (p *Publisher) write(ctx context.Context, pool *survey.Pool, before *published, object *storagev1.CSIStorageCapacity) error {
	disk := pool.Tightest()
	figure := &measured.Figure{
		Agent:      p.Agent,
		Hostname:   before.hostname,
		Class:      pool.Class,
		Promisable: disk.Promisable(),
		Claimed:    disk.Claimed,
		SharesWith: pool.SharesWith,
	}
	if pool.Problem != nil {
		figure.Problem = pool.Problem.Error()
	}
	owners := []metav1.OwnerReference{before.owner}
	if object != nil && slices.Equal(object.OwnerReferences, owners) && !isRealChange(measured.FigureIn(object), figure, disk) {
		return nil
	}

	logger := klog.FromContext(ctx).WithValues("storageClass", pool.Class)
	if pool.Problem != nil {
		logger.Error(pool.Problem, "Cannot measure a class, which gets no new volume on this node")
	} else {
		logger.Info("Publishing a figure", "directory", disk.Directory, "promisable", figure.Promisable,
			"size", disk.Size, "free", disk.Free, "reserve", disk.Reserve, "unwritten", disk.Unwritten, "unread", disk.Unread)
	}
	if object == nil {
		// With a name that followed from the node's, another node's agent could take it first.
		object = &storagev1.CSIStorageCapacity{ObjectMeta: metav1.ObjectMeta{GenerateName: Program + "-"}}
	}
	object.OwnerReferences = owners
	figure.WriteTo(object)
	if object.Name == "" {
		return p.Client.Create(ctx, object)
	}
	return p.Client.Update(ctx, object)
}

// isRealChange is true of any new volume, however small: the scheduler holds its space until the figure falls.
func isRealChange(last, next *measured.Figure, disk *survey.Disk) bool {
	return next.Claimed != last.Claimed ||
		next.Problem != last.Problem ||
		!slices.Equal(next.SharesWith, last.SharesWith) ||
		disk.HasDrifted(last.Promisable)
}
