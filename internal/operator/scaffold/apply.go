package scaffold

import (
	"context"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/operator"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// keepChain keeps each part. Once one has failed, it goes on mending those that exist, and makes or removes none.
func (r *Reconciler) keepChain(ctx context.Context, scaffold *berth.ServiceScaffold, parts chain) (obstacles []obstacle) {
	for _, p := range parts.steps() {
		onlyMend := len(obstacles) > 0
		if err := r.keepPart(ctx, scaffold, p, onlyMend); err != nil {
			obstacles = append(obstacles, failureOf(p.kind.Kind+" "+p.name, err))
		}
	}
	return obstacles
}

// keepPart makes one part as the scaffold asks, or removes it.
func (r *Reconciler) keepPart(ctx context.Context, scaffold *berth.ServiceScaffold, p part, onlyMend bool) error {
	stored := p.emptyObject(scaffold)
	err := r.Reader.Get(ctx, client.ObjectKeyFromObject(stored), stored)
	isMissing := apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
	switch {
	case isMissing && !p.isWanted, onlyMend && (isMissing || !p.isWanted):
		return nil
	case err != nil && !apierrors.IsNotFound(err):
		return err
	case !p.isWanted:
		return r.removePart(ctx, scaffold, stored)
	}

	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(p.spec)
	if err != nil {
		return err
	}
	marks := labels.Set{operator.LabelManagedBy: operator.Program, berth.LabelScaffold: scaffold.Name}
	isMarked := marks.AsSelector().Matches(labels.Set(stored.GetLabels()))
	if isMarked && reflect.DeepEqual(stored.Object["spec"], spec) {
		return nil
	}

	applied := p.emptyObject(scaffold)
	applied.SetLabels(marks)
	applied.Object["spec"] = spec
	if err := r.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), client.ForceOwnership); err != nil {
		return err
	}
	if err := r.removeAdditions(ctx, applied, spec); err != nil {
		return err
	}
	if applied.GetResourceVersion() != stored.GetResourceVersion() {
		r.recordWritten(ctx, scaffold, applied)
	}
	return nil
}

func (p part) emptyObject(scaffold *berth.ServiceScaffold) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(p.kind)
	object.SetNamespace(scaffold.Name)
	object.SetName(p.name)
	return object
}

// removeAdditions takes from an object's spec the fields that others have added, which an apply leaves.
func (r *Reconciler) removeAdditions(ctx context.Context, object *unstructured.Unstructured, spec map[string]any) error {
	if reflect.DeepEqual(object.Object["spec"], spec) {
		return nil
	}
	patch := client.MergeFrom(object.DeepCopy())
	object.Object["spec"] = spec
	return r.Client.Patch(ctx, object, patch)
}

// removePart leaves an object that has the part's name, and not its label.
func (r *Reconciler) removePart(ctx context.Context, scaffold *berth.ServiceScaffold, stored *unstructured.Unstructured) error {
	if stored.GetLabels()[berth.LabelScaffold] != scaffold.Name || stored.GetDeletionTimestamp() != nil {
		return nil
	}
	err := r.Client.Delete(ctx, stored, client.Preconditions{UID: new(stored.GetUID())})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	r.recordRemoved(ctx, scaffold, stored)
	return nil
}
