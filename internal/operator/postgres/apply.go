package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// annotationApplied has a digest of what was last applied. It shows when a field is no longer wanted.
const annotationApplied = "berth.dev/applied"

func digestOf(value any) string {
	encoded, _ := json.Marshal(value) // It is plain data.
	return fmt.Sprintf("%.8x", sha256.Sum256(encoded))
}

// apply writes an object by server-side apply, unless it is as wanted. It then fills the object with what is stored.
func (r *Reconciler) apply(ctx context.Context, cluster *berth.PostgresCluster, object client.Object) error {
	objectKind, err := r.Client.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	delete(fields, "status")
	wanted := &unstructured.Unstructured{Object: fields}
	wanted.SetGroupVersionKind(objectKind)
	wanted.SetAnnotations(map[string]string{annotationApplied: digestOf(fields)})

	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(objectKind)
	if err := client.IgnoreNotFound(r.Reader.Get(ctx, client.ObjectKeyFromObject(object), stored)); err != nil {
		return fmt.Errorf("reading %s %s: %w", objectKind.Kind, object.GetName(), err)
	}
	if exists(stored) && !isOwn(cluster, stored) {
		return takenError{kind: objectKind.Kind, name: object.GetName()}
	}
	if !covers(stored.Object, wanted.Object) {
		if err := r.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(wanted), client.ForceOwnership); err != nil {
			return fmt.Errorf("writing %s %s: %w", objectKind.Kind, object.GetName(), err)
		}
		klog.FromContext(ctx).V(2).Info("Applied an object", "kind", objectKind.Kind, "object", object.GetName())
		stored = wanted
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, object)
}

// covers reports whether a stored value has all that is wanted. It may have more, such as defaults, but a selector may not.
func covers(stored, wanted any) bool {
	switch wanted := wanted.(type) {
	case nil:
		return true
	case map[string]any:
		storedMap, _ := stored.(map[string]any)
		for key, value := range wanted {
			isWhole := key != "selector" || reflect.DeepEqual(storedMap[key], value)
			if !isWhole || !covers(storedMap[key], value) {
				return false
			}
		}
		return true
	case []any:
		storedList, _ := stored.([]any)
		if len(storedList) != len(wanted) {
			return false
		}
		for i, value := range wanted {
			if !covers(storedList[i], value) {
				return false
			}
		}
		return true
	}
	return stored == wanted
}
