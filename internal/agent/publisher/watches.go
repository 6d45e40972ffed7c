package publisher

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/agent/survey"
	"berth.dev/berth/internal/model/storage"
)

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
	passes := predicate.NewPredicateFuncs(func(pv client.Object) bool { return p.counted(ctx, pv) != survey.Volume{} })
	passes.UpdateFunc = func(e event.UpdateEvent) bool { return p.counted(ctx, e.ObjectOld) != p.counted(ctx, e.ObjectNew) }
	return passes
}

// resizedClaims passes a change of size in the claim of a volume that a round would count.
func (p *Publisher) resizedClaims(ctx context.Context) predicate.Predicate {
	passes := predicate.NewPredicateFuncs(func(client.Object) bool { return false })
	passes.UpdateFunc = func(e event.UpdateEvent) bool {
		before := e.ObjectOld.(*v1.PersistentVolumeClaim)
		after := e.ObjectNew.(*v1.PersistentVolumeClaim)
		if storage.Size(before) == storage.Size(after) {
			return false
		}
		pv := &v1.PersistentVolume{}
		err := p.Client.Get(ctx, client.ObjectKey{Name: after.Spec.VolumeName}, pv)
		return err == nil && p.counted(ctx, pv) != survey.Volume{}
	}
	return passes
}

// counted returns what a round would count for a PersistentVolume, which may be the zero value.
func (p *Publisher) counted(ctx context.Context, pv client.Object) survey.Volume {
	node, err := p.node(ctx)
	if err != nil {
		return survey.Volume{} // The node's own event starts a round.
	}
	return ptr.Deref(survey.VolumeOn(node, pv.(*v1.PersistentVolume)), survey.Volume{})
}

// Trim is the cache's transform. Every agent sees every volume and claim, so it keeps only what a round reads.
func Trim(obj any) (any, error) {
	switch object := obj.(type) {
	case *metav1.PartialObjectMetadata:
		object.ManagedFields = nil
		object.Annotations = nil
	case *v1.PersistentVolume:
		object.ManagedFields = nil
		if survey.PathOf(object) == "" {
			*object = v1.PersistentVolume{ObjectMeta: keyOf(object)}
		}
	case *v1.PersistentVolumeClaim:
		spec := v1.PersistentVolumeClaimSpec{VolumeName: object.Spec.VolumeName, Resources: object.Spec.Resources}
		*object = v1.PersistentVolumeClaim{ObjectMeta: keyOf(object), Spec: spec}
	}
	return obj, nil
}

// keyOf returns the metadata that a cache needs.
func keyOf(object client.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion()}
}
