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

// annotationDescription is the one that Kubernetes has for a note to people. kubectl edit shows it.
const annotationDescription = "kubernetes.io/description"

// keepChain keeps each part. Once one has failed, it goes on mending those that exist, and makes or removes none.
func (r *Reconciler) keepChain(ctx context.Context, scaffold *berth.ServiceScaffold, parts chain, result *outcome) {
	onlyMend := false
	for _, p := range parts.steps() {
		isAltered, err := r.keepPart(ctx, scaffold, p, onlyMend)
		result.noteFailure(p.String(), err)
		if err != nil {
			onlyMend = true
		}
		if isAltered {
			result.altered = append(result.altered, p.String())
		}
	}
}

// keepPart makes one part as the scaffold asks, or removes it. It is altered if the API server stores another spec than it is
// given, as it does under a mutating admission policy.
func (r *Reconciler) keepPart(ctx context.Context, scaffold *berth.ServiceScaffold, p part, onlyMend bool) (isAltered bool, err error) {
	stored := p.emptyObject(scaffold)
	err = r.Reader.Get(ctx, client.ObjectKeyFromObject(stored), stored)
	isMissing := apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
	switch {
	case isMissing && !p.isWanted, onlyMend && (isMissing || !p.isWanted):
		return false, nil
	case err != nil && !apierrors.IsNotFound(err):
		return false, err
	case !p.isWanted:
		return false, r.removePart(ctx, scaffold, stored)
	}

	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(p.spec)
	if err != nil {
		return false, err
	}
	marks := labels.Set{operator.LabelManagedBy: operator.Program, berth.LabelScaffold: scaffold.Name}
	isMarked := marks.AsSelector().Matches(labels.Set(stored.GetLabels()))
	if isMarked && reflect.DeepEqual(stored.Object["spec"], spec) {
		return false, nil
	}

	applied := p.emptyObject(scaffold)
	applied.SetLabels(marks)
	applied.SetAnnotations(map[string]string{annotationDescription: "Changes here are undone. Change ServiceScaffold " + scaffold.Name + "."})
	applied.Object["spec"] = spec
	if err := r.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), client.ForceOwnership); err != nil {
		return false, err
	}
	if err := r.removeAdditions(ctx, applied, spec); err != nil {
		return false, err
	}
	if applied.GetResourceVersion() != stored.GetResourceVersion() {
		r.recordWritten(ctx, scaffold, applied)
	}
	return !reflect.DeepEqual(applied.Object["spec"], spec), nil
}

func (p part) emptyObject(scaffold *berth.ServiceScaffold) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(p.kind)
	object.SetNamespace(scaffold.Name)
	object.SetName(p.name)
	return object
}

// removeAdditions takes from an object's spec the fields that others have added, which an apply leaves.
//
// It sets no value. Where admission alters one, the patch and the next apply would take it from each other without end.
func (r *Reconciler) removeAdditions(ctx context.Context, object *unstructured.Unstructured, spec map[string]any) error {
	before := object.DeepCopy()
	dropOtherKeys(object.Object["spec"], spec)
	if reflect.DeepEqual(before, object) {
		return nil
	}
	return r.Client.Patch(ctx, object, client.MergeFrom(before))
}

// dropOtherKeys deletes from a map, and from the maps in it, each key that the wanted one lacks. Other values stay as they are.
func dropOtherKeys(stored, wanted any) {
	storedMap, _ := stored.(map[string]any)
	wantedMap, _ := wanted.(map[string]any)
	for key, value := range storedMap {
		wantedValue, isWanted := wantedMap[key]
		if isWanted {
			dropOtherKeys(value, wantedValue)
		} else {
			delete(storedMap, key)
		}
	}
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
